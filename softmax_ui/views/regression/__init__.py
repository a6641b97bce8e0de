"""The two parts of the page "Linear regression"."""
