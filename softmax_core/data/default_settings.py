"""Training settings that suit a user's data, computed from its size and variance."""

import math
from typing import Any

import numpy as np

from softmax_core.data.dataset import Dataset
from softmax_core.settings import SETTINGS

TARGET_STEPS = 4000


def default_settings(dataset: Dataset) -> dict[str, Any]:
    """Enough steps to converge however few the rows, at a stable learning rate."""
    n = len(dataset.train)
    batch_size = min(n, 32 if n < 20_000 else 256)
    epochs = min(max(TARGET_STEPS / math.ceil(n / batch_size), 10), 200)

    rows = dataset.train.inputs.reshape(n, -1)
    x = rows[:: math.ceil(n / 2000)] / (255 if dataset.is_images else 1)
    direction = np.random.RandomState(0).standard_normal(x.shape[1])
    for _ in range(20):  # power iteration finds the direction in which the data varies most
        direction = x.T @ (x @ direction) / len(x)
        direction /= np.linalg.norm(direction) or 1
    variance = max(np.mean((x @ direction) ** 2), 1)  # the bias is an input that is always 1
    if dataset.is_images:
        lr = min(0.1, 12 / variance)
    elif dataset.classes:
        lr = min(0.5, 2 / (variance + np.mean(x**2) * x.shape[1] / batch_size))
    else:  # squared error has no bound, so the most extreme row must not overshoot either
        extreme = np.einsum("ij,ij->i", rows, rows).max()
        lr = min(0.1, 0.5 / (variance + extreme / batch_size))
    return {
        "lr": _round_down("lr", float(lr)),
        "epochs": _round_down("epochs", epochs),
        "batch_size": batch_size,
        "schedule": "cosine",
        # As much as scikit-learn's default: enough to keep a small table from being overfitted.
        "weight_decay": _round_down("weight_decay", 1 / n) if dataset.classes else 0.0,
    }


def _round_down(name: str, value: float) -> float:
    return max((stop for stop in SETTINGS[name].stops if stop <= value), default=value)
