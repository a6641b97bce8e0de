"""Ready-made questions. Each is a sweep, and an answer that is computed from its results."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from softmax_core.data.dataset import Dataset
from softmax_core.messages import count
from softmax_core.settings import TrainConfig
from softmax_core.training.sweep import Cell, Sweep

CLOSE = 0.01  # accuracies within one point count as about as good
MIN_GAP = 6  # samples: the fewest with which McNemar's test can reach p < 0.05


class Comparison(NamedTuple):
    text: str
    better: Cell | None  # only if the gap is clear


def compare(sweep: Sweep, first: Cell, second: Cell) -> Comparison:
    """A gap is clear if every seed of one beats every seed of the other, by enough samples."""
    if first.text() == second.text():
        both = f"with both {_name(first)} and {_name(second)}"
        return Comparison(f"Mean accuracy was {first.text()} {both}: no difference.", None)
    text = (
        f"Mean accuracy was {first.text()} with {_name(first)} and {second.text()} with "
        f"{_name(second)}"
    )
    low, high = sorted((first, second), key=lambda cell: cell.score)
    if high.scores().min() <= low.scores().max():
        ranges = f"{first.range_text} against {second.range_text}"
        return Comparison(f"{text}, but the seeds overlap ({ranges}), so it could be luck.", None)
    gap = (high.score - low.score) * sweep.n_validation
    if round(gap, 1) < MIN_GAP:
        samples = f"only {gap:.2g} of the {count(sweep.n_validation, 'validation sample')}"
        return Comparison(f"{text}, but that gap is {samples}, so it could be luck.", None)
    return Comparison(f"{text}, and every seed agreed.", high)


def _name(cell: Cell) -> str:
    ((setting, value),) = cell.values.items()
    if setting == "train_fraction":
        return count(cell.results[0].n_train, "sample")
    if setting == "weight_decay":
        return f"a weight decay of {value:g}" if value else "no weight decay"
    if setting == "init_std":
        return f"initial weights of size {value:g}" if value else "initial weights of zero"
    names = {"lr": "a rate of {:g}", "batch_size": "batches of {:,}", "order": "{} samples"}
    return names.get(setting, setting + " {}").format(value)


def _best(cells: list[Cell]) -> Cell:
    return max(cells, key=lambda cell: cell.score)


def _learning_rate(sweep: Sweep) -> str:
    highest = sweep.cells[-1]
    lower = _best([cell for cell in sweep.cells[:-1] if not cell.trouble] or sweep.cells[:-1])
    text, better = compare(sweep, lower, highest)
    if better is lower:
        text += " Steps that large overshoot the minimum."
    elif better is highest:
        text += " So even the highest rate was not too high for accuracy here."
    losses = (cell.column("validation_loss").mean() for cell in (lower, highest))
    return text + " Their validation losses were {:.3g} and {:.3g}.".format(*losses)


def _batch_size(sweep: Sweep) -> str:
    best, worst = _best(sweep.cells), min(sweep.cells, key=lambda cell: cell.score)
    if best.text() == worst.text():
        return f"Every batch size scored {best.text()}: no difference."
    text, better = compare(sweep, best, worst)
    if not better:
        return text
    if worst.values["batch_size"] > best.values["batch_size"]:
        steps = f"{worst.results[0].total_steps:,} against {best.results[0].total_steps:,}"
        return f"{text} In the same epochs, the larger batches took fewer steps: {steps}."
    return f"{text} At the same rate, the smaller batches take more steps, and noisier ones."


def _seed(sweep: Sweep) -> str:
    low, high = (round(100 * pick(cell.score for cell in sweep.cells), 1) for pick in (min, max))
    if low == high:
        return f"Every seed scored {high:.1f}%: no difference."
    return (
        f"With nothing changed but the seed, accuracy ran from {low:.1f}% to {high:.1f}%. So a gap "
        f"of up to {high - low:.1f} points between two single runs can be luck."
    )


def _weight_decay(sweep: Sweep) -> str:
    none, best, strongest = sweep.cells[0], _best(sweep.cells[1:]), sweep.cells[-1]
    text, better = compare(sweep, none, best)
    if better is best:
        text += " So decay helps here."
    else:
        text += " Every decay did worse." if better else " None of these decays clearly helps."
    return text if strongest is best else f"{text} With {_name(strongest)}: {strongest.text()}."


def _amount_of_data(sweep: Sweep) -> str:
    fewest, most = sweep.cells[0], sweep.cells[-1]
    text, better = compare(sweep, fewest, most)
    if better is not most:
        return text + " So more data did not help here." * bool(better)
    target = _best(sweep.cells).score - CLOSE
    enough = next(cell for cell in sweep.cells if cell.score >= target)
    return f"{text} The fewest that came within a point of the best: {_name(enough)}."


def _order(sweep: Sweep) -> str:
    shuffled, in_order = sweep.cells[0], sweep.cells[-1]
    text, better = compare(sweep, shuffled, in_order)
    if shuffled.results[0].config.batch_size == shuffled.results[0].n_train:
        return f"{text} Each batch is the whole training set, so the order cannot matter."
    if better is shuffled:
        return f"{text} Every sorted epoch ends on the same class, which pulls the model toward it."
    return text + " So sorting did no harm here." * bool(better)


def _initial_weights(sweep: Sweep) -> str:
    zero, usual, largest = sweep.cells[0], sweep.cells[1], sweep.cells[-1]
    text, better = compare(sweep, zero, usual)
    if better is not usual:
        text += " Zero is safe here: one layer has no hidden units that must start out different."
    more, better = compare(sweep, usual, largest)
    if better is usual:
        more += " Such weights start out sure and wrong, and training ended before undoing that."
    elif better is largest:
        more += " So even the largest did no harm here."
    return f"{text} {more}"


@dataclass(frozen=True)
class Experiment:
    question: str
    setting: str
    values: tuple
    answer: Callable[[Sweep], str]
    seeds: int = 3
    base: Mapping[str, Any] = field(default_factory=dict)

    def sweep(self, dataset: Dataset) -> Sweep:
        config = TrainConfig(optimizer="sgd", **self.base)
        return Sweep(dataset, config, {self.setting: self.values}, self.seeds)

    def finding(self, sweep: Sweep) -> str:
        """The answer to the question, once the sweep is complete."""
        if len(sweep.cells) < 2:
            return "With so few samples, every value gives the same run: nothing to compare."
        if sweep.winner is None:
            return "Every value had an unstable run, so there is nothing to compare."
        text = self.answer(sweep)
        unstable = ", ".join(_name(cell) for cell in sweep.cells if cell.trouble)
        return f"{text} Training was unstable with {unstable}." if unstable else text


EXPERIMENTS = (
    Experiment(
        "What does too high a learning rate do?",
        "lr",
        (0.001, 0.01, 0.1, 1.0, 10.0, 100.0),
        _learning_rate,
    ),
    Experiment("Does batch size matter?", "batch_size", (16, 64, 256, 1024, 4096), _batch_size),
    Experiment("How much of a difference is just the seed?", "seed", (*range(10),), _seed, seeds=1),
    Experiment(
        "Does weight decay help?",
        "weight_decay",
        (0.0, 0.0001, 0.001, 0.01, 0.1),
        _weight_decay,
        base={"schedule": "cosine"},
    ),
    Experiment(
        "How much data is enough?",
        "train_fraction",
        (0.003, 0.01, 0.03, 0.1, 0.3, 1.0),
        _amount_of_data,
        seeds=2,
        base={"schedule": "cosine", "batch_size": 32, "epochs": 20},
    ),
    Experiment(
        "What if the data is sorted and never shuffled?",
        "order",
        ("shuffled", "fixed", "sorted"),
        _order,
    ),
    Experiment(
        "Do the initial weights matter?",
        "init_std",
        (0.0, 0.01, 0.1, 1.0, 10.0, 100.0),
        _initial_weights,
    ),
)
