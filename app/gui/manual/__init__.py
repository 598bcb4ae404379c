"""The manual, read in the window: its pages, its search and the list of keys."""
