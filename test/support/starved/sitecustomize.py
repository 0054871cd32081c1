"""Runs after the probe's own, and leaves its budgets nothing: the worst that a slow machine can do to a scan."""

import sys

if budget := sys.modules.get("memstep_probe.budget"):
    budget.Budget.allows = lambda self: False
