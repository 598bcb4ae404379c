"""The backup in the window: following it, showing it and choosing it."""
