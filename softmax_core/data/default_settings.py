"""Training settings that suit a user's data, computed from its size and variance."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from softmax_core.data.sparse import SparseRows
from softmax_core.settings import SETTINGS

if TYPE_CHECKING:
    from softmax_core.data.dataset import Split

TARGET_STEPS = 4000


def default_settings(
    train: "Split", classes: tuple[str, ...], has_text: bool = False
) -> dict[str, Any]:
    """Enough steps to converge however few the rows, at a stable learning rate."""
    n = len(train)
    batch_size = min(n, 32 if n < 20_000 else 256)
    epochs = min(max(TARGET_STEPS / math.ceil(n / batch_size), 10), 200)
    return {
        # SGD can stop far from the coefficients, and still fit well, where columns are collinear.
        "optimizer": "sgd" if classes and not has_text else "exact",
        "lr": _round_down("lr", _stable_lr(train, classes, batch_size)),
        "epochs": _round_down("epochs", epochs),
        "batch_size": batch_size,
        "schedule": "cosine",
        # As much as scikit-learn's default: enough to keep a small table from being overfitted.
        "weight_decay": _round_down("weight_decay", 1 / n) if classes else 2 / n * has_text,
    } | ({"choose_penalty": True} if has_text else {})  # words can outnumber the rows


def array_settings(train: "Split", classes: tuple[str, ...]) -> dict[str, Any]:
    """Bare arrays are not standardised, and only the exact fit is indifferent to their scales.

    For those who ask for SGD, the usual learning rate is lowered if it would be unstable.
    """
    lr = _stable_lr(train, classes, SETTINGS["batch_size"].default)
    return {"optimizer": "exact", "lr": min(_round_down("lr", lr), SETTINGS["lr"].default)}


def _stable_lr(train: "Split", classes: tuple[str, ...], batch_size: int) -> float:
    rows = train.inputs.reshape(len(train), -1)
    scale = 255.0 if rows.dtype == np.uint8 else 1.0
    sample = 2000 if isinstance(rows, np.ndarray) else 100  # of texts, which have many features
    x = rows[:: math.ceil(len(rows) / sample)].astype(np.float64) / scale
    direction = np.random.RandomState(0).standard_normal(x.shape[1:])
    for _ in range(20):  # power iteration finds the direction in which the data varies most
        direction = x.T @ (x @ direction) / len(x)
        direction /= np.linalg.norm(direction) or 1
    variance = max(float(np.mean((x @ direction) ** 2)), 1)  # the bias is an input that is always 1
    if train.inputs.ndim == 4 and scale == 255:
        lr = min(0.1, 12 / variance)
    elif classes:
        lr = min(0.5, 2 / (variance + np.mean(x**2) * x.shape[1] / batch_size))
    else:  # squared error has no bound, so the most extreme row must not overshoot either
        extreme = _squared_lengths(rows).max() / scale**2
        lr = min(0.1, 0.5 / (variance + extreme / batch_size))
    return max(float(lr), SETTINGS["lr"].limits[0])


def _squared_lengths(rows: Any) -> np.ndarray:
    if isinstance(rows, SparseRows):
        return rows.csr.power(2).sum(axis=1)
    return np.einsum("ij,ij->i", rows, rows, dtype=np.float64)


def _round_down(name: str, value: float) -> float:
    return max((stop for stop in SETTINGS[name].stops if stop <= value), default=value)
