"""A data set made ready for one run: its features, its precision and its splits."""

import math
from dataclasses import replace

import numpy as np

from softmax_core.data.dataset import Dataset
from softmax_core.engines.samples import Pausing, Samples
from softmax_core.features.extraction import featured
from softmax_core.progress import finish
from softmax_core.settings import TrainConfig
from softmax_core.training.plan import choose_rows
from softmax_core.training.run import Row, Snapshot

PROBE_ROWS = 2_000  # enough to score an untrained classifier, which only guesses


class Problem:
    def __init__(self, dataset: Dataset, config: TrainConfig, rows: np.ndarray | None) -> None:
        """`rows` picks the training samples, in place of the settings that would."""
        self.features, *splits = finish(featured(dataset, config.features))
        self.dtype = np.float64 if config.is_exact else np.float32

        # A user's target can have any units. They make no difference if we learn its distance from
        # its mean, starting from zero, which also leaves float32's digits for the part that varies.
        self.centred = not dataset.classes and dataset.train.originals is not None
        if self.centred:
            self._mean = float(dataset.train.targets.mean())
            splits = [replace(split, targets=split.targets - self._mean) for split in splits]

        samples, test = (Samples.of(s, self.dtype) for s in splits)
        train_rows, validation_rows = choose_rows(config, dataset.train.targets)
        self.train = samples.only(train_rows if rows is None else rows)
        if config.balance:
            self.train = self.train.balanced()
        held_out = {"validation": samples.only(validation_rows), "test": test}
        self.held_out = {name: part for name, part in held_out.items() if len(part)}

        # As in the textbook, a classifier's samples are scored as their batches go by.
        self.running_means = bool(dataset.classes) and not config.is_exact
        stride = math.ceil(len(self.train) / PROBE_ROWS) if dataset.classes else 1
        self.probe = samples.only(self.train.rows[::stride])
        self.train_variance = float(np.var(dataset.train.targets[self.train.rows]))
        self.test_variance = float(np.var(dataset.test.targets)) if len(dataset.test) else 0.0

    def scoring(self, model: Snapshot, train: Samples | None = None) -> Pausing[Row]:
        """The model's scores on these training samples, if any, and on the held-out splits."""
        row = {"epoch": model.epoch}
        for split, samples in (({"train": train} if train else {}) | self.held_out).items():
            row |= _named(split, (yield from samples.scoring(model.weight, model.bias)))
        return row

    def train_scores(self, model: Snapshot) -> Row:
        return _named("train", self.train.score(model.weight, model.bias))

    def uncentred(self, model: Snapshot) -> Snapshot:
        """The model of the target itself."""
        if not self.centred:
            return model
        weight, bias = model.weight.astype(np.float64), model.bias.astype(np.float64)
        return Snapshot(model.epoch, weight, bias + self._mean)


def _named(split: str, scores: Row) -> Row:
    return {f"{split}_{metric}": value for metric, value in scores.items()}
