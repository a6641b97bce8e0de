"""Cross-validation: every training sample is predicted by a model that never saw it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from softmax_core.data.dataset import Dataset, Split
from softmax_core.errors import LabError
from softmax_core.messages import count
from softmax_core.progress import Progress, Work
from softmax_core.settings import TrainConfig
from softmax_core.training.plan import choose_rows, resolve
from softmax_core.training.run import Run

FOLDS = 5
MAX_PLACED_GROUPS = 1000  # StratifiedGroupKFold weighs each group's place in a Python loop


class Fold(NamedTuple):
    run: Run  # trained on the other folds
    rows: np.ndarray  # this fold's samples in the training set
    seen: Split  # inputs as this run's layer sees them
    seen_rows: np.ndarray  # the same samples in `seen`


def assign_folds(strata: np.ndarray, groups: np.ndarray, folds: int) -> np.ndarray:
    """Each sample's fold. A group stays in one, and each has about an even share of each class."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
    if len(first) < folds:
        what = "sample" if len(first) == len(groups) else "group"
        raise LabError(
            f"Cross-validation in {folds} folds takes at least {folds} training {what}s, and "
            f"this data has {count(len(first), what)}. Use fewer folds, or more data."
        )
    if len(first) <= min(len(groups) / 2, MAX_PLACED_GROUPS):
        splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=0)
        splits = splitter.split(strata, _without_rare(strata, folds), groups)
        found = _fold_numbers(splits, len(groups))
        if len(np.unique(found)) == folds:  # it can leave one empty
            return found
    # Small groups, or many, even out by themselves: each counts as its first sample.
    splitter = StratifiedKFold(folds, shuffle=True, random_state=0)
    splits = splitter.split(first, _without_rare(strata[first], folds))
    return _fold_numbers(splits, len(first))[group_of]


def _without_rare(strata: np.ndarray, folds: int) -> np.ndarray:
    """A class too small to be in every fold is shared out along with the commonest."""
    counts = np.bincount(strata)
    return np.where(counts[strata] < folds, counts.argmax(), strata)


def _fold_numbers(splits: Iterable[tuple[np.ndarray, np.ndarray]], size: int) -> np.ndarray:
    numbers = np.zeros(size, np.intp)
    for fold, (_, held_out) in enumerate(splits):
        numbers[held_out] = fold
    return numbers


def out_of_fold(dataset: Dataset, config: TrainConfig, folds: int = FOLDS) -> Work[list[Fold]]:
    """Over the samples that these settings train on. The test set plays no part.

    A table's encoder is fitted afresh for each fold. Images' features, which know nothing of the
    labels, are extracted once.
    """
    from softmax_core.data.folds import groups_of, refit
    from softmax_core.features.extraction import featured
    from softmax_core.training.trainer import Trainer

    targets = dataset.train.targets
    rows = choose_rows(config, targets)[0]
    config = replace(config, train_fraction=1.0, validation_fraction=0.0)
    strata = targets[rows].astype(np.intp) if dataset.classes else np.zeros_like(rows)
    fold_of = assign_folds(strata, groups_of(dataset)[rows], folds)
    seen = (yield from featured(dataset, resolve(config, dataset).features)).train
    found = []
    for fold in range(folds):
        rest, held_out = rows[fold_of != fold], rows[fold_of == fold]
        if dataset.encoder:
            part = refit(dataset, rest, held_out)
            trainer, seen, seen_rows = Trainer(part, config), part.test, np.arange(len(held_out))
        else:
            trainer, seen_rows = Trainer(dataset, config, rows=rest), held_out
        while trainer.status == "running":
            trainer.advance()
            yield Progress("Cross-validating", (fold + trainer.progress.fraction) / folds)
        found.append(Fold(trainer.result(), held_out, seen, seen_rows))
    return found
