"""Reads PyTorch's allocators without allocating, initialising or resetting anything."""
