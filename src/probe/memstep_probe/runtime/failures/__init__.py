"""How a process failed: its exception, its call of `sys.exit`, or its fault."""
