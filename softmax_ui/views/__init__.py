"""One file or package for each page."""
