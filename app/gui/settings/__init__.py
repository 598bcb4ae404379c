"""The project's settings in the window: their labels, their presets and their dialog."""
