"""From settings that may be unset to the exact run that they mean on one data set."""

from dataclasses import replace
from typing import Any

import numpy as np

from softmax_core.data.dataset import Dataset
from softmax_core.engines import OPTIMIZERS
from softmax_core.errors import LabError
from softmax_core.features import feature_kind
from softmax_core.settings import DEFAULTS, TrainConfig, parse_earlier

SCATTER = 2654435761  # 2**32 over the golden ratio: its multiples spread a subset evenly
SMALL_PENALTY = 1e-4
MAX_EXACT_EPOCHS = 100  # Newton's method stops as soon as it has converged


def resolve(config: TrainConfig, dataset: Dataset) -> TrainConfig:
    """The same settings, with nothing left unset or automatic."""
    features = config.features or dataset.defaults.get("features", DEFAULTS["features"])
    if features != "pixels" and not dataset.is_images:
        raise LabError(f"The {features} features are only for images. Leave them unset.")
    defaults = {**DEFAULTS, **dataset.defaults, **feature_kind(features).defaults}
    optimizer = config.optimizer or _unset_optimizer(config, defaults["optimizer"])
    # A setting that has no effect counts as unset, so that it cannot tell two runs apart.
    ignored = OPTIMIZERS[optimizer].ignores
    given = {k: v for k, v in vars(config).items() if v is not None and k not in ignored}
    if "weight_decay" in given or "choose_penalty" in ignored:
        defaults["choose_penalty"] = False
    if given.get("choose_penalty"):
        given.pop("weight_decay", None)
    balance = config.balance and bool(dataset.classes)
    config = replace(TrainConfig(**defaults | given), optimizer=optimizer, balance=balance)

    n_train = split_sizes(config, len(dataset.train))[0]
    if config.is_exact:
        # Without a penalty, classes that a plane can separate would have no minimum to find.
        penalty = (config.weight_decay or SMALL_PENALTY) if dataset.classes else config.weight_decay
        epochs = MAX_EXACT_EPOCHS if dataset.classes else 1
        config = replace(config, epochs=epochs, batch_size=n_train, weight_decay=penalty)
        if config.device != "cpu":
            raise LabError("The exact optimizer runs only on the CPU. Choose the cpu device.")

    _check_phases(config, -(-n_train // min(config.batch_size, n_train)))
    engines = engines_for(config)
    if config.engine not in ("auto", *engines):
        raise LabError(
            "The fused engine runs only SGD and Adam on the CPU. Choose the auto engine."
        )
    return replace(
        config,
        momentum=0.0 if "momentum" in config.ignored else config.momentum,
        schedule="constant" if "schedule" in config.ignored else config.schedule,
        engine=engines[0] if config.engine == "auto" else config.engine,
        batch_size=min(config.batch_size, n_train),
    )


def _unset_optimizer(config: TrainConfig, suited: str) -> str:
    """The one that suits the data, unless something that it cannot do was asked for."""
    if config.choose_penalty:
        return "exact"
    unset, optimizer = TrainConfig(), OPTIMIZERS[suited]
    unused = {*optimizer.ignores, "device"} - {"seed"}
    asked = any(getattr(config, name) != getattr(unset, name) for name in unused)
    return "sgd" if asked or config.engine not in ("auto", *optimizer.engines) else suited


def _check_phases(config: TrainConfig, steps_per_epoch: int) -> None:
    earlier = parse_earlier(config.earlier)
    for until, _, epochs in earlier:
        if until > epochs * steps_per_epoch:
            raise LabError(
                f"The earlier settings last until step {until:,}, but their epochs end at step "
                f"{epochs * steps_per_epoch:,}. Use their run's data and batch size, or clear them."
            )
    if earlier and earlier[-1].until >= config.epochs * steps_per_epoch:
        done = earlier[-1].until // steps_per_epoch
        raise LabError(
            f"The run was changed at step {earlier[-1].until:,}, when it had done {done:,} of its "
            f"epochs. Choose more than {done:,} epochs."
        )


def engines_for(config: TrainConfig) -> list[str]:
    """Those that can run it, starting with the one that auto takes."""
    return list(OPTIMIZERS[config.optimizer].engines) if config.device == "cpu" else ["torch"]


def effective_settings(config: TrainConfig) -> dict[str, Any]:
    """The resolved settings that have an effect. With the data, they fix the run."""
    return {name: value for name, value in vars(config).items() if name not in config.ignored}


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
