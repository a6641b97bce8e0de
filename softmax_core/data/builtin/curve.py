"""Noisy points along a sine wave, for fitting with polynomials."""

import numpy as np

from softmax_core.data.dataset import Split

MAX_SAMPLES = 500
TEST_SAMPLES = 1000


def true_curve(x: np.ndarray) -> np.ndarray:
    return np.sin(np.pi * x)


def noisy_curve(samples: int, noise: float) -> tuple[Split, Split]:
    """The training and test splits, with x on [−1, 1]. More samples only add to the fewer."""
    random = np.random.RandomState(1)  # NumPy keeps this generator the same in every release

    def split(x: np.ndarray, kept: int) -> Split:
        y = true_curve(x) + noise * random.standard_normal(len(x))
        return Split(x[:kept, np.newaxis], y[:kept])

    # Steps of the golden ratio cover the interval evenly, however few of them are kept.
    train = 2 * (np.arange(MAX_SAMPLES) * (1 + 5**0.5) / 2 % 1) - 1
    return split(train, samples), split(random.uniform(-1, 1, TEST_SAMPLES), TEST_SAMPLES)
