"""Tell a file's format from its first bytes, as its ending is often wrong, and call its reader."""

import bz2
import csv
import gzip
import io
import lzma
import re
import tokenize
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError

from softmax_core.data.archives import File, is_table, list_files
from softmax_core.data.tables.arrays import read_npy, read_numpy
from softmax_core.data.tables.delimited import BLOCK_BYTES, detect_encoding, read_delimited
from softmax_core.data.tables.records import is_json, read_json, read_parquet
from softmax_core.data.tables.sheet import Request, Sheet
from softmax_core.data.tables.workbooks import read_workbook
from softmax_core.errors import LabError
from softmax_core.limits import Limits, check_limit
from softmax_core.messages import listed, quoted

_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_NOT_READ = {
    rb"%PDF": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP": "a picture",
    rb"SQLite format 3": "an SQLite database",
    rb"\$FL[23]@": "an SPSS file",
    rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\0": "a Stata file",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": "a SAS file",
    rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]": "an R data file",
    rb"MATLAB \d\.\d": "a MATLAB file",
    rb"\x89HDF": "an HDF5 file",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"ARROW1|FEA1": "an Arrow or Feather file",
    rb"ORC[\0-\x1f]|Obj\x01": "an ORC or Avro file",
    rb"7z\xbc\xaf": "a 7-Zip archive",
    rb"Rar!\x1a": "a RAR archive",
    rb"\x28\xb5\x2f\xfd": "a Zstandard archive",
    rb".{257}ustar": "a tar archive",
    rb"(?i:(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table))": "an HTML or XML document",
    rb"\{\\rtf": "an RTF document",
}
_NOT_READ_IN_ZIP = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint file",
    "Index/Document.iwa": "a Numbers or Pages document",
    "xl/workbook.bin": "a binary workbook (xlsb)",
}
_PARSE_ERRORS = (
    *(pa.ArrowException, CalamineError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, csv.Error),
    *(OSError, EOFError, ValueError, RuntimeError, LookupError, TypeError),
    *(SyntaxError, tokenize.TokenError),  # from the header of a NumPy file
)


def read_sheet(content: bytes, name: str, request: Request) -> Sheet:
    check_limit(len(content), request.limits.table_bytes, "bytes")
    try:
        sheet = _read(_unpacked(content, name, request.limits), name, request)
    except LabError:
        raise
    except _PARSE_ERRORS as error:
        raise LabError(
            f"{quoted(name)} is damaged, or is not a table: {quoted(error)}. "
            "Save it again as CSV, xlsx or Parquet."
        ) from error
    if request.sheet is not None and not sheet.name:
        raise LabError(f"{quoted(name)} is not a workbook, so it has no sheets. Choose none.")
    return sheet


def read_labels(content: bytes, name: str) -> np.ndarray:
    try:
        return read_npy(content)
    except LabError:
        raise
    except _PARSE_ERRORS as error:
        raise LabError(f"{quoted(name)} is not a .npy file of labels, or is damaged.") from error


def _read(content: bytes, name: str, request: Request) -> Sheet:
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return read_parquet(content, request.limits)
    if content.startswith(b"\x93NUMPY"):
        return read_numpy([File((name,), len(content), lambda: content)], request)
    if content.startswith(b"PK\x03\x04") and _are_arrays(files := list_files(content, name)):
        return read_numpy(files, request)
    if content.startswith(b"\xd0\xcf\x11\xe0"):  # the container of old Office files
        for part, kind in (
            ("EncryptedPackage", "a workbook with a password"),
            ("WordDocument", "a Word document"),
        ):
            if part.encode("utf-16-le") in content:
                raise _not_read(name, kind)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(content, request)
    for signature, kind in _NOT_READ.items():
        if re.match(signature, content, re.DOTALL):
            raise _not_read(name, kind)
    if (encoding := detect_encoding(content)) is None:
        raise ValueError("it holds binary data")
    if is_json(content[:2000].decode(encoding, "ignore")):
        return read_json(content.decode(encoding), request.limits)
    return read_delimited(content, encoding, request)


def _unpacked(content: bytes, name: str, limits: Limits) -> bytes:
    """The file itself, if it was compressed or is the only table in a zip."""
    for signature, open_file in _COMPRESSED.items():
        if re.match(signature, content):
            size = 0
            with open_file(io.BytesIO(content)) as file:  # measure first, keeping nothing
                while block := file.read(BLOCK_BYTES):
                    size += len(block)
                    check_limit(size, limits.table_bytes, "bytes when unpacked")
                file.seek(0)
                return file.read(size)
    if not content.startswith(b"PK\x03\x04"):
        return content
    files = {file.name: file for file in list_files(content, name)}
    if "xl/workbook.xml" in files or {"mimetype", "content.xml"} <= set(files):
        if "mimetype" in files and b"spreadsheet" not in content[:200]:
            raise _not_read(name, "an OpenDocument file with no sheets")
        return content
    for part, kind in _NOT_READ_IN_ZIP.items():
        if part in files:
            raise _not_read(name, kind)
    if _are_arrays(list(files.values())):
        return content
    tables = [file for file in files.values() if is_table(file.name)]
    tables = [file for file in tables if not file.name.endswith((".txt", ".json"))] or tables
    if len(tables) != 1:
        held = f"several tables: {listed(file.name for file in tables)}" if tables else "no table"
        raise LabError(f"{quoted(name)} is a zip with {held}. Unzip it, and give one table.")
    check_limit(tables[0].size, limits.table_bytes, "bytes when unpacked")
    return tables[0].read()


def _are_arrays(files: list[File]) -> bool:
    return bool(files) and all(file.name.endswith(".npy") for file in files)


def _not_read(name: str, kind: str) -> LabError:
    return LabError(
        f"{quoted(name)} is {kind}, which is not a table that Softmax Lab reads. "
        "Save the data as CSV, xlsx or Parquet."
    )
