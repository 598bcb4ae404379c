"""One reader for each format of other labs' files. `sources.py` holds their table."""
