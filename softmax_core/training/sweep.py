"""Many runs over a grid of settings, judged on a validation split and never on the test set."""

import itertools
import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.formatting import digits
from softmax_core.progress import Work
from softmax_core.settings import SETTINGS, TrainConfig
from softmax_core.training.plan import resolve, split_sizes
from softmax_core.training.run import Run

MAX_RUNS = 120
VALIDATION_FRACTION = 0.2
WHY_REPLACED = {
    "batch_size": "that is all of the training samples",
    "weight_decay": "without a penalty the exact optimizer may have no minimum to find",
}


@dataclass(eq=False)
class Cell:
    """One combination of settings, and its runs so far, by seed."""

    values: Mapping[str, Any]
    configs: list[TrainConfig]
    dataset: Dataset
    # Only the final models are scored, which is quicker. To chart or save one, take it from `runs`.
    results: dict[int, Run] = field(default_factory=dict)

    @cached_property
    def runs(self) -> list[Run]:
        """Of a cell that is done: each seed's run, with its curves filled in."""
        from softmax_core.training.result import with_curves

        return [with_curves(self.results[n], self.dataset) for n in range(len(self.configs))]

    @property
    def done(self) -> bool:
        return len(self.results) == len(self.configs)

    @property
    def trouble(self) -> str:
        """ "diverged" or "unstable" if any of its runs was, and otherwise nothing."""
        runs = list(self.results.values())
        if any(run.status == "diverged" for run in runs):
            return "diverged"
        return "unstable" if any(run.unstable for run in runs) else ""

    def column(self, name: str) -> np.ndarray:
        return np.array([run.scores[name] for _, run in sorted(self.results.copy().items())])

    def scores(self) -> np.ndarray:
        """Each seed's validation accuracy or, for regression, its validation RMSE."""
        if self.dataset.classes:
            return self.column("validation_accuracy")
        return np.sqrt(self.column("validation_loss"))

    @property
    def score(self) -> float:
        return float(self.scores().mean())

    @property
    def merit(self) -> float:
        """The score, signed so that higher is better."""
        return self.score if self.dataset.classes else -self.score

    def text(self, score: float | None = None) -> str:
        """The mean score, or another of its kind."""
        score = self.score if score is None else score
        return f"{score:.1%}" if self.dataset.classes else digits(score, 4)

    @property
    def range_text(self) -> str:
        low, high = self.text(self.scores().min()), self.text(self.scores().max())
        return f"all {high}" if low == high else f"{low.removesuffix('%')}–{high}"


class Sweep:
    def __init__(
        self, dataset: Dataset, base: TrainConfig, axes: Mapping[str, Sequence], seeds: int = 1
    ) -> None:
        if len(dataset.train) < 2:
            raise LabError("A sweep needs at least two training samples.")
        base = replace(base, earlier="")  # each run keeps one learning rate
        if "weight_decay" in axes:
            base = replace(base, choose_penalty=False)
        # Varying the learning rate asks for SGD, just as giving one does.
        first = replace(base, **{name: values[0] for name, values in axes.items() if len(values)})
        base = resolve(replace(base, optimizer=resolve(first, dataset).optimizer), dataset)
        if set(axes) & set(base.ignored):
            ignored = " or ".join(SETTINGS[n].label.lower() for n in axes if n in base.ignored)
            raise LabError(f"The {base.optimizer} optimizer has no {ignored} to sweep. Choose SGD.")
        asked = seeds * math.prod(map(len, axes.values()))
        if len(axes) not in (1, 2) or not 0 < asked <= MAX_RUNS:
            raise LabError(
                f"A sweep takes one or two settings, and from 1 to {MAX_RUNS} runs. "
                f"This one has {asked}: change the values or the seeds."
            )
        self.dataset, self.base, self.seeds = dataset, base, seeds
        held_back = base.validation_fraction or VALIDATION_FRACTION
        self.shared = resolve(replace(base, validation_fraction=held_back), dataset)
        self.n_validation = split_sizes(self.shared, len(dataset.train))[1]
        self.notes: list[str] = []  # on values that cannot be used as they were asked for
        self.axes = axes = {name: self._usable(name, values) for name, values in axes.items()}
        self.total = seeds * math.prod(map(len, axes.values()))
        self.cells = []
        for combination in itertools.product(*axes.values()):
            values = dict(zip(axes, combination, strict=True))
            config = replace(self.shared, **values)
            configs = [replace(config, seed=(config.seed + n) % 2**32) for n in range(seeds)]
            self.cells.append(Cell(values, configs, dataset))
        self._queue = deque((cell, n) for cell in self.cells for n in range(seeds))

    def _usable(self, name: str, asked: Sequence) -> list:
        """The values that training will really use, without any that repeat another's run."""
        usable: dict[Any, Any] = {}
        replaced: dict[Any, list[str]] = {}
        for value in asked:
            config = resolve(replace(self.shared, **{name: value}), self.dataset)
            used, n_train = getattr(config, name), split_sizes(config, len(self.dataset.train))[0]
            kept = usable.setdefault(n_train if name == "train_fraction" else used, used)
            if kept != value:
                replaced.setdefault(kept, []).append(f"{value:g}")
        for used, values in replaced.items():
            change = f"{SETTINGS[name].label} {', '.join(values)} became {used:g}"
            self.notes.append(f"{change}: {WHY_REPLACED.get(name, 'it gives the same run')}.")
        return list(usable.values())

    def settings_on_all_data(self, cell: Cell) -> dict[str, Any]:
        """The cell's settings with nothing held back, unless its share is what was varied."""
        everything: dict = {"validation_fraction": 0.0, "train_fraction": 1.0}
        config = replace(self.base, **everything | dict(cell.values))
        if config.batch_size == cell.results[0].n_train:  # a full batch stays a full batch
            config = replace(config, batch_size=len(self.dataset.train))
        settings = asdict(resolve(config, self.dataset))
        left_out = ("engine", "device", "earlier", *config.ignored)
        return {name: value for name, value in settings.items() if name not in left_out}

    @property
    def finished_runs(self) -> int:
        return sum(len(cell.results) for cell in self.cells)

    @property
    def complete(self) -> bool:
        return self.finished_runs == self.total

    @property
    def stable_cells(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.done and not cell.trouble]

    @property
    def best_cells(self) -> list[Cell]:
        """The stable cells that share the best mean score."""
        stable = self.stable_cells
        best = max((cell.merit for cell in stable), default=0)
        return [cell for cell in stable if math.isclose(cell.merit, best)]

    @property
    def winner(self) -> Cell | None:
        """The lower validation loss breaks a tie."""
        return min(self.best_cells, key=lambda c: c.column("validation_loss").mean(), default=None)

    def work(self) -> Work[None]:
        """Train the runs that are still queued. Several threads may each call this."""
        from softmax_core.training.trainer import training

        while True:
            try:
                cell, n = self._queue.popleft()
            except IndexError:
                return
            cell.results[n] = yield from training(self.dataset, cell.configs[n], curves=False)
