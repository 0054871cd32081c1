"""Finds the training loop, whoever owns it."""
