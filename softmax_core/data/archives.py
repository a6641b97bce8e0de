"""The files in a zip or a folder, listed alike and read one at a time. Nothing is unpacked."""

import os
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import chardet

from softmax_core.errors import LabError

MAX_ZIP_BYTES = 1_000_000_000  # a zip is held in memory, which a folder is not
MAX_ENTRIES = 250_000  # hidden ones count too, and macOS adds one for every file

_SYSTEM_FILES = ("__macosx", "thumbs.db", "desktop.ini")
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # flags of a zip entry
_PICTURE = re.compile(r".*\.(jpe?g|jpe|jfif|png|webp|hei[cf]|avif|gif|bmp|tiff?|p[bgnp]m)", re.I)
_TABLE = re.compile(
    r".*\.([ct]sv|txt|data?|arff|jsonl?|xls[xm]?|ods|parquet|np[yz]|gz|bz2|xz)", re.I
)
# The code pages in which Windows writes a zip's names.
_NAME_ENCODINGS = ("cp850", "cp866", "cp932", "gb18030", "cp949", "big5hkscs")


class File(NamedTuple):
    path: tuple[str, ...]  # its folders, then its own name
    size: int  # in bytes, unpacked; known before it is read, and `read` never returns more
    read: Callable[[], bytes]

    @property
    def name(self) -> str:
        return "/".join(self.path)


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def is_picture(name: str) -> bool:
    return bool(_PICTURE.fullmatch(name))


def is_table(name: str) -> bool:
    return bool(_TABLE.fullmatch(name))


def holds_pictures(source: bytes | Path, name: str) -> bool:
    """Whether this is a folder or a zip, other than a zipped table."""
    if isinstance(source, Path) and os.path.isdir(source):  # noqa: PTH112 - Path's own may raise
        return True
    if not is_zip(name):
        return False
    names = [file.name for file in list_files(source, name)]
    return sum(map(is_picture, names)) > 1 or not any(map(is_table, names))


def list_files(source: bytes | Path, name: str) -> list[File]:
    """The visible files in a zip's bytes, a zip file or a folder, in the order of their paths."""
    try:
        if isinstance(source, bytes):
            files = _in_zip(source, name)
        elif source.is_dir():
            files = _in_folder(source, name)
        else:
            _check_zip_size(source.stat().st_size, name)
            files = _in_zip(_read_file(source, source.stat().st_size), name)
    except OSError as error:
        raise LabError(f"Cannot read {error.filename}: {error.strerror}. Check the path.") from None
    return sorted(files, key=lambda file: file.path)


def _in_zip(content: bytes, name: str) -> list[File]:
    _check_zip_size(len(content), name)
    # ZipFile builds an object for every entry as it opens, so count their signatures first.
    _check_entries(content.count(b"PK\x01\x02"), name)
    with _damage_reported(name):
        archive = ZipFile(BytesIO(content))
    files = []
    for entry, entry_name in zip(archive.infolist(), _entry_names(archive), strict=True):
        *folders, last = entry_name.replace("\\", "/").split("/")
        path = (*(folder for folder in folders if folder not in ("", ".")), last)
        if last and not any(map(_is_hidden, path)):  # a folder's entry ends with a slash
            _check_readable(entry, name)
            files.append(File(path, entry.file_size, partial(_read_entry, archive, entry, name)))
    return files


def _in_folder(root: Path, name: str) -> list[File]:
    files, entries = [], 0
    pending: list[tuple[Path, tuple[str, ...]]] = [(root, ())]
    while pending:
        folder, folders = pending.pop()
        for child in folder.iterdir():
            entries += 1
            _check_entries(entries, name)
            path = (*folders, decode_name(os.fsencode(child.name)))
            if _is_hidden(path[-1]):
                continue
            if child.is_file():
                size = child.stat().st_size
                files.append(File(path, size, partial(_read_file, child, size)))
            elif child.is_dir() and not _is_link_loop(child):
                pending.append((child, path))
    return files


def _is_link_loop(folder: Path) -> bool:
    """Whether this is a link to a folder that we came through, which would never end."""
    return folder.is_symlink() and any(map(folder.samefile, folder.absolute().parents))


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_FILES


def _entry_names(archive: ZipFile) -> list[str]:
    """Many tools write UTF-8 or a code page without saying so, and ZipFile then reads CP437."""
    raw = list(map(_raw_name, archive.infolist()))
    others = [name for name in raw if name.decode(errors="ignore").encode() != name]
    # A name is too short to tell its code page by, so all the different ones are judged together.
    parts = {part for name in others for part in name.split(b"/") if not part.isascii()}
    sample = b" ".join(sorted(parts))
    found = sample and chardet.detect(sample, include_encodings=_NAME_ENCODINGS)["encoding"]
    return [decode_name(name, found or "cp437") for name in raw]


def _raw_name(entry: ZipInfo) -> bytes:
    # On Windows, `filename` has a slash for every byte 0x5C, which may be half of a character.
    is_original = entry.filename == entry.orig_filename.replace(os.sep, "/")
    if is_original and not entry.flag_bits & _UTF8_NAME:
        return entry.orig_filename.encode("cp437")
    return entry.filename.encode()


def decode_name(raw: bytes, code_page: str = "cp437") -> str:
    for encoding in ("utf-8", code_page):
        with suppress(UnicodeDecodeError):
            # macOS stores é as an e and an accent. NFC joins them, so that names compare equal.
            return unicodedata.normalize("NFC", raw.decode(encoding))
    return raw.decode("cp437")


def _read_file(path: Path, size: int) -> bytes:
    with path.open("rb") as stream:
        return stream.read(size)


def _read_entry(archive: ZipFile, entry: ZipInfo, name: str) -> bytes:
    with _damage_reported(name), archive.open(entry) as stream:
        return stream.read(entry.file_size)  # a bare read() would inflate past the stated size


@contextmanager
def _damage_reported(name: str) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, EOFError, NotImplementedError, OverflowError, ValueError, zlib.error):
        raise LabError(f"{name} is damaged or is not a zip file. Save or zip it again.") from None


def _check_readable(entry: ZipInfo, name: str) -> None:
    if entry.flag_bits & _ENCRYPTED:
        raise LabError(f"{name} is encrypted. Zip the folder again without a password.")
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # the others inflate without a bound
        raise LabError(f"{name} uses an unusual compression method. Zip it again with Deflate.")


def _check_zip_size(size: int, name: str) -> None:
    if size > MAX_ZIP_BYTES:
        raise LabError(
            f"{name} is larger than {MAX_ZIP_BYTES / 1e9:g} GB. Use smaller copies of the "
            "pictures, or give their folder on the command line."
        )


def _check_entries(count: int, name: str) -> None:
    if count > MAX_ENTRIES:
        raise LabError(f"{name} has more than {MAX_ENTRIES:,} files and folders. Use fewer.")
