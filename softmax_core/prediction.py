"""A trained model on new pictures and tables, for the app, the command line and Python alike."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from softmax_core.analysis.predictions import Threshold, decide
from softmax_core.data.archives import holds_pictures, is_picture, is_table, is_zip, list_files
from softmax_core.data.dataset import Split
from softmax_core.data.images.image_folders import check_picture_size
from softmax_core.data.images.pictures import open_picture
from softmax_core.data.images.thumbnails import grey_thumbnail, to_photo
from softmax_core.errors import LabError
from softmax_core.files import read_limited
from softmax_core.from_scratch import softmax
from softmax_core.limits import DEFAULT_LIMITS, Limits
from softmax_core.messages import listed
from softmax_core.progress import Work, finish
from softmax_core.training.run import Run

if TYPE_CHECKING:
    import pandas as pd

CHUNK_NUMBERS = 2_000_000  # a table is answered in chunks of about this many inputs or outputs


@dataclass(frozen=True, eq=False)
class Answers:
    """The model's outputs for a picture, or for a chunk of a table's rows."""

    sources: list[str]
    model_inputs: Split
    layer_inputs: np.ndarray  # the same, or their features
    outputs: np.ndarray  # (N, outputs)
    classes: tuple[str, ...]
    warnings: list[str]  # for each, why not to trust the answer, or ""
    as_written: "Callable[[], pd.DataFrame] | None" = None  # the table's own cells
    far: np.ndarray | None = None  # the rows so far outside training that no confidence is sound
    threshold: Threshold | None = None

    @cached_property
    def probabilities(self) -> np.ndarray:
        return softmax(self.outputs.astype(np.float64))

    @property
    def top_two(self) -> list[int]:
        """The two likeliest classes of the first sample."""
        return (-self.outputs[0]).argsort(kind="stable")[:2].tolist()

    def records(self, probabilities: bool = True) -> Iterator[dict[str, Any]]:
        chosen = decide(self.outputs, self.threshold)
        for i, (source, best) in enumerate(zip(self.sources, chosen, strict=True)):
            record: dict[str, Any] = {"source": source}
            if not self.classes:
                record["value"] = self.outputs[i, 0].item()
            elif probabilities:
                by_class = zip(self.classes, self.probabilities[i].tolist(), strict=True)
                record |= {"label": self.classes[best], "probabilities": dict(by_class)}
            else:
                confidence = self.probabilities[i, best].item()
                record |= {"label": self.classes[best], "confidence": confidence}
            if self.far is not None and self.far[i]:
                record["extrapolated"] = True
            yield record | {"warning": self.warnings[i]} if self.warnings[i] else record


class NewTable:
    """New rows, read by the model's schema. Their answers are computed when asked for.

    `content` is a file's bytes, or a DataFrame, an array or a tensor.
    """

    def __init__(
        self,
        run: Run,
        content: Any,
        name: str,
        limits: Limits = DEFAULT_LIMITS,
        sheet: str | None = None,
    ) -> None:
        from softmax_core.data.tables import pixel_rows, read_table
        from softmax_core.data.tables.new_rows import expected_by, read_new_rows
        from softmax_core.data.tables.table import memory_table

        expected = expected_by(run.encoder) if run.encoder else None
        self.run, self.name = run, name
        if isinstance(content, bytes):
            self.table = read_table(content, name, limits, sheet=sheet, expected=expected)
        else:
            self.table = memory_table(content, expected=expected)
        self.notes, self.flagged = list(self.table.notes), np.arange(0)  # positions of rows
        if run.encoder:
            self._rows = read_new_rows(self.table, run.encoder)
            self.notes += self._rows.notes
            self.flagged = np.flatnonzero(self._rows.flagged)
        elif (images := pixel_rows(self.table)) is not None:
            self._images = images
        else:
            raise LabError(
                f"This model reads pictures, and {name} is not a table of 784 pixel columns."
            )

    def chunks(self) -> Iterator[Answers]:
        size = max(1, CHUNK_NUMBERS // max(self.run.weight.shape))
        for start in range(0, len(self.table), size):
            yield finish(self.answer(slice(start, start + size)))

    def answer(self, part: slice) -> Work[Answers]:
        from softmax_core.data.tables.values import table_as_written

        sources = [f"{self.name}:{row}" for row in self.table.rows[part].tolist()]
        if self.run.encoder:
            values, warnings = self._rows.values.iloc[part], self._rows.warnings(part)
            answers = yield from answer_values(self.run, values, sources, warnings)
            answers = replace(answers, far=self._rows.far(part))
        else:
            images = Split(self._images[part], np.zeros(len(sources)))
            answers = yield from _answer(self.run, images, sources, [""] * len(sources))
        return replace(answers, as_written=lambda: table_as_written(self.table, part))

    @property
    def warning(self) -> str:
        """One sentence for all the flagged rows."""
        return self._rows.warning if self.flagged.size else ""


def predict(
    run: Run,
    files: Any,
    *,
    sheet: str | None = None,
    probabilities: bool = True,
    threshold: float | tuple[str, float] | None = None,
) -> list[dict]:
    """For each picture or table row: its source, and its label and probabilities or its value.

    `files` is a path or several, or else a DataFrame, a row of one, an array, a tensor, or texts
    for a model of text. A folder or a zip stands for all the pictures in it. A row that the answer
    cannot be trusted for also has a `warning`. Without `probabilities`, only the label's is given,
    as `confidence`. For two classes, `threshold` is as for `report`.
    """
    chosen = None if threshold is None else Threshold.of(run, threshold)
    if isinstance(files, str | os.PathLike):
        files = [files]
    elif isinstance(files, Iterable) and not (hasattr(files, "shape") or isinstance(files, dict)):
        files = list(files)

    if not (isinstance(files, list) and all(isinstance(f, str | os.PathLike) for f in files)):
        is_bare = not run.preparation
        chunks = _answer_bare(run, files) if is_bare else NewTable(run, files, "row").chunks()
    elif run.encoder and run.encoder.texts and not all(map(_is_file_name, files)):
        chunks = NewTable(run, _as_column(run, files), "row").chunks()
    else:
        chunks = answer_paths(run, files, sheet)
    decided = (replace(answers, threshold=chosen) for answers in chunks)
    return [record for answers in decided for record in answers.records(probabilities)]


def _is_file_name(given: str | os.PathLike) -> bool:
    """Its ending is enough, so that a mistyped name is refused and not classified as a text."""
    if not isinstance(given, str) or re.search(r"\.[A-Za-z]\w{1,7}\Z", given):
        return True
    return os.path.exists(given) and not os.path.isdir(given)  # noqa: PTH110, PTH112 - Path's raise


def _as_column(run: Run, texts: list) -> dict[str, list]:
    names = [column.name for column in run.encoder.inputs]
    if len(names) > 1:
        raise LabError(
            f"These are texts and not files, but the model reads the columns {listed(names)}. "
            "Give a DataFrame or a dict that has them all."
        )
    return {names[0]: texts}


def _answer_bare(run: Run, data: Any) -> Iterator[Answers]:
    """For a model of a Dataset that was made by hand, which takes arrays just as they are."""
    from softmax_core.data.tables.arrays import as_array

    inputs = np.atleast_2d(as_array(data))
    if inputs.dtype.kind not in "biuf" or not np.isfinite(inputs).all():
        raise LabError("This model was trained on bare arrays, so it needs finite numbers.")
    sources = [f"row:{row}" for row in range(len(inputs))]
    yield finish(_answer(run, Split(inputs, np.zeros(len(inputs))), sources, [""] * len(inputs)))


def answer_paths(
    run: Run, files: list, sheet: str | None = None, on_note: Callable[[str], object] = len
) -> Iterator[Answers]:
    if not run.preparation:
        raise LabError(
            "This model was trained on bare arrays, so it cannot read files. Give it an array."
        )
    for file in files:
        name = os.fspath(file)
        if not run.encoder and holds_pictures(Path(name), name):
            yield from _answer_folder(run, name)
            continue
        content = read_limited(Path(name), DEFAULT_LIMITS.table_bytes)
        if run.encoder or is_table(name) or is_zip(name):
            table = NewTable(run, content, name, sheet=sheet)
            for note in filter(None, [*table.notes, table.warning]):
                on_note(f"{name}: {note}")
            yield from table.chunks()
        else:
            yield finish(answer_picture(run, open_picture(content, name), name))


def answers_csv(
    chunks: Iterable[Answers], name_files: bool = False, every_class: bool = True
) -> Iterator[bytes]:
    """The user's columns as written, then the prediction, the probabilities and any warning."""
    import pandas as pd

    from softmax_core.export.spreadsheets import prediction_columns, safe_csv, side_by_side

    header = None
    for answers in chunks:
        given = answers.as_written() if answers.as_written else pd.DataFrame()
        is_named = name_files or not answers.as_written
        ours = prediction_columns(answers.outputs, answers.classes, every_class, answers.threshold)
        if answers.classes and answers.far is not None:
            ours["confidence"] = np.where(answers.far, np.nan, ours["confidence"])
        ours |= {"source": answers.sources} if is_named else {}
        frame = side_by_side(given, ours | {"warning": answers.warnings})
        if header not in (None, list(frame.columns)):
            raise LabError(
                f"{answers.sources[0]} has other columns than the file before it, so they cannot "
                "share one CSV. Predict each by itself."
            )
        yield safe_csv(frame, is_start=header is None)
        header = list(frame.columns)


