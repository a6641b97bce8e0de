"""Which solver `optimizer="exact"` means."""

from softmax_core.engines.engine import Solver
from softmax_core.engines.exact.least_squares import LeastSquares
from softmax_core.engines.exact.newton import Newton
from softmax_core.engines.samples import Samples
from softmax_core.settings import TrainConfig


def exact_solver(outputs: int, samples: Samples, config: TrainConfig) -> Solver:
    return (Newton if outputs > 1 else LeastSquares)(samples, config.weight_decay)
