"""The format of every stored file: safetensors arrays, a JSON record and a checksum."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from softmax_core.digest import digest
from softmax_core.errors import DamageError, LabError

VERSION = 2  # which added a table's schema, and keeps its rows without their encoding
MAX_HEADER_BYTES = 100_000_000  # safetensors' own limit
Arrays = Mapping[str, np.ndarray]
_PARSE_ERRORS = ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError


def pack(kind: str, record: Mapping[str, Any], arrays: Arrays) -> bytes:
    text = json.dumps(record, allow_nan=False)
    arrays = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    about = {"format": f"softmax-lab-{kind}", "version": str(VERSION), "record": text}
    return safetensors.numpy.save(arrays, about | {"sha256": _checksum(text, arrays)})


def unpack(kind: str, content: bytes, name: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    about = _metadata(content)
    if about.get("format") != f"softmax-lab-{kind}":
        raise DamageError(
            f"{name} is not a Softmax Lab {kind} file, or is damaged at its start. "
            f"Use a .safetensors file that Softmax Lab saved."
        )
    with damage_reported(name):
        if int(about["version"]) > VERSION:
            raise LabError(f"{name} was saved by a newer Softmax Lab. Upgrade to open it.")
        arrays = safetensors.numpy.load(content)
        require(about["sha256"] == _checksum(about["record"], arrays))
        record = json.loads(about["record"])
        # Reject NaN and lone surrogates, which we never write and no page can show.
        json.dumps(record, allow_nan=False, ensure_ascii=False).encode()
        return record, arrays


def is_model(path: Path) -> bool:
    """Whether a file is one of our models, of any version."""
    with path.open("rb") as file:
        start = file.read(8)
        length = header_size(start)
        about = _metadata(start + file.read(length)) if length < MAX_HEADER_BYTES else {}
    return about.get("format") == "softmax-lab-model"


def header_size(content: bytes) -> int:
    """In bytes. It is JSON, and holds the record."""
    return int.from_bytes(content[:8], "little")


def _metadata(content: bytes) -> dict[str, Any]:
    try:
        header = content[8 : 8 + header_size(content)]
        return dict(json.loads(header)["__metadata__"])
    except _PARSE_ERRORS:
        return {}


def require(condition: object) -> None:
    """For use inside `damage_reported`."""
    if not condition:
        raise ValueError


@contextmanager
def damage_reported(name: str, *more_errors: type[Exception]) -> Iterator[None]:
    """Files come from anywhere, so any error in parsing one becomes a DamageError."""
    errors: tuple[type[Exception], ...] = (SafetensorError, *_PARSE_ERRORS, *more_errors)
    try:
        yield
    except LabError:
        raise
    except errors:
        raise DamageError(f"{name} is damaged or incomplete. Save or copy it again.") from None


def _checksum(text: str, arrays: Arrays) -> str:
    names = sorted(arrays)
    return digest(text, names, *(arrays[name] for name in names))
