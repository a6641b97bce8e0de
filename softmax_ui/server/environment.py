"""What whoever started the server has set for it, in environment variables."""

import os
import sys

from softmax_core.errors import LabError

DAY = 24 * 3600  # seconds


def sharing_is_asked() -> bool:
    return os.environ.get("SOFTMAX_LAB_SHARED", "").lower() not in ("", "0", "false", "no", "off")


def access_token() -> str:
    return os.environ.get("SOFTMAX_LAB_TOKEN", "").strip()


def memory_bytes() -> int:
    return _whole_number("SOFTMAX_LAB_MEMORY_MB", 2_000, "megabytes") * 1_000_000


def disk_bytes() -> int:
    """For all the visitors together."""
    return _whole_number("SOFTMAX_LAB_DISK_MB", 2_000, "megabytes") * 1_000_000


def kept_days() -> int:
    """How long a visitor's work outlasts their last visit. The default is a term."""
    return _whole_number("SOFTMAX_LAB_KEEP_DAYS", 180, "days")


def check() -> None:
    """Before the server starts, where an error would be a traceback."""
    try:
        memory_bytes(), disk_bytes(), kept_days()
    except LabError as error:
        print(f"softmax-lab: {error}", file=sys.stderr)
        sys.exit(2)


def _whole_number(variable: str, default: int, unit: str) -> int:
    text = os.environ.get(variable, "").strip() or str(default)
    if not text.isdecimal() or not int(text):
        raise LabError(f"{variable} must be a whole number of {unit}, 1 or more, not {text!r}.")
    return int(text)
