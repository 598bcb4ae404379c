"""The shot list in the window: its dialog, and its line of progress."""
