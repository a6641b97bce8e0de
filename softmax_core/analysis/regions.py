"""Where in a plane each class wins. For a linear model that is always a convex polygon."""

import numpy as np


def decision_regions(weight: np.ndarray, bias: np.ndarray, edge: float) -> list[np.ndarray]:
    """Each class's corners, (n, 2), within a square. A class that never wins has none."""
    regions = []
    for k in range(len(weight)):
        polygon = edge * np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
        for other in range(len(weight)):
            polygon = _clip(polygon, polygon @ (weight[k] - weight[other]) + bias[k] - bias[other])
        regions.append(polygon)
    return regions


def _clip(corners: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """The part of the polygon in which the margin, given at each corner, is not negative."""
    kept = []
    for i in range(len(corners)):
        if (margin[i - 1] < 0) != (margin[i] < 0):  # this side crosses the boundary
            along = margin[i - 1] / (margin[i - 1] - margin[i])
            kept.append(corners[i - 1] + along * (corners[i] - corners[i - 1]))
        if margin[i] >= 0:
            kept.append(corners[i])
    return np.array(kept).reshape(-1, 2)
