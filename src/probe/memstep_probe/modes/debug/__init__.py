"""Works with the bundled debugpy from inside the program."""
