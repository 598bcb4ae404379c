"""IDS uEye+ cameras, through the `ids-peak` package."""
