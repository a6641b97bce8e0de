"""The exact solvers as an engine. They score no batches: the trainer scores the whole split."""

import numpy as np

from softmax_core.engines.exact.least_squares import least_squares
from softmax_core.engines.exact.newton import Newton
from softmax_core.engines.samples import Samples
from softmax_core.settings import TrainConfig


class ExactEngine:
    step_overhead, converged = 2**62, False  # one step to a slice

    def __init__(self, weight: np.ndarray, bias: np.ndarray, samples: Samples, config: TrainConfig):
        self.weight, self.bias, self.samples = weight, bias, samples
        self.decay = config.weight_decay
        self.newton = Newton(samples, len(weight), self.decay) if len(weight) > 1 else None

    def apply(self, rows: np.ndarray, rates: np.ndarray) -> np.ndarray:
        if self.newton:
            self.converged, parameters = self.newton.step(), self.newton.parameters
        else:
            x, y = self.samples.floats(self.samples.rows), self.samples.targets[self.samples.rows]
            parameters, self.converged = least_squares(x, y, self.decay)[np.newaxis], True
        self.weight[:], self.bias[:] = parameters[:, :-1], parameters[:, -1]
        return np.zeros((1, 2))
