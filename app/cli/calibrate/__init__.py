"""stokeslab calibrate: each solver of the wizards, on saved images."""
