"""A program of several processes: which rank each is, measuring workers, and ending together."""
