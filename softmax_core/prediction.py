"""A trained model on new pictures and tables, for the app, the command line and Python alike."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from softmax_core.data.archives import is_zip, list_files
from softmax_core.data.dataset import Split
from softmax_core.data.images.image_folders import check_picture_size, is_picture
from softmax_core.data.images.pictures import open_picture
from softmax_core.data.images.thumbnails import grey_thumbnail, to_photo
from softmax_core.errors import LabError
from softmax_core.files import read_limited
from softmax_core.from_scratch import softmax
from softmax_core.limits import DEFAULT_LIMITS, Limits
from softmax_core.progress import Work, finish
from softmax_core.training.run import Run

TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".parquet")


@dataclass(frozen=True, eq=False)
class Answers:
    """The model's outputs for one file: a picture, or each row of a table."""

    sources: list[str]
    seen: Split  # the inputs that the model really got
    layer_inputs: np.ndarray  # the same, or their features
    outputs: np.ndarray  # (N, outputs)
    classes: tuple[str, ...]
    notes: tuple[str, ...] = ()

    @property
    def probabilities(self) -> np.ndarray:
        return softmax(self.outputs.astype(np.float64))

    def records(self) -> list[dict[str, Any]]:
        if not self.classes:
            pairs = zip(self.sources, self.outputs[:, 0].tolist(), strict=True)
            return [{"source": source, "value": value} for source, value in pairs]
        rows = zip(self.sources, self.outputs.argmax(1), self.probabilities.tolist(), strict=True)
        return [
            {
                "source": s,
                "label": self.classes[k],
                "probabilities": dict(zip(self.classes, p, strict=True)),
            }
            for s, k, p in rows
        ]


def predict(run: Run, files: Iterable[str | os.PathLike] | str | os.PathLike) -> list[dict]:
    """For each picture or table row: its source, and its label and probabilities or its value.

    A folder or a zip stands for all the pictures in it.
    """
    files = [files] if isinstance(files, str | os.PathLike) else files
    answers = (each for file in files for _, each in answer_path(run, file))
    return [record for each in answers for record in each.records()]


def answer_path(run: Run, path: str | os.PathLike) -> Iterator[tuple[str, Answers]]:
    """The name and the answers of this file, or of each picture in this folder or zip."""
    name = os.fspath(path)
    is_folder = os.path.isdir(name)  # noqa: PTH112 - Path's own raises for a name too long
    if run.encoder or not (is_folder or is_zip(name)):
        yield (
            name,
            finish(answer_file(run, read_limited(Path(path), DEFAULT_LIMITS.table_bytes), name)),
        )
        return
    pictures = [file for file in list_files(Path(path), name) if is_picture(file)]
    if not pictures:
        raise LabError(f"{name} holds no pictures. Give JPEG, PNG or other picture files.")
    for file in pictures:
        source = f"{name.rstrip('/')}/{file.name}"
        check_picture_size(file)
        try:
            content = file.read()
        except OSError as error:
            raise LabError(f"Cannot read {source}: {error.strerror}.") from None
        yield source, finish(answer_file(run, content, source))


def answer_file(
    run: Run, content: bytes, name: str, limits: Limits = DEFAULT_LIMITS
) -> Work[Answers]:
    if not run.preparation:
        raise LabError(
            "This model was trained on bare arrays, so it cannot read files. Use run.model."
        )
    if run.encoder or name.lower().endswith(TABLE_ENDINGS):
        from softmax_core.data.tables import read_table

        return (yield from answer_table(run, read_table(content, name, limits), name))
    return (yield from answer_picture(run, open_picture(content, name), name))


def answer_picture(run: Run, picture: Image.Image, name: str, as_is: bool = False) -> Work[Answers]:
    """`as_is` skips the search for a garment or character, for a picture in the data's own form."""
    notes, photos = [], None
    if run.preparation == "thumbnail" or as_is:
        image = grey_thumbnail(picture)
        if run.preparation == "thumbnail":
            photos = np.fromiter([to_photo(picture, name)], object)
    else:
        from softmax_core.data.images.photos import prepare_photo

        image = prepare_photo(picture, "garment" if run.preparation == "garment" else "character")
        if not image.any():
            notes.append("Nothing stands out from the background, so the answer is only a guess.")
    split = Split(image[np.newaxis, np.newaxis], np.zeros(1), photos)
    return (yield from _answer(run, split, [name], notes))


def answer_table(run: Run, table: Any, name: str) -> Work[Answers]:
    from softmax_core.data.tables import pixel_rows

    inputs, notes = run.encoder.encode(table) if run.encoder else (pixel_rows(table), ())
    if inputs is None:
        raise LabError(
            f"This model reads pictures, and {name} is not a table of 784 pixel columns."
        )
    split = Split(inputs, np.zeros(len(inputs)), table.frame if run.encoder else None)
    sources = [f"{name}:{row}" for row in range(1, len(inputs) + 1)]
    return (yield from _answer(run, split, sources, [*table.notes, *notes]))


def _answer(run: Run, seen: Split, sources: list[str], notes: list[str]) -> Work[Answers]:
    from softmax_core.engines.samples import outputs_for

    inputs = seen
    if run.features:
        from softmax_core.features.extraction import transform

        inputs = yield from transform(seen, run.features, "Extracting features")
    with np.errstate(all="ignore"):  # an overflow gets a message of our own
        outputs = outputs_for(inputs, run.weight, run.bias)
    if (overflowed := np.flatnonzero(~np.isfinite(outputs).all(axis=1))).size:
        raise LabError(
            f"The numbers in {sources[overflowed[0]]} overflow this model. Check their units."
        )
    return Answers(sources, seen, inputs.inputs, outputs, run.classes, tuple(notes))
