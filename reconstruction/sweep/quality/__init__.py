"""What the spare degrees of freedom of a sweep reveal about it."""
