"""Get a built-in data set's files: from this machine if they are here, otherwise from a mirror."""

import gzip
import hashlib
import io
import os
import zlib
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from softmax_core.data.builtin.sources import FILE_NAMES, SOURCES
from softmax_core.download import UNTRUSTED, certificate_advice, download
from softmax_core.errors import LabError
from softmax_core.files import cache_folder, keep_in_cache, set_aside
from softmax_core.progress import Work

SYSTEM_FOLDER = Path("/usr/share/datasets")  # where Debian's dataset-* packages go
TORCHVISION_ROOTS = (".", "data", "../data", "datasets", "~/data", "~/Datasets", "~/.pytorch")
MAX_BYTES = 48_000_000  # just over the largest file, unpacked


def find_files(name: str) -> dict[str, bytes]:
    """Those of the set's files that are on this machine and whole, unpacked."""
    found = {}
    ours = _our_folder(name)
    for file, checksum in zip(FILE_NAMES, SOURCES[name].checksums, strict=True):
        damaged = False
        for path in [folder / (file + end) for folder in _folders(name) for end in ("", ".gz")]:
            try:
                with path.open("rb") as stream:
                    stored = stream.read(MAX_BYTES)
            except OSError:
                continue
            if content := _verified(stored, checksum):
                found[file] = content
                if damaged:
                    _keep(name, file, stored)
                break
            if path.parent == ours:  # other people's files are never touched
                damaged = True
                with suppress(OSError):
                    set_aside(path)
    return found


def fetch_files(name: str) -> Work[dict[str, bytes]]:
    """All of the set's files, unpacked. Whatever is missing is downloaded into our cache."""
    files, source = find_files(name), SOURCES[name]
    missing = [file for file in FILE_NAMES if file not in files]
    mirrors = source.mirrors() if missing else []
    failures: list[str] = []
    for file in missing:
        while file not in files:
            if not mirrors:
                raise LabError(_how_to_get(name, failures))
            try:
                index = FILE_NAMES.index(file)
                task = f"Downloading {source.title} ({index + 1} of {len(FILE_NAMES)})"
                stored = yield from download(f"{mirrors[0]}{file}.gz", task, MAX_BYTES)
                content = _verified(stored, source.checksums[index])
                if not content:
                    raise LabError("sent the wrong content")
            except LabError as error:
                failures.append(f"{urlsplit(mirrors.pop(0)).hostname} {error}")
            else:
                files[file] = content
                _keep(name, file, stored)
    return files


def _our_folder(name: str) -> Path:
    return cache_folder() / "datasets" / name


def _folders(name: str) -> list[Path]:
    raw = Path(SOURCES[name].torchvision_name, "raw")
    folders = [_our_folder(name)]
    if extra := os.environ.get("SOFTMAX_LAB_DATA"):
        folders += [Path(extra).expanduser() / inner for inner in ("", name, raw, "raw")]
    folders.append(SYSTEM_FOLDER / name)
    return folders + [Path(root).expanduser() / raw for root in TORCHVISION_ROOTS]


def _verified(stored: bytes, checksum: str) -> bytes | None:
    """The unpacked content, if it is what it should be."""
    content = stored
    with suppress(OSError, EOFError, zlib.error):  # not packed, or damaged: the checksum will tell
        content = gzip.GzipFile(fileobj=io.BytesIO(stored)).read(MAX_BYTES)
    if checksum.startswith("md5:"):
        actual = "md5:" + hashlib.md5(stored, usedforsecurity=False).hexdigest()
    else:
        actual = hashlib.sha256(content).hexdigest()
    return content if actual == checksum else None


def _keep(name: str, file: str, stored: bytes) -> None:
    path = _our_folder(name) / (file + ".gz" if stored.startswith(b"\x1f\x8b") else file)
    keep_in_cache(path, stored)


def _how_to_get(name: str, failures: list[str]) -> str:
    source, advice = SOURCES[name], "Check the connection and try again."
    if any(failure.endswith(UNTRUSTED) for failure in failures):
        advice = certificate_advice("REQUESTS_CA_BUNDLE")
    files = ", ".join(f"{file}.gz" for file in FILE_NAMES)
    sample = " Or use fashion-mnist-sample, which is built in." if name == "fashion-mnist" else ""
    return (
        f"There is no whole copy of {source.title} on this machine, and the download failed "
        f"({'; '.join(dict.fromkeys(failures))}). {advice} To supply it by hand, get its four "
        f"files ({files}) from {source.extra_mirrors[0]} or from anyone who has them. Put them, "
        f"still packed, in {_our_folder(name)} or in a folder named in SOFTMAX_LAB_DATA.{sample}"
    )
