"""Sources of memory, the one follower of lines, and the one ledger of blocks."""
