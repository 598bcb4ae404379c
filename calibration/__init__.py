"""Images in; constants and a verdict out."""
