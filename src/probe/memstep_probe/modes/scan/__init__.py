"""Gathers a leak scan's evidence. The verdict is drawn from it outside the program."""
