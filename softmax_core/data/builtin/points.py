"""Points in a plane, few enough to see every one, and the model's boundaries with them."""

from functools import cache

import numpy as np

from softmax_core.data.dataset import Dataset, Split

SHAPES = ("clusters", "overlapping", "ring", "crossed")
EDGE = 3.0  # the points lie within this distance of each axis


def with_squares(x: np.ndarray) -> np.ndarray:
    """(n, 2) -> (n, 5): x1, x2, x1², x2² and x1·x2."""
    return np.column_stack([x, x**2, x[:, 0] * x[:, 1]])


@cache
def points(shape: str, squares: bool = False) -> Dataset:
    """Only `squares` lets a linear model separate the classes of "ring" or "crossed"."""
    random = np.random.RandomState(0)

    def draw(n: int) -> Split:
        radius: np.ndarray | float
        if shape == "ring":
            labels = np.arange(n) % 2
            angle, radius, std = random.uniform(0, 2 * np.pi, n), 0.4 + 1.7 * labels, 0.25
        elif shape == "crossed":
            labels = np.arange(n) % 2
            angle, radius, std = np.pi / 4 + np.arange(n) * np.pi / 2, 1.9, 0.4
        else:
            labels = np.arange(n) % 3
            angle = 0.5 + labels * 2 * np.pi / 3
            radius, std = (1.2, 0.3) if shape == "clusters" else (0.8, 0.6)
        centres = (radius * np.array([np.cos(angle), np.sin(angle)])).T
        if labels.max() == 2:
            centres += (0.8, 0.9)  # off centre, so that the boundaries have somewhere to travel
        x = np.clip(centres + random.normal(0, std, (n, 2)), -EDGE, EDGE)
        return Split(with_squares(x) if squares else x, labels)

    train, test = draw(180), draw(600)
    classes = tuple("ABC"[: train.targets.max() + 1])
    defaults = {"lr": 0.1, "epochs": 10, "batch_size": 8}
    columns = ("x₁", "x₂", "x₁²", "x₂²", "x₁x₂")[: train.inputs.shape[1]]
    name = f"points-{shape}" + "-squared" * squares
    return Dataset(name, train, test, classes, columns=columns, defaults=defaults)
