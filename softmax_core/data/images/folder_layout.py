"""What the folders round a picture say about it: its class, and perhaps its split.

cats/1.jpg                 a folder per class
pets/cats/indoor/1.jpg     inside any wrapping folders, and with any folders of its own
pets/train/cats/1.jpg      the same, already split into train, test and val
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from softmax_core.errors import LabError

Folders = tuple[str, ...]  # from the outermost to the one that holds the picture

_SPLIT_WORDS = {
    "train": {"train", "training"},
    "test": {"test", "testing"},
    "val": {"val", "valid", "validation"},
}
_SPLITS = [{"train", "test"}, {"train", "val"}, {"train", "test", "val"}]


class Place(NamedTuple):
    split: str  # "train", "test" or "val"
    label: str


def find_places(folders: Sequence[Folders]) -> list[Place | None]:
    """The place of each picture, or None for one that is in no class's folder."""
    folders = _unwrapped(folders)
    if not _is_split(folders):
        return [Place("train", path[0]) if path else None for path in folders]
    places = [_place_in_split(path) for path in folders]
    return spelled_as_in_training(places)


def _unwrapped(folders: Sequence[Folders]) -> Sequence[Folders]:
    """Step into the only folder for as long as there are more folders inside it."""
    while len({path[0] for path in folders if path}) == 1 and max(map(len, folders)) > 1:
        folders = [path[1:] for path in folders]
    return folders


def split_named(folder: str) -> str | None:
    words = set(re.findall("[a-z]+", folder.lower()))  # as in "Training_set" or "seg_test"
    return next((split for split, names in _SPLIT_WORDS.items() if words & names), None)


def _is_split(folders: Sequence[Folders]) -> bool:
    """A folder named train may also be a class, beside car and boat, so look at its neighbours."""
    outer = {path[0].lower() for path in folders if path}
    holding_folders = {path[0].lower() for path in folders if len(path) > 1}
    holding_pictures = {path[0].lower() for path in folders if len(path) == 1}
    if "train" in map(split_named, holding_folders):
        has_held_out = bool({"test", "val"} & set(map(split_named, outer)))
        # Beside train/cats and train/dogs, predict/new is no class, whatever it is called.
        inner = Counter(top.lower() for top, _ in {path[:2] for path in folders if len(path) > 1})
        with_classes = [top for top in inner if inner[top] > 1 or len(inner) == 1]
        is_alone = [*map(split_named, with_classes)] == ["train"]
        return has_held_out or (is_alone and with_classes[0] not in holding_pictures)
    if {"train", "test"} <= outer or set(map(split_named, outer)) in _SPLITS:
        raise LabError(
            "The train folder has no class folders. Put each class's pictures in a folder of its "
            "own, such as train/cats and train/dogs, or add a table of file names and labels."
        )
    return False


def _place_in_split(path: Folders) -> Place | None:
    if not path or not (split := split_named(path[0])):
        return None
    inside = path[2:] if path[1:2] == path[:1] and len(path) > 2 else path[1:]  # train/train/cats
    return Place(split, inside[0]) if inside else None


def _loosely(label: str) -> str:
    return label.casefold().strip(" .")


def spelled_as_in_training(places: list[Place | None]) -> list[Place | None]:
    """test/Cats is train/cats, unless training tells the two apart, as with letters A and a."""
    known = {place.label for place in places if place and place.split == "train"}
    spelling = {_loosely(label): label for label in sorted(known)}
    return [
        Place(place.split, spelling.get(_loosely(place.label), place.label))
        if place and place.label not in known
        else place
        for place in places
    ]
