"""Where our files live, and how they are written."""

import os
from pathlib import Path
from uuid import uuid4

import platformdirs

APP_NAME = "softmax-lab"


def cache_folder() -> Path:
    """For what can be fetched or computed again."""
    home = os.environ.get("SOFTMAX_LAB_HOME")
    return Path(home).expanduser() / "cache" if home else platformdirs.user_cache_path(APP_NAME)


def write_atomically(path: Path, content: bytes) -> None:
    """A kill or a full disk leaves the old file or the new one, never half of one."""
    partial = path.with_name(f".{uuid4().hex}.part")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def set_aside(path: Path) -> Path:
    """Move a damaged file out of the way, keeping it in case someone can still use it."""
    return path.rename(path.with_name(f"{path.name}.damaged-{uuid4().hex[:8]}"))
