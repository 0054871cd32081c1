"""All reading of the user's source text. It gives hints and edits, and never overrules a measurement."""
