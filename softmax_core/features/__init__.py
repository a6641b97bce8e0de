"""Fixed transformations of images, which give the softmax layer more to work with than pixels.

To add one, write a module with a class `Features` and a function `fit`, as in patches.py, and
give it an entry here. Settings and --help read this file, so it imports nothing heavy.
"""

from typing import Any, NamedTuple

from softmax_core.errors import LabError


class Weights(NamedTuple):
    """A pretrained network's model.safetensors on Hugging Face."""

    title: str
    repository: str
    revision: str
    sha256: str
    size: int  # bytes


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
    weights: Weights | None = None  # what must be downloaded first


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
        weights=Weights(
            title="ResNet-18",
            repository="timm/resnet18.a1_in1k",
            revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
            sha256="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
            size=46_807_446,
        ),
    ),
    "dinov2": FeatureKind(
        module="dinov2",
        defaults={"lr": 0.1, "momentum": 0.9, "weight_decay": 0.03, "schedule": "cosine"},
        images_per_slice=1,
        stress_samples=40,
        grid=(16, 24),
        region="",
        legend="a mark for each of DINOv2's 384 features, blue for it and orange against.",
        in_colour=True,
        photo_advice="usually does far better. It needs one 88 MB download.",
        weights=Weights(
            title="DINOv2",
            repository="timm/vit_small_patch14_dinov2.lvd142m",
            revision="4610ca143709d58a633b6397a74412c2c3842454",
            sha256="04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
            size=88_240_510,
        ),
    ),
}


def feature_kind(name: str) -> FeatureKind:
    if name not in FEATURE_KINDS:
        raise LabError(f"Features must be one of {', '.join(FEATURE_KINDS)}, not {name!r:.40}.")
    return FEATURE_KINDS[name]