def answer_picture(run: Run, picture: Image.Image, name: str, as_is: bool = False) -> Work[Answers]:
    """`as_is` skips the search for a garment or character, for a picture in the data's own form."""
    warning, photos = "", None
    if run.preparation == "thumbnail" or as_is:
        image = grey_thumbnail(picture)
        if run.preparation == "thumbnail":
            photos = np.fromiter([to_photo(picture, name)], object)
    else:
        from softmax_core.data.images.photos import prepare_photo

        image = prepare_photo(picture, "garment" if run.preparation == "garment" else "character")
        if not image.any():
            warning = "Nothing stands out from the background, so the answer is only a guess."
    split = Split(image[np.newaxis, np.newaxis], np.zeros(1), photos)
    return (yield from _answer(run, split, [name], [warning]))


def answer_values(
    run: Run, values: "pd.DataFrame", sources: list[str], warnings: list[str]
) -> Work[Answers]:
    """For rows that are already read by the schema."""
    split = Split(run.encoder.encode(values), np.zeros(len(values)), values)
    return (yield from _answer(run, split, sources, warnings))


def _answer_folder(run: Run, name: str) -> Iterator[Answers]:
    pictures = [file for file in list_files(Path(name), name) if is_picture(file.name)]
    if not pictures:
        raise LabError(f"{name} holds no pictures. Give JPEG, PNG or other picture files.")
    for file in pictures:
        source = f"{name.rstrip('/')}/{file.name}"
        check_picture_size(file)
        try:
            content = file.read()
        except OSError as error:
            raise LabError(f"Cannot read {source}: {error.strerror}.") from None
        yield finish(answer_picture(run, open_picture(content, source), source))


def _answer(run: Run, given: Split, sources: list[str], warnings: list[str]) -> Work[Answers]:
    from softmax_core.engines.samples import outputs_for

    inputs = given
    if run.features:
        from softmax_core.features.extraction import transform

        inputs = yield from transform(given, run.features, "Extracting features")
    with np.errstate(all="ignore"):  # an overflow gets a message of our own
        outputs = outputs_for(inputs, run.weight, run.bias)
    if not (is_finite := np.isfinite(outputs).all(axis=1)).all():
        source = sources[is_finite.argmin()]
        raise LabError(f"The numbers in {source} overflow this model. Check their units.")
    is_best = outputs == outputs.max(axis=1, keepdims=True)
    for i in np.flatnonzero(is_best.sum(axis=1) > 1):
        tied = listed(run.classes[k] for k in np.flatnonzero(is_best[i]))
        warnings[i] = f"{warnings[i]} No class is the likeliest: {tied} tie.".strip()
    return Answers(sources, given, inputs.inputs, outputs, run.classes, warnings)
