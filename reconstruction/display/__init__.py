"""Maps and raw frames as pictures, for the window and for PNG files."""
