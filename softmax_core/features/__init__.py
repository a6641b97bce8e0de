"""Fixed transformations of images, which give the softmax layer more to work with than pixels.

To add one, write a module with a class `Features` and a function `fit`, as in patches.py, and
give it an entry here. Settings and --help read this file, so it imports nothing heavy.
"""

from typing import Any, NamedTuple

from softmax_core.errors import LabError


class FeatureKind(NamedTuple):
    module: str  # in this package; pixels need none
    defaults: dict[str, Any]  # settings that suit these features; none was chosen on the test set
    images_per_slice: int  # a few hundredths of a second of extraction
    stress_samples: int  # a stress test extracts afresh at every level, so slow kinds get fewer
    grid: tuple[int, int]  # the weights are pictured on this grid
    region: str  # what a grid square is in the image; "" if features have no place in it
    legend: str  # how to read that picture
    pooled: bool = False  # a grid square has many weights, so the picture shows only their size
    in_colour: bool = False  # takes the colour photo, where there is one, and not the grey 28×28
    photo_advice: str = ""  # why to choose it for photos


FEATURE_KINDS = {
    "pixels": FeatureKind(
        module="",
        defaults={},
        images_per_slice=1_000,
        stress_samples=10_000,
        grid=(28, 28),
        region="pixel",
        legend="a bright pixel counts for it where blue, and against it where orange.",
    ),
    "patches": FeatureKind(
        module="patches",
        defaults={"lr": 0.02, "momentum": 0.9, "weight_decay": 0.005, "schedule": "cosine"},
        images_per_slice=256,
        stress_samples=2_000,
        grid=(7, 7),
        region="pooled cell",
        legend="the bluer a pooled cell, the more its filters count, for or against.",
        pooled=True,
    ),
    "resnet18": FeatureKind(
        module="resnet",
        defaults={"lr": 0.01, "momentum": 0.9, "weight_decay": 0.1, "schedule": "cosine"},
        images_per_slice=4,
        stress_samples=100,
        grid=(16, 32),
        region="",
        legend="a mark for each of ResNet's 512 features, blue for it and orange against.",
        in_colour=True,
        photo_advice="usually does far better. It needs one 47 MB download.",
    ),
}


def feature_kind(name: str) -> FeatureKind:
    if name not in FEATURE_KINDS:
        raise LabError(f"Features must be one of {', '.join(FEATURE_KINDS)}, not {name!r:.40}.")
    return FEATURE_KINDS[name]
