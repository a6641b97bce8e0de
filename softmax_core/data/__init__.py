"""One Dataset type, and a reader for each source of data."""
