"""Pictures whose classes are in a table beside them, with a row for each file."""

from collections import defaultdict
from pathlib import PurePosixPath

from softmax_core.data.archives import File
from softmax_core.data.images.folder_layout import Place, split_named
from softmax_core.data.tables.categories import category_gaps, read_categories
from softmax_core.data.tables.cells import Cells
from softmax_core.data.tables.sheet import name_words
from softmax_core.data.tables.table import read_table
from softmax_core.errors import LabError
from softmax_core.limits import Limits
from softmax_core.messages import listed, quoted

MAX_TABLES = 10  # more than that are data of some other kind, such as a file for each picture
_LABEL_NAMES = ("label", "labels", "class", "target", "category", "species", "diagnosis")


def places_in_tables(
    pictures: list[File], tables: list[File], target: str | None, guess: bool, limits: Limits
) -> tuple[dict[File, Place], list[str]]:
    """The pictures that the tables label, and a note on each table that was used.

    Unless we may `guess`, the classes must be in the `target` column, or in one named as a label.
    """
    by_key: dict[str, list[File]] = defaultdict(list)
    for file in pictures:
        for key in {_key(file.name), _key("/".join(file.path[-2:])), _key(file.path[-1])}:
            by_key[key].append(file)
    places, notes = {}, []
    for file in tables if len(tables) <= MAX_TABLES else []:
        if "submission" in file.name.lower() or file.size > limits.image_bytes:
            continue  # a competition's example of an answer, whose labels are made up
        try:
            columns = list(read_table(file.read(), file.name, limits).columns.values())
        except (LabError, OSError):
            continue
        names = max(columns, key=lambda cells: _count_named(cells, by_key))
        if _count_named(names, by_key) < min(len(names), len(pictures)) / 2:
            continue
        labels = _label_column([cells for cells in columns if cells is not names], target, guess)
        if labels is None:
            continue
        codes, texts = names.distinct
        split = split_named(file.path[-1])
        values = read_categories(labels, category_gaps(labels))[0].fillna("")
        for code, label in zip(codes, values, strict=True):
            found = by_key.get(_key(texts[code]), [])
            if len(found) > 1:  # train/1.png and test/1.png
                found = [each for each in found if _folder_split(each) == (split or "train")]
            if label and len(found) == 1:
                places[found[0]] = Place(_folder_split(found[0]) or split or "train", label)
        notes.append(f"The classes come from {quoted(labels.name)} in {file.name}.")
    return places, notes


def _key(path: str) -> str:
    """A table may give a file's name without its ending."""
    name = PurePosixPath(path.replace("\\", "/").casefold())
    return str(name.with_suffix("") if name.suffix[1:].isalpha() else name)


def _count_named(cells: Cells, by_key: dict[str, list[File]]) -> int:
    return sum(_key(text) in by_key for text in cells.distinct[1])


def _folder_split(file: File) -> str | None:
    return next(filter(None, map(split_named, reversed(file.path[:-1]))), None)


def _label_column(columns: list[Cells], target: str | None, guess: bool) -> Cells | None:
    by_words = {name_words(cells.name): cells for cells in columns}
    wanted = [name_words(target)] if target else _LABEL_NAMES
    named = (by_words[words] for words in wanted if words in by_words)
    repeating = [cells for cells in columns if 1 < len(cells.distinct[1]) <= len(cells) / 2]
    if (found := next(named, None)) is not None or target or not guess or not repeating:
        return found
    if len(repeating) > 1:
        raise LabError(
            f"The pictures' classes could be in {listed(cells.name for cells in repeating)}. "
            'Name that column "label", or give it as the target.'
        )
    return repeating[0]
