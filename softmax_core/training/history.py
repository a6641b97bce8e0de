"""What a run notes down as it goes: its curve, a row for each epoch, and snapshots."""

import copy
import math
from typing import Self

import numpy as np

from softmax_core.training.run import Row, Snapshot

SNAPSHOT_BUDGET = 250_000  # numbers kept for all of a run's snapshots
MIN_SNAPSHOTS = 11  # that there is room for, however large the model


class History:
    def __init__(self, n_train: int, batch_size: int, model: Snapshot, point: Row) -> None:
        self.n_train, self.batch_size = n_train, batch_size
        # The summed loss and the number right of each batch of this epoch, before its update.
        self.sums = np.zeros((math.ceil(n_train / batch_size), 2))
        self.batches = self.charted = 0  # how many of them are taken, and how many on the curve
        self.curve, self.snapshots = [point], [model]
        self.epochs: list[Row] = []
        self.latest = self.after_epoch = self.untrained = (model, point)
        self.epoch_loss = math.nan  # the running mean over the last whole epoch
        self.max_snapshots = max(MIN_SNAPSHOTS, SNAPSHOT_BUDGET // model.weight.size)
        self._points_per_snapshot = 1

    def fork(self) -> Self:
        twin = copy.copy(self)
        for name in ("sums", "curve", "snapshots", "epochs"):
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def add_batches(self, sums: np.ndarray) -> int:
        """Returns how many came before the first loss that overflowed, and keeps only those."""
        # Both engines must overflow alike, and the kernel sums in float64.
        finite = sums[:, 0] <= np.finfo(np.float32).max
        count = len(sums) if finite.all() else int(finite.argmin())
        self.sums[self.batches : self.batches + count] = sums[:count]
        self.batches += count
        return count

    def running_means(self, since: int) -> Row:
        """Over the samples, not the batches, from this batch on: the last batch may be short."""
        count = min(self.batches * self.batch_size, self.n_train) - since * self.batch_size
        loss, accuracy = (self.sums[since : self.batches].sum(axis=0) / count).tolist()
        means = {"train_loss": loss, "train_accuracy": accuracy}
        return {name: value for name, value in means.items() if name in self.curve[0]}

    def add_point(self, model: Snapshot, point: Row) -> None:
        if len(self.curve) % self._points_per_snapshot == 0:
            self.snapshots.append(model)
        if len(self.snapshots) > self.max_snapshots:
            self.snapshots = self.snapshots[::2]
            self._points_per_snapshot *= 2
        self.curve.append(point)
        self.latest, self.charted = (model, point), self.batches

    def end_epoch(self, train_scores: Row) -> None:
        """At the latest point, but with these scores for the whole epoch."""
        self.epochs.append({**self.curve[-1], **train_scores, "epoch": len(self.epochs) + 1})
        self.after_epoch, self.epoch_loss = self.latest, self.running_means(0)["train_loss"]
        self.batches = self.charted = 0
