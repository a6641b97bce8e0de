"""The data sets that need no file of the user's."""
