"""The command line and the window: they collect input, call a procedure and show the result."""
