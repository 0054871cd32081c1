"""What every other layer stands on: hooks, events, budgets, records, the process, and whose code is whose."""
