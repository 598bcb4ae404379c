"""The Thorlabs ELL14 rotation mount."""
