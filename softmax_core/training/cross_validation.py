"""Cross-validation: every training sample is predicted by a model that never saw it."""

import numpy as np

from softmax_core.data.dataset import Dataset, Split
from softmax_core.errors import LabError
from softmax_core.progress import Progress, Work
from softmax_core.settings import TrainConfig
from softmax_core.training.run import Run

FOLDS = 5


def fold_of(targets: np.ndarray) -> np.ndarray:
    """Each sample's fold. Folds are stratified: each has an even share of every class."""
    return np.argsort(np.argsort(targets, kind="stable")) % FOLDS


def out_of_fold(
    dataset: Dataset, features: str
) -> Work[tuple[Split, list[tuple[np.ndarray, Run]]]]:
    """The training set as the layer sees it, and each fold's rows with a run trained on the rest.

    A model favours the labels that it was trained on, wrong ones included.
    """
    from softmax_core.features.extraction import featured
    from softmax_core.training.trainer import Trainer

    if len(dataset.train) < 2 * FOLDS:
        raise LabError(f"Finding suspects takes at least {2 * FOLDS} training samples.")
    seen = yield from featured(dataset, features)
    config = TrainConfig(features=features, schedule="cosine")
    folds = fold_of(dataset.train.targets)
    parts = []
    for fold in range(FOLDS):
        trainer = Trainer(dataset, config, rows=np.flatnonzero(folds != fold))
        while trainer.status == "running":
            trainer.advance()
            yield Progress(f"Training {FOLDS} models", (fold + trainer.progress.fraction) / FOLDS)
        parts.append((np.flatnonzero(folds == fold), trainer.result()))
    return seen.train, parts
