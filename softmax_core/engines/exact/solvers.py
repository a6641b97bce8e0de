"""`optimizer="exact"`: engines that go to the minimum itself, in float64, on all the samples."""

import numpy as np
import torch
from torch import nn

from softmax_core.engines.exact.least_squares import least_squares
from softmax_core.engines.exact.newton import Newton
from softmax_core.engines.samples import Samples
from softmax_core.settings import TrainConfig


class LeastSquaresEngine:
    step_overhead, converged = 0, True

    def __init__(self, layer: nn.Linear, samples: Samples, config: TrainConfig) -> None:
        self.layer, self.samples, self.weight_decay = layer, samples, config.weight_decay

    def apply(self, rows: np.ndarray, rates: np.ndarray) -> np.ndarray:
        x, y = self.samples.floats(self.samples.rows), self.samples.targets[self.samples.rows]
        return _install(least_squares(x, y, self.weight_decay)[np.newaxis], self.layer)


class NewtonEngine:
    step_overhead, converged = 2**62, False  # one step to a slice

    def __init__(self, layer: nn.Linear, samples: Samples, config: TrainConfig) -> None:
        self.layer, self.newton = layer, Newton(samples, layer.out_features, config.weight_decay)

    def apply(self, rows: np.ndarray, rates: np.ndarray) -> np.ndarray:
        self.newton.step()
        self.converged = self.newton.converged
        return _install(self.newton.parameters, self.layer)


def _install(parameters: np.ndarray, layer: nn.Linear) -> np.ndarray:
    """Returns no scores for the batch: the trainer scores exact solutions on the whole split."""
    both = torch.from_numpy(parameters)
    layer.load_state_dict({"weight": both[:, :-1], "bias": both[:, -1]})
    return np.zeros((1, 2))
