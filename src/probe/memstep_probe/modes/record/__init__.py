"""Records every line and iteration while the program runs at full speed."""
