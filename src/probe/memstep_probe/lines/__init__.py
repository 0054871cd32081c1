"""Events from the user's own code: statements, loop passes, calls and returns."""
