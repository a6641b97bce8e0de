"""What fixes a run on a data set: its settings and its step count. Links and caches use this."""

from dataclasses import replace
from typing import Any, NamedTuple

from softmax_core.data.dataset import Dataset
from softmax_core.digest import digest
from softmax_core.settings import TrainConfig
from softmax_core.training.plan import effective_settings, resolve
from softmax_core.training.run import Run

MAIN = ("lr", "epochs", "batch_size")


class RunName(NamedTuple):
    config: TrainConfig  # resolved
    stopped_at: int = 0  # a step, or 0 for a run that goes to its end

    @classmethod
    def of(cls, run: Run) -> "RunName":
        cut_short = run.status in ("running", "stopped") and run.steps < run.total_steps
        return cls(run.config, run.steps if cut_short else 0)

    def key(self, dataset: Dataset) -> str:
        return digest(dataset.fingerprint, effective_settings(self.config), self.stopped_at)

    def is_of(self, run: Run, dataset: Dataset) -> bool:
        same_data = run.fingerprint == dataset.fingerprint
        return same_data and RunName.of(run).key(dataset) == self.key(dataset)

    def has_settings(self, config: TrainConfig) -> bool:
        """Whether the run now has these settings, however it was steered on the way."""
        return effective_settings(replace(self.config, earlier="")) == effective_settings(config)


def short_settings(config: TrainConfig, dataset: Dataset) -> dict[str, Any]:
    """The main settings, and as few of the others as it takes to resolve to this config."""
    wanted = effective_settings(config)
    given = {name: wanted[name] for name in MAIN if name in wanted} or {
        "optimizer": config.optimizer
    }
    if config.features != "pixels":  # named even by default, as a copy kept earlier may differ
        given["features"] = config.features
    so_far = resolve(TrainConfig(**given), dataset)
    for name, value in wanted.items():  # those that decide others' defaults come first
        if getattr(so_far, name) != value:
            given[name] = value
            so_far = resolve(TrainConfig(**given), dataset)
    return given
