"""Finds what holds a block of memory, without running any of the program's code."""
