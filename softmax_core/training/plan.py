"""From settings that may be unset to the exact run that they mean on one data set."""

from dataclasses import asdict, replace

import numpy as np

from softmax_core.data.dataset import Dataset
from softmax_core.engines import OPTIMIZERS
from softmax_core.errors import LabError
from softmax_core.features import feature_kind
from softmax_core.settings import SETTINGS, TrainConfig

SCATTER = 2654435761  # 2**32 over the golden ratio: its multiples spread a subset evenly
SMALL_PENALTY = 1e-4
MAX_EXACT_EPOCHS = 100  # Newton's method stops as soon as it has converged


def resolve(config: TrainConfig, dataset: Dataset) -> TrainConfig:
    """The same settings, with nothing left unset or automatic."""
    if config.features != "pixels" and not dataset.is_images:
        raise LabError(f"The {config.features} features are only for images. Leave them unset.")
    defaults = {name: setting.default for name, setting in SETTINGS.items()}
    defaults |= {**dataset.defaults, **feature_kind(config.features).defaults}
    unset = {name: defaults[name] for name, value in asdict(config).items() if value is None}
    config = replace(config, **unset)

    n_train = split_sizes(config, len(dataset.train))[0]
    if config.is_exact:
        # Without a penalty, classes that a plane can separate would have no minimum to find.
        penalty = (config.weight_decay or SMALL_PENALTY) if dataset.classes else config.weight_decay
        epochs = MAX_EXACT_EPOCHS if dataset.classes else 1
        config = replace(config, epochs=epochs, batch_size=n_train, weight_decay=penalty)
        if config.device != "cpu":
            raise LabError("The exact optimizer runs only on the CPU. Choose the cpu device.")

    engines = list(OPTIMIZERS[config.optimizer].engines) if config.device == "cpu" else ["torch"]
    if config.engine not in ("auto", *engines):
        raise LabError("The fused engine runs only SGD on the CPU. Choose the auto engine.")
    return replace(
        config,
        momentum=0.0 if "momentum" in config.ignored else config.momentum,
        schedule="constant" if "schedule" in config.ignored else config.schedule,
        engine=engines[0] if config.engine == "auto" else config.engine,
        batch_size=min(config.batch_size, n_train),
    )


def split_sizes(config: TrainConfig, available: int) -> tuple[int, int]:
    """How many of the available training samples are trained on, and how many validate."""
    n_validation = min(int(np.ceil(available * config.validation_fraction)), available - 1)
    return max(1, round((available - n_validation) * config.train_fraction)), n_validation


def choose_rows(config: TrainConfig, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The training rows, in the order of an unshuffled epoch, and the validation rows."""
    n_train, n_validation = split_sizes(config, len(targets))
    train = np.arange(len(targets))
    validation = train[:0]
    if n_train < len(targets):
        # Not the run's seed: runs that are compared must be judged on the same samples.
        rows = np.argsort(train.astype(np.int64) * SCATTER % 2**32)
        validation, train = np.sort(rows[:n_validation]), np.sort(rows[n_validation:][:n_train])
    if config.order == "sorted":
        train = train[np.argsort(targets[train], kind="stable")]
    return train, validation


def learning_rates(config: TrainConfig, steps: np.ndarray, total_steps: int) -> np.ndarray:
    if config.schedule == "cosine":
        return config.lr * (1 + np.cos(np.pi * steps / total_steps)) / 2
    return np.full(len(steps), config.lr)
