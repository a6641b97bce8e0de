"""What an engine is, and which one a run gets. Everything else about a run is the trainer's."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Protocol, Self

from numpy import ndarray

from softmax_core.engines import OPTIMIZERS
from softmax_core.engines.samples import Pausing
from softmax_core.errors import LabError
from softmax_core.settings import TrainConfig


class Engine(Protocol):
    """It learns from batches, and is made from (weight, bias, samples, config)."""

    step_overhead: int  # what a step costs whatever its size, counted in multiply-adds

    def apply(self, rows: ndarray, rates: ndarray) -> ndarray:
        """Take a step on one batch of `rows` for each learning rate.

        Returns (batches, 2): the summed loss and the number right, from before each update.
        """

    def parameters(self) -> tuple[ndarray, ndarray]:
        """A copy of the weight and the bias as they are now."""

    def fork(self) -> Self:
        """An independent copy that shares only the samples."""


class Solver(Protocol):
    """It learns from all the samples at once. It is made from (outputs, samples, decay)."""

    def step(self, parameters: ndarray) -> Pausing[tuple[ndarray, bool]]:
        """The next (outputs, features + 1) parameters, and whether they are the minimum.

        The answer depends on the argument alone, so forks of a run share one solver.
        """


def maker(config: TrainConfig) -> Callable:
    """What makes this run's Engine or Solver. Only that one's file is imported."""
    try:
        return resolve_name(f"{__package__}.{OPTIMIZERS[config.optimizer].engines[config.engine]}")
    except ImportError as error:
        if config.engine != "fused":
            raise
        raise LabError(f"The fused engine cannot load: {error}. Choose the torch engine.") from None
