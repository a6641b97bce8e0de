"""Disturb the test set in small ways, and see how much accuracy is left."""

from typing import NamedTuple

import numpy as np

from softmax_core.data.dataset import Dataset, Split
from softmax_core.errors import LabError
from softmax_core.features import feature_kind
from softmax_core.progress import Progress, Work, finish
from softmax_core.training.run import Run


class Disturbance(NamedTuple):
    unit: str
    levels: tuple[float, ...]


DISTURBANCES = {
    "shift": Disturbance("Shift to the right, in 28ths of the width", (0, 1, 2, 3, 4, 6)),
    "rotate": Disturbance("Rotation in degrees", (0, 5, 10, 20, 45, 90)),
    "invert": Disturbance("Share of the way to the negative", (0, 0.2, 0.4, 0.6, 0.8, 1)),
    "noise": Disturbance("Noise, as a standard deviation", (0, 0.1, 0.2, 0.3, 0.5, 1)),
}


def disturb(inputs: np.ndarray, kind: str, level: float, seed: int = 0) -> np.ndarray:
    """uint8 images (N, channels, height, width), or for noise also a table's encoded rows."""
    is_images = inputs.ndim == 4
    if not level:
        return inputs
    if kind == "noise":
        noise = level * np.random.default_rng(seed).standard_normal(inputs.shape, np.float32)
        changed = inputs + (255 * noise if is_images else noise)
    elif kind == "invert":
        changed = np.float32(1 - 2 * level) * inputs + np.float32(255 * level)
    elif kind == "shift":
        shift = round(level * inputs.shape[3] / 28)
        return np.pad(inputs, [(0, 0), (0, 0), (0, 0), (shift, 0)])[..., : inputs.shape[3]]
    else:
        import torch
        from torchvision.transforms.v2.functional import InterpolationMode, rotate

        changed = rotate(torch.tensor(inputs).float(), level, InterpolationMode.BILINEAR).numpy()
    return changed.round().clip(0, 255).astype(np.uint8) if is_images else changed


def stress_test(run: Run, dataset: Dataset, kind: str) -> Work[tuple[np.ndarray, int]]:
    """The accuracy at each level, and the number of test samples behind it."""
    from softmax_core.engines.samples import outputs_for
    from softmax_core.features.extraction import model_images, transform

    if not len(dataset.test):
        raise LabError("A stress test needs a test split. Hold some samples back for one.")
    name, test, levels = run.config.features, dataset.test, DISTURBANCES[kind].levels
    limit, step = feature_kind(name).stress_samples, feature_kind(name).images_per_slice
    rows = np.arange(0, len(test), -(-len(test) // limit))
    right = np.zeros(len(levels))
    for start in range(0, len(rows), step):
        some = rows[start : start + step]
        inputs, targets = model_images(test, name, some), test.targets[some]
        for i, level in enumerate(levels):
            yield Progress("Scoring the disturbed test set", start / len(rows))
            disturbed = Split(disturb(inputs, kind, level, start), targets)
            split = finish(transform(disturbed, run.features, ""))
            right[i] += (outputs_for(split, run.weight, run.bias).argmax(axis=1) == targets).sum()
    return right / len(rows), len(rows)
