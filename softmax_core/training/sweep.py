"""Many runs over a grid of settings, judged on a validation split and never on the test set."""

import itertools
import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.progress import Work
from softmax_core.settings import TrainConfig
from softmax_core.training.run import Run

MAX_RUNS = 120
VALIDATION_FRACTION = 0.2


@dataclass(eq=False)
class Cell:
    """One combination of settings, and its runs so far, by seed."""

    values: Mapping[str, Any]
    configs: list[TrainConfig]
    runs: dict[int, Run] = field(default_factory=dict)

    @property
    def done(self) -> bool:
        return len(self.runs) == len(self.configs)

    @property
    def trouble(self) -> str:
        """ "diverged" or "unstable" if any of its runs was, and otherwise nothing."""
        runs = list(self.runs.values())
        if any(run.status == "diverged" for run in runs):
            return "diverged"
        return "unstable" if any(run.unstable for run in runs) else ""

    def scores(self, column: str = "validation_accuracy") -> np.ndarray:
        return np.array([run.scores[column] for _, run in sorted(self.runs.copy().items())])

    @property
    def accuracy(self) -> float:
        return float(self.scores().mean())


class Sweep:
    def __init__(
        self, dataset: Dataset, base: TrainConfig, axes: Mapping[str, Sequence], seeds: int = 1
    ) -> None:
        if not dataset.classes or len(dataset.train) < 2:
            raise LabError("A sweep needs classes, and at least two training samples.")
        if base.optimizer == "exact" and set(axes) != {"weight_decay"}:
            raise LabError(
                "The exact optimizer has only a weight decay to sweep. Choose SGD or Adam."
            )
        self.total = seeds * math.prod(map(len, axes.values()))
        if len(axes) not in (1, 2) or not 0 < self.total <= MAX_RUNS:
            raise LabError(
                f"A sweep takes one or two settings, and from 1 to {MAX_RUNS} runs. "
                f"This one has {self.total}: change the values or the seeds."
            )
        self.dataset, self.base, self.axes, self.seeds = dataset, base, axes, seeds
        judged = replace(base, validation_fraction=base.validation_fraction or VALIDATION_FRACTION)
        self.cells = []
        for combination in itertools.product(*axes.values()):
            values = dict(zip(axes, combination, strict=True))
            config = replace(judged, **values)
            configs = [replace(config, seed=(config.seed + n) % 2**32) for n in range(seeds)]
            self.cells.append(Cell(values, configs))
        self._queue = deque((cell, n) for cell in self.cells for n in range(seeds))

    @property
    def finished_runs(self) -> int:
        return sum(len(cell.runs) for cell in self.cells)

    @property
    def complete(self) -> bool:
        return self.finished_runs == self.total

    @property
    def winner(self) -> Cell | None:
        """The best mean validation accuracy among stable cells. The lower loss breaks a tie."""
        stable = [cell for cell in self.cells if cell.done and not cell.trouble]
        return max(
            stable, key=lambda c: (c.accuracy, -c.scores("validation_loss").mean()), default=None
        )

    def work(self) -> Work[None]:
        """Train the runs that are still queued. Several threads may each call this."""
        from softmax_core.training.trainer import training

        while True:
            try:
                cell, n = self._queue.popleft()
            except IndexError:
                return
            cell.runs[n] = yield from training(self.dataset, cell.configs[n])
