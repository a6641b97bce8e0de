"""The ways in: shared widgets, figures, browser components and the command line."""
