"""The sections of the Inspect page."""
