"""Ready-made questions. Each is only data for a sweep, and a sentence for its result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from softmax_core.data.dataset import Dataset
from softmax_core.settings import TrainConfig
from softmax_core.training.sweep import Cell, Sweep

CLOSE = 0.01  # accuracies within one point count as about as good


@dataclass(frozen=True)
class Experiment:
    question: str
    setting: str
    values: tuple
    finding: str  # may use any of the names that `facts` gives
    seeds: int = 3
    base: Mapping[str, Any] = field(default_factory=dict)

    def sweep(self, dataset: Dataset) -> Sweep:
        return Sweep(dataset, TrainConfig(**self.base), {self.setting: self.values}, self.seeds)


EXPERIMENTS = (
    Experiment(
        "What does too high a learning rate do?",
        "lr",
        (0.001, 0.01, 0.1, 1.0, 10.0, 100.0),
        "The best stable rate was {best}, with {best_accuracy}. At {last}, accuracy was "
        "{last_accuracy} and the loss was {last_loss}, against {best_loss}. Rates whose loss "
        "ended above where it began: {troubled}.",
    ),
    Experiment(
        "Does batch size matter?",
        "batch_size",
        (16, 64, 256, 1024, 4096),
        "With the same rate and epochs, batches of {best} did best ({best_accuracy}) and "
        "{worst} worst ({worst_accuracy}). That gap of {range} is {against_seeds}. Larger batches "
        "take fewer steps, and smaller ones take noisier steps.",
    ),
    Experiment(
        "How much of a difference is just the seed?",
        "seed",
        tuple(range(10)),
        "With nothing changed but the seed, accuracy ran from {worst_accuracy} to {best_accuracy}. "
        "So a gap of up to {range} between two single runs can be luck.",
        seeds=1,
    ),
    Experiment(
        "Does weight decay help?",
        "weight_decay",
        (0.0, 0.0001, 0.001, 0.01, 0.1),
        "With no decay, accuracy was {first_accuracy}. The best value was {best}, a gain of "
        "{gain}, which is {gain_against_seeds}. At {last}, accuracy was {last_accuracy}.",
        base={"schedule": "cosine"},
    ),
    Experiment(
        "How much data is enough?",
        "train_fraction",
        (0.003, 0.01, 0.03, 0.1, 0.3, 1.0),
        "With {first_samples} samples, accuracy was {first_accuracy}, and with {last_samples} it "
        "was {last_accuracy}. The fewest that came within a point of the best: {enough_samples}.",
        seeds=2,
        base={"schedule": "cosine", "batch_size": 32, "epochs": 20},
    ),
    Experiment(
        "What if the data is sorted and never shuffled?",
        "order",
        ("shuffled", "fixed", "sorted"),
        "Shuffled, accuracy was {first_accuracy}. Sorted by class, it was {last_accuracy}: every "
        "epoch then ends on one class, and the last steps pull the model toward it.",
    ),
)


def finding(experiment: Experiment, sweep: Sweep) -> str:
    """The answer to the question, once the sweep is complete."""
    if sweep.winner is None:
        return "Every run was unstable, so there is nothing to compare."
    return experiment.finding.format(**facts(sweep, sweep.winner))


def facts(sweep: Sweep, best: Cell) -> dict[str, str]:
    cells = sweep.cells
    first, worst = cells[0], min(cells, key=lambda cell: cell.accuracy)
    enough = next(cell for cell in cells if cell.accuracy >= best.accuracy - CLOSE)

    def value(cell: Cell) -> str:
        (only,) = cell.values.values()
        return only if isinstance(only, str) else f"{only:g}"

    def against_seeds(other: Cell) -> str:
        by_seed = max(np.ptp(best.scores()), np.ptp(other.scores()))
        more = "more" if best.accuracy - other.accuracy > by_seed else "no more"
        return f"{more} than the {100 * by_seed:.1f} points that the seed alone made"

    found = {
        "range": f"{100 * (best.accuracy - worst.accuracy):.1f} points",
        "gain": f"{100 * (best.accuracy - first.accuracy):.1f} points",
        "against_seeds": against_seeds(worst),
        "gain_against_seeds": against_seeds(first),
        "troubled": ", ".join(value(cell) for cell in cells if cell.trouble) or "none",
    }
    named = {"best": best, "worst": worst, "first": first, "last": cells[-1], "enough": enough}
    for name, cell in named.items():
        found[name] = value(cell)
        found[f"{name}_accuracy"] = f"{cell.accuracy:.1%}"
        found[f"{name}_loss"] = f"{cell.scores('validation_loss').mean():.3g}"
        found[f"{name}_samples"] = f"{cell.runs[0].n_train:,}"
    return found
