"""A stored data set that comes from elsewhere. It gets the limits and checks of a new upload."""

from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from PIL import Image

from softmax_core.data.dataset import Dataset, Split
from softmax_core.data.images.thumbnails import PHOTO_SIDE
from softmax_core.data.splitting import MAX_CLASSES
from softmax_core.data.tables.records import read_parquet
from softmax_core.errors import LabError
from softmax_core.limits import Limits, check_limit
from softmax_core.settings import TrainConfig
from softmax_core.storage.container import Arrays, damage_reported, require, unpack
from softmax_core.storage.model_file import read_encoder
from softmax_core.storage.uploads import is_upload, to_dataset
from softmax_core.training.plan import resolve

PARTS = "train", "test"
MAX_TITLE = 1_000  # characters: it names a file or two, and every page lists it


def read_foreign_dataset(content: bytes, name: str, limits: Limits) -> Dataset:
    record, arrays = unpack("dataset", content, name)
    with damage_reported(name, OSError, pa.ArrowException, Image.DecompressionBombError):
        if encoder := read_encoder(record["encoder"]):
            # Format 1 has a table's inputs too, but the store keeps only its rows.
            arrays = {key: each for key, each in arrays.items() if not key.endswith(".inputs")}
        _check_size(encoder, arrays, limits)
        dataset = to_dataset(record, arrays)
        require(is_upload(dataset.name) and len(dataset.classes) <= MAX_CLASSES)
        require(dataset.preparation == ("table" if encoder else "thumbnail"))
        require(len(dataset.title) <= MAX_TITLE)
        resolve(TrainConfig(), dataset)  # which checks its default settings
        for split in dataset.splits:
            require(split.originals is None or len(split.originals) == len(split))
            require(split.targets.dtype == (np.int64 if dataset.classes else np.float64))
            (_check_rows if encoder else _check_pictures)(dataset, split)
    return dataset


def _check_size(encoder: Any, arrays: Arrays, limits: Limits) -> None:
    """Before the rows are unpacked and encoded, which can make them far larger."""
    samples = sum(len(arrays[f"{part}.targets"]) for part in PARTS)
    for part in PARTS:
        if (ends := arrays.get(f"{part}.photo_ends")) is not None:
            if samples > limits.images:
                raise LabError(f"It is over the limit of {limits.images:,} pictures.")
            require(len(ends) == 2 * len(arrays[f"{part}.targets"]) and (np.diff(ends) >= 0).all())
            require(ends.min(initial=0) >= 0)
        if (rows := arrays.get(f"{part}.rows")) is not None:
            sheet = read_parquet(rows.tobytes(), limits)
            require(len(sheet.rows) == len(arrays[f"{part}.targets"]) and not sheet.notes)
    if encoder:
        features = len(encoder.feature_names) - encoder.word_count
        check_limit(features, limits.features, "columns after encoding")
        check_limit(encoder.word_count, 4 * limits.features, "words")
        check_limit(samples * features, limits.cells, "cells after encoding")
    elif "train.photos" not in arrays:  # a table of pixels
        check_limit(samples * 28 * 28, limits.cells, "cells")


def _check_rows(dataset: Dataset, split: Split) -> None:
    encoder, rows = dataset.encoder, split.originals
    require(dataset.columns == encoder.feature_names and dataset.target == encoder.target)
    require(pd.api.types.is_integer_dtype(rows.index))
    require(all(name in rows for name, each in encoder.fields.items() if each.role != "left out"))
    # Cross-validation fits the encoder again, and takes each column's kind from its type.
    for column in encoder.columns:
        require(pd.api.types.is_numeric_dtype(rows[column.name]) != bool(column.categories))


def _check_pictures(dataset: Dataset, split: Split) -> None:
    require(dataset.is_images and dataset.classes)
    require(isinstance(split.originals, np.ndarray if dataset.has_photos else type(None)))
    for photo in () if split.originals is None else split.originals:
        picture = Image.open(BytesIO(photo.content), formats=("JPEG", "PNG"))
        require(picture.mode == "RGB" and max(picture.size) <= PHOTO_SIDE)
        picture.load()
