"""The one error that users are meant to read."""


class LabError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""
