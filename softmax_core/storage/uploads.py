"""Users' data sets, stored as they were read, so that a later reader cannot change them."""

import io
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from safetensors import SafetensorError, safe_open

from softmax_core.data.dataset import Dataset, Split
from softmax_core.errors import DamageError, LabError
from softmax_core.files import remove_leftovers, set_aside_or_refuse, write_atomically
from softmax_core.storage.container import damage_reported, pack, unpack
from softmax_core.storage.model_file import read_encoder

_LABEL = "The kept copy of data set {}"


class _Record(msgspec.Struct):
    """The fields of a Dataset that are stored as JSON."""

    name: str
    title: str
    target: str
    preparation: str
    classes: tuple[str, ...]
    columns: tuple[str, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    defaults: dict[str, str | bool | int | float]
    identity: str = ""


class Upload(NamedTuple):
    name: str
    title: str
    target: str
    classes: int  # 0 for regression
    samples: int
    size: int  # bytes on disk
    held_out: int = 0  # how many of the samples are for testing

    @classmethod
    def of(cls, dataset: Dataset) -> "Upload":
        samples = sum(map(len, dataset.splits))
        about = dataset.name, dataset.title, dataset.target, len(dataset.classes)
        return cls(*about, samples, 0, len(dataset.test))


def is_upload(name: str) -> bool:
    return bool(re.fullmatch(r"own-[0-9a-f]{12}", name))


class UploadStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder / "datasets"

    def __contains__(self, name: str) -> bool:
        return os.path.exists(self._path(name))  # noqa: PTH110 - Path's own raises if forbidden

    def save(self, dataset: Dataset, check_room: Callable[[int], object] = int) -> None:
        """An undamaged copy that is already here stays as it is. `check_room` may refuse a size."""
        if dataset.name in self:
            with suppress(DamageError):
                self._unpack(dataset.name)
                return
        content = dataset_bytes(dataset)
        check_room(len(content))
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path(dataset.name), content)
        except OSError as error:
            raise LabError(
                f"{dataset.title} could not be kept in {self.folder}: {error.strerror}. "
                "It works for now, but must be read again next time."
            ) from None

    def load(self, name: str) -> Dataset:
        record, arrays = self._unpack(name)
        with damage_reported(_LABEL.format(name)):
            return to_dataset(record, arrays)

    def content(self, name: str) -> bytes:
        try:
            return self._path(name).read_bytes()
        except OSError:
            raise LabError(f"There is no data set {name} here. Add its file again.") from None

    def _unpack(self, name: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        label = _LABEL.format(name)
        try:
            return unpack("dataset", self.content(name), label)
        except DamageError:
            set_aside_or_refuse(self._path(name))
            raise DamageError(
                f"{label} was damaged, and is set aside. Add its file again."
            ) from None

    def entries(self) -> list[Upload]:
        """Newest first. Only the start of each file is read."""
        found = []
        remove_leftovers(self.folder)
        for path in self.folder.glob("own-*.safetensors"):
            try:
                with safe_open(path, "numpy") as file:
                    record, stat = msgspec.json.decode(file.metadata()["record"]), path.stat()
                    (held_out,) = file.get_slice("test.targets").get_shape()
                about = record["title"], record["target"], len(record["classes"]), record["samples"]
                found.append((stat.st_mtime, Upload(path.stem, *about, stat.st_size, held_out)))
            except (OSError, SafetensorError, ValueError, LookupError, TypeError):
                found.append((0, Upload(path.stem, f"{path.stem} (damaged)", "", 2, 0, 0)))
        return [upload for _, upload in sorted(found, reverse=True)]

    def delete(self, name: str) -> None:
        try:
            self._path(name).unlink(missing_ok=True)
        except OSError as error:
            raise LabError(f"The data set could not be deleted: {error.strerror}.") from None

    def _path(self, name: str) -> Path:
        """Names arrive in URLs and model files, and must never lead out of this folder."""
        if not is_upload(name):
            raise LabError(f"{name!r} is not the name of a kept data set.")
        return self.folder / f"{name}.safetensors"


def dataset_bytes(dataset: Dataset) -> bytes:
    record = msgspec.structs.asdict(msgspec.convert(dataset, _Record, from_attributes=True))
    record["encoder"] = dataset.encoder and dataset.encoder.to_json()
    record["samples"] = Upload.of(dataset).samples
    return pack("dataset", record, _arrays("train", dataset.train) | _arrays("test", dataset.test))


def to_dataset(record: dict[str, Any], arrays: dict[str, np.ndarray]) -> Dataset:
    fields = msgspec.structs.asdict(msgspec.convert(record, _Record))
    encoder = read_encoder(record["encoder"])
    fields |= {part: _split(part, arrays, encoder) for part in ("train", "test")}
    return Dataset(**fields, encoder=encoder)


def _arrays(part: str, split: Split) -> dict[str, np.ndarray]:
    arrays, originals = {"inputs": split.inputs, "targets": split.targets}, split.originals
    if isinstance(originals, np.ndarray):
        pieces = [piece for name, content in originals for piece in (name.encode(), content)]
        arrays["photos"] = np.frombuffer(b"".join(pieces), np.uint8)
        arrays["photo_ends"] = np.cumsum([len(piece) for piece in pieces], dtype=np.int64)
    elif originals is not None:
        # One-hot inputs are a hundred times the size of their rows, and quick to encode again.
        del arrays["inputs"]
        arrays["rows"] = np.frombuffer(originals.to_parquet(), np.uint8)
    return {f"{part}.{name}": array for name, array in arrays.items()}


def _split(part: str, arrays: dict[str, np.ndarray], encoder: Any) -> Split:
    originals: Any = None
    if f"{part}.photos" in arrays:
        from softmax_core.data.images.thumbnails import Photo

        pieces = [
            p.tobytes() for p in np.split(arrays[f"{part}.photos"], arrays[f"{part}.photo_ends"])
        ]
        pairs = zip(pieces[:-1:2], pieces[1::2], strict=True)
        originals = np.fromiter((Photo(name.decode(), content) for name, content in pairs), object)
    elif f"{part}.rows" in arrays:
        import pandas as pd

        originals = pd.read_parquet(io.BytesIO(arrays[f"{part}.rows"].tobytes()))
    stored = arrays.get(f"{part}.inputs")  # which format 1 has for a table too
    inputs = encoder.encode(originals) if stored is None else stored
    return Split(inputs, arrays[f"{part}.targets"], originals)
