"""Accounts for every byte on a device: what it is used for, who holds it, and where it was allocated."""
