"""A Dataset from a zip or a folder of pictures, with a folder for each class."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from softmax_core.data.archives import File, is_picture, is_table, list_files
from softmax_core.data.dataset import Dataset, Split
from softmax_core.data.images.folder_layout import (
    Place,
    find_places,
    spelled_as_in_training,
    split_named,
)
from softmax_core.data.images.pictures import open_picture
from softmax_core.data.images.thumbnails import Photo, are_photos, grey_thumbnail, to_photo
from softmax_core.data.splitting import MAX_CLASSES, split_rows, tiny_class_warnings
from softmax_core.errors import LabError
from softmax_core.limits import DEFAULT_LIMITS, Limits
from softmax_core.messages import listed, quoted
from softmax_core.progress import Progress, Work

MAX_UNPACKED_BYTES = 10_000_000_000  # all of the pictures


class _Sample(NamedTuple):
    photo: Photo
    place: Place
    grey: np.ndarray  # (28, 28)


def image_dataset(
    source: bytes | Path,
    name: str,
    *,
    test_fraction: float = 0.2,
    limits: Limits = DEFAULT_LIMITS,
    test: tuple[str, bytes | Path] | None = None,
    target: str | None = None,
) -> Work[Dataset]:
    """Read a zip's bytes, a zip file or a folder.

    A test folder inside it, or the name and source of a `test` one, overrides `test_fraction`.
    """
    task = "Reading pictures"
    yield Progress(task, 0)
    placed, notes, warnings = _choose_files(list_files(source, name), target, limits)
    if test:
        more, _, skipped = _choose_files(list_files(test[1], test[0]), target, limits)
        if not more or any(place.split == "test" for _, place in placed):
            problem = f"{name} has a test folder already" if more else f"{test[0]} has no classes"
            raise LabError(f"{problem}. Give test pictures in one place, with a folder per class.")
        placed += [(file, Place("test", place.label)) for file, place in more]
        places = filter(None, spelled_as_in_training([place for _, place in placed]))
        placed = list(zip((file for file, _ in placed), places, strict=True))
        warnings += skipped
    _check_limits(placed, name, limits)
    _check_two_classes([place for _, place in placed], name, warnings + notes)

    samples, unreadable = [], []
    for done, (file, place) in enumerate(placed, 1):
        if sample := _read(file, place):
            samples.append(sample)
        else:
            unreadable.append(file.name)
        yield Progress(task, done / len(placed))
    warnings += _sentence("Skipped, as they are damaged, too large or not pictures", unreadable)
    _check_two_classes([sample.place for sample in samples], name, warnings)
    samples.sort(key=lambda sample: sample.photo)  # by content too, as a zip can repeat a name

    classes = sorted({sample.place.label for sample in samples})
    index = {label: k for k, label in enumerate(classes)}
    targets = np.array([index[sample.place.label] for sample in samples], np.int64)
    first_copy: dict[bytes, int] = {}
    groups = np.array([first_copy.setdefault(s.photo.content, i) for i, s in enumerate(samples)])
    train, held, how = _divide(samples, targets, groups, test_fraction)

    inputs = np.stack([sample.grey for sample in samples])[:, None]  # (N, 1, 28, 28)
    photos = np.fromiter((sample.photo for sample in samples), object)
    untrained = [classes[k] for k in np.setdiff1d(targets[held], targets[train])]
    leaked = [photo.name for photo in photos[held[np.isin(groups[held], groups[train])]]]
    warnings += _sentence("Classes with no training pictures, which cannot be learned", untrained)
    warnings += _sentence("Test pictures that are also in training, and flatter the score", leaked)
    warnings += _sentence("Copies of one picture in different classes", _conflicting(samples))
    return Dataset(
        name,
        Split(inputs[train], targets[train], originals=photos[train]),
        Split(inputs[held], targets[held], originals=photos[held]),
        classes=tuple(classes),
        defaults={"features": "dinov2"} if are_photos(list(photos[train])) else {},
        preparation="thumbnail",
        notes=(how, *notes),
        warnings=(*warnings, *tiny_class_warnings(targets, classes)),
    )


def check_picture_size(file: File, limits: Limits = DEFAULT_LIMITS) -> None:
    if file.size > limits.image_bytes:
        raise LabError(
            f"{file.name} is larger than {limits.image_bytes / 1e6:g} MB. Save a smaller copy."
        )


def _choose_files(
    files: list[File], target: str | None, limits: Limits
) -> tuple[list[tuple[File, Place]], list[str], list[str]]:
    """The pictures that have a class, then notes and warnings about the other files."""
    pictures = [file for file in files if is_picture(file.name)]
    others = [file for file in files if not is_picture(file.name)]
    places, notes = _places(pictures, [f for f in others if is_table(f.name)], target, limits)
    strays = [file.name for file in pictures if file not in places]
    why = "no table gives their class" if notes else "they are in no class's folder"
    others = [file for file in others if not any(note.endswith(f" {file.name}.") for note in notes)]
    return (
        list(places.items()),
        notes + _sentence("Skipped, as they are not named as pictures", [f.name for f in others]),
        _sentence(f"Skipped, as {why}", strays),
    )


def _places(
    pictures: list[File], tables: list[File], target: str | None, limits: Limits
) -> tuple[dict[File, Place], list[str]]:
    """By the folders, unless a table says something else. Then there is a note on it."""
    try:
        found, refusal = find_places([file.path[:-1] for file in pictures]), None
    except LabError as error:
        found, refusal = [], error
    by_folder = {file: place for file, place in zip(pictures, found, strict=False) if place}
    if tables:
        from softmax_core.data.images.label_tables import places_in_tables  # slow to import

        classes = {place.label for place in by_folder.values() if not split_named(place.label)}
        by_table, notes = places_in_tables(pictures, tables, target, len(classes) < 2, limits)
        pairs = {(by_folder[f].label, by_table[f].label) for f in by_table if f in by_folder}
        agree = 1 < len(pairs) == len(classes) == len({place.label for place in by_table.values()})
        if by_table and (target or not agree):
            return by_table, notes
    if target:
        raise LabError(
            f"No table among the pictures has a column {quoted(target)}. Give no target."
        )
    if refusal:
        raise refusal
    return by_folder, []


def _read(file: File, place: Place) -> _Sample | None:
    try:
        content = file.read()  # damage to a zip is not caught here: it refuses the whole zip
    except OSError:
        return None
    try:
        picture = open_picture(content, file.name)
    except LabError:
        return None
    return _Sample(to_photo(picture, file.name), place, grey_thumbnail(picture))


def _divide(
    samples: list[_Sample], targets: np.ndarray, groups: np.ndarray, test_fraction: float
) -> tuple[np.ndarray, np.ndarray, str]:
    """The training rows, the test rows, and a sentence on how they were chosen."""
    splits = np.array([sample.place.split for sample in samples])
    if "test" in splits:
        held_out, how = splits == "test", "The test folder is the test split."
        if "val" in splits:
            how += " The validation folder is added to the training split."
    elif "val" in splits:
        held_out, how = splits == "val", "The validation folder is the test split."
    else:
        train, test = split_rows(targets, groups, test_fraction, stratify=True)
        how = f"{len(test):,} of the {len(samples):,} pictures were drawn for testing, by class."
        if repeats := len(groups) - len(np.unique(groups)):
            how += f" Exact copies ({repeats:,}) stay on the same side as their original."
        return train, test, how
    return np.flatnonzero(~held_out), np.flatnonzero(held_out), how


def _conflicting(samples: list[_Sample]) -> list[str]:
    labels = defaultdict(set)
    for sample in samples:
        labels[sample.photo.content].add(sample.place.label)
    return [sample.photo.name for sample in samples if len(labels[sample.photo.content]) > 1]


def _check_limits(placed: list[tuple[File, Place]], name: str, limits: Limits) -> None:
    """All of these are known from the listing, before any picture is read."""
    if len(placed) > limits.images:
        raise LabError(f"{name} has {len(placed):,} pictures. Use at most {limits.images:,}.")
    if (count := len({place.label for _, place in placed})) > MAX_CLASSES:
        raise LabError(f"{name} has {count:,} class folders. Use at most {MAX_CLASSES:,}.")
    for file, _ in placed:
        check_picture_size(file, limits)
    if sum(file.size for file, _ in placed) > MAX_UNPACKED_BYTES:
        raise LabError(
            f"The pictures in {name} come to more than {MAX_UNPACKED_BYTES / 1e9:g} GB unpacked. "
            "Use fewer of them, or smaller copies."
        )


def _check_two_classes(places: list[Place], name: str, skipped: list[str]) -> None:
    labels = sorted({place.label for place in places if place.split == "train"})
    if len(labels) < 2:
        found = f"only one class to train on ({labels[0]})" if labels else "no classes to train on"
        remedy = "Give it two or more folders of pictures, each named after its class."
        raise LabError(" ".join([f"{name} has {found}.", remedy, *skipped]))


def _sentence(what: str, names: Sequence[str]) -> list[str]:
    """One sentence that lists the names, or nothing if there are none."""
    return [f"{what}: {listed(names, 20, str)}."] if names else []
