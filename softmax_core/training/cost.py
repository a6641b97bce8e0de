"""A rough guess at how long a run takes, to decide whether to start it unasked."""

import math

from softmax_core.data.dataset import Dataset
from softmax_core.settings import TrainConfig
from softmax_core.training.run_name import RunName

SLOW_SECONDS = 3.0


def is_slow(dataset: Dataset, name: RunName) -> bool:
    config, share = name.config, 1.0
    if name.stopped_at and config.features == "pixels" and not config.is_exact:
        share = name.stopped_at * config.batch_size / (len(dataset.train) * config.epochs)
    return share * estimated_seconds(dataset, config) > SLOW_SECONDS


def estimated_seconds(dataset: Dataset, config: TrainConfig) -> float:
    """Within a factor of a few, on one core of a laptop. Extracting features counts as endless."""
    if config.features != "pixels":
        return math.inf
    weights = math.prod(dataset.train.inputs.shape[1:]) * max(len(dataset.classes), 1)
    samples = len(dataset.train) * config.train_fraction
    if config.is_exact:
        fits = 3 if config.choose_penalty else 1
        if (csr := getattr(dataset.train.inputs, "csr", None)) is not None:  # words are sparse
            return fits * (2e-7 * csr.nnz * max(len(dataset.classes), 1) + 2e-6 * weights)
        return fits * 2e-8 * samples * weights
    step = 3e-10 * weights + (1e-7 if config.engine == "fused" else 3e-4)
    products = (samples + len(dataset.test) / 2) * (weights + 300)
    return config.epochs * (6e-11 * products + step * samples / config.batch_size + 5e-4)
