"""Where our files live, and how they are written."""

import logging
import os
import re
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

import platformdirs

from softmax_core.errors import LabError

APP_NAME = "softmax-lab"


def data_folder() -> Path:
    """For what only the user can replace: saved runs and uploaded data."""
    home = os.environ.get("SOFTMAX_LAB_HOME")
    return Path(home).expanduser() if home else platformdirs.user_data_path(APP_NAME)


def cache_folder() -> Path:
    """For what can be fetched or computed again."""
    home = os.environ.get("SOFTMAX_LAB_HOME")
    return Path(home).expanduser() / "cache" if home else platformdirs.user_cache_path(APP_NAME)


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    """A kill or a full disk leaves the old file or the new one, never half of one."""
    remove_leftovers(path.parent)
    partial = path.with_name(f".{APP_NAME}-{os.getpid()}-{uuid4().hex}.part")
    try:
        unnamed = _open_unnamed(path.parent)
        with unnamed or partial.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
            if unnamed:  # with a `dir_fd`, Python calls linkat, which follows the link in /proc
                os.link(f"/proc/self/fd/{file.fileno()}", partial, src_dir_fd=file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _open_unnamed(folder: Path) -> BinaryIO | None:
    """On Linux, a file that has no name until it is whole, so that a kill leaves nothing."""
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):  # not every file system has them
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


def remove_leftovers(folder: Path) -> None:
    """Delete the partial files of processes that were killed as they wrote."""
    for leftover in folder.glob(f".{APP_NAME}-*.part"):
        import psutil

        pid = re.search(r"-(\d{1,9})-", leftover.name)
        with suppress(OSError):
            is_old = time.time() - leftover.stat().st_mtime > 3600  # the number may be reused
            if is_old or not (pid and psutil.pid_exists(int(pid[1]))):
                leftover.unlink()


def check_writable(path: Path) -> bytes:
    """Refuse a path that cannot be written. Returns the start of the file that is there, if any."""
    try:
        if not path.parent.is_dir() or (path.exists() and not path.is_file()):
            raise LabError(f"Cannot write {path}. Name a file in a folder that exists.")
        tempfile.TemporaryFile(dir=path.parent).close()
        with suppress(FileNotFoundError), path.open("r+b") as file:
            return file.read(1 << 20)
    except OSError as error:
        raise _cannot_write(path, error) from None
    return b""


def write_for_user(path: Path, content: bytes | Iterable[bytes]) -> None:
    try:
        write_atomically(path, content)
    except OSError as error:
        raise _cannot_write(path, error) from None


def _cannot_write(path: Path, error: OSError) -> LabError:
    return LabError(f"Cannot write {path}: {error.strerror}. Choose another place.")


def keep_in_cache(path: Path, content: bytes) -> None:
    """A failure is only logged, as the content is in memory and usable all the same."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:
        logging.getLogger(__name__).warning("Could not keep %s for next time: %s", path, error)


def read_limited(path: Path, max_bytes: int) -> bytes:
    """A file that a user named, or a refusal that says what is wrong with it."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe, whose size is not known ahead
            content = file.read((size or max_bytes) + 1) if size <= max_bytes else b""
            if max(size, len(content)) <= max_bytes:
                return content
    except OSError as error:
        raise LabError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    raise LabError(f"{path} is over the limit of {max_bytes / 1e6:,.0f} MB. Use a smaller file.")


def folder_size(folder: Path) -> int:
    with suppress(OSError):
        return sum(path.stat().st_size for path in folder.rglob("*"))
    return 0


def set_aside(path: Path) -> Path:
    """Move a damaged file out of the way, keeping it in case someone can still use it."""
    return path.rename(path.with_name(f"{path.name}.damaged-{uuid4().hex[:8]}"))


def set_aside_or_refuse(path: Path) -> Path:
    """Like `set_aside`, for a user's own data: a failure to move it is reported."""
    try:
        return set_aside(path)
    except OSError as error:
        raise LabError(f"{path} is damaged and cannot be moved: {error.strerror}.") from None
