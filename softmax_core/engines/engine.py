"""What an engine is, and which one a run gets. Everything else about a run is the trainer's."""

from typing import Protocol

import numpy as np
from torch import nn

from softmax_core.engines.exact.solvers import LeastSquaresEngine, NewtonEngine
from softmax_core.engines.fused import kernel
from softmax_core.engines.samples import Samples
from softmax_core.engines.torch import TorchEngine
from softmax_core.settings import TrainConfig


class Engine(Protocol):
    step_overhead: int  # what a step costs whatever its size, counted in multiply-adds
    converged: bool  # further steps would change nothing

    def apply(self, rows: np.ndarray, rates: np.ndarray) -> np.ndarray:
        """Update the layer in place: one batch of `rows` for each learning rate.

        Returns (batches, 2): the summed loss and the number right, from before each update.
        """


def make_engine(layer: nn.Linear, samples: Samples, config: TrainConfig) -> Engine:
    if config.optimizer == "exact":
        solver = NewtonEngine if layer.out_features > 1 else LeastSquaresEngine
        return solver(layer, samples, config)
    return (FusedEngine if config.engine == "fused" else TorchEngine)(layer, samples, config)


class FusedEngine:
    converged = False

    def __init__(self, layer: nn.Linear, samples: Samples, config: TrainConfig) -> None:
        self.samples, self.config = samples, config
        weight, bias = layer.weight.detach().numpy(), layer.bias.detach().numpy()
        self.descent = kernel.Descent(weight, bias, config.momentum, config.weight_decay)
        self.step_overhead = 10 * self.descent.w.size

    def apply(self, rows: np.ndarray, rates: np.ndarray) -> np.ndarray:
        data = self.samples.inputs, self.samples.scale, self.samples.targets, rows
        return self.descent.steps(*data, self.config.batch_size, rates)
