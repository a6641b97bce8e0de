"""The errors that users are meant to read."""


class LabError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


class DamageError(LabError):
    """A stored file cannot be read. If it is one of our own, we can set it aside and go on."""
