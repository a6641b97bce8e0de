"""What an engine is, and which one a run gets. Everything else about a run is the trainer's."""

from pkgutil import resolve_name
from typing import Protocol

from numpy import ndarray

from softmax_core.engines import OPTIMIZERS
from softmax_core.engines.samples import Samples
from softmax_core.errors import LabError
from softmax_core.settings import TrainConfig


class Engine(Protocol):
    step_overhead: int  # what a step costs whatever its size, counted in multiply-adds
    converged: bool  # further steps would change nothing

    def apply(self, rows: ndarray, rates: ndarray) -> ndarray:
        """Update the weight and bias in place: one batch of `rows` for each learning rate.

        Returns (batches, 2): the summed loss and the number right, from before each update.
        """


def make_engine(weight: ndarray, bias: ndarray, samples: Samples, config: TrainConfig) -> Engine:
    try:
        make = resolve_name(f"{__package__}.{OPTIMIZERS[config.optimizer].engines[config.engine]}")
    except ImportError as error:
        raise LabError(f"This engine cannot load: {error}. Choose the torch engine.") from None
    return make(weight, bias, samples, config)
