"""A run as one .safetensors file, and back."""

import math
import os
from dataclasses import fields
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from softmax_core.data.dataset import PREPARATIONS
from softmax_core.features.feature_map import FeatureMap
from softmax_core.files import read_limited, write_for_user
from softmax_core.settings import DEFAULTS, TrainConfig
from softmax_core.storage.container import Arrays, damage_reported, pack, require, unpack
from softmax_core.training.run import Run, RunRecord, Snapshot

MAX_BYTES = 200_000_000  # a pretrained network, the largest part of a model, is 45 MB


def save_model(run: Run, path: str | os.PathLike) -> None:
    write_for_user(Path(path), model_bytes(run))


def load_model(path: str | os.PathLike) -> Run:
    """The run that was saved, with its final weights but not the snapshots along the way."""
    return read_model(read_limited(Path(path), MAX_BYTES), Path(path).name)


def model_bytes(run: Run) -> bytes:
    """The arrays are named as in `run.model.state_dict()`."""
    state = run.features.state if run.features else {}
    return _pack_run(run, {f"features.{key}": value for key, value in state.items()})


def stored_bytes(run: Run) -> bytes:
    """With the weights along the way, and without the feature map, which runs can share."""
    earlier = zip(Snapshot._fields, zip(*run.snapshots[:-1], strict=True), strict=False)
    return _pack_run(run, {f"snapshots.{part}": np.array(each) for part, each in earlier})


def features_bytes(features: FeatureMap) -> bytes:
    return pack("features", {"name": features.name}, features.state)


def read_features(content: bytes, name: str) -> FeatureMap:
    record, state = unpack("features", content, name)
    with damage_reported(name):
        require(all(np.isfinite(array).all() for array in state.values()))
        return FeatureMap(record["name"], state)


def _pack_run(run: Run, more_arrays: Arrays) -> bytes:
    record = msgspec.to_builtins({each.name: getattr(run, each.name) for each in fields(RunRecord)})
    record |= {"config": run.config.to_record(), "encoder": run.encoder and run.encoder.to_json()}
    arrays = {"linear.weight": run.weight, "linear.bias": run.bias, **more_arrays}
    return pack("model", record, arrays)


def read_model(content: bytes, name: str, features: FeatureMap | None = None) -> Run:
    """`features` stands in for the file's own, as saved runs share one copy of theirs."""
    record, arrays = unpack("model", content, name)
    with damage_reported(name):
        require(all(np.isfinite(array).all() for array in arrays.values()))
        plain = msgspec.convert(record, RunRecord)
        config = TrainConfig(**DEFAULTS | record["config"])  # for settings newer than the file
        require(record["config"].items() >= config.to_record().items())
        if has_own_features := config.features != "pixels" and not features:
            ours = {k.partition(".")[2]: v for k, v in arrays.items() if k.startswith("features.")}
            features = FeatureMap(config.features, ours)
        parts = (arrays.get(f"snapshots.{part}", ()) for part in Snapshot._fields)
        earlier = [Snapshot(float(epoch), w, b) for epoch, w, b in zip(*parts, strict=True)]
        final = Snapshot(plain.scores["epoch"], arrays["linear.weight"], arrays["linear.bias"])
        encoder, snapshots = read_encoder(record["encoder"]), (*earlier, final)
        run = Run(
            **vars(plain), config=config, features=features, encoder=encoder, snapshots=snapshots
        )
        _check_shapes(run)
        _check_numbers(run)
        if has_own_features:
            check_features(run)
    return run


def check_features(run: Run) -> None:
    """It builds the feature map, which is slow, so a store's own runs are spared it."""
    if run.features:
        require(run.features.name == run.config.features)
        require(run.features.module.size == run.weight.shape[1])


def read_encoder(stored: Any) -> Any:
    if stored is None:
        return None
    from softmax_core.data.tables import TableEncoder

    return TableEncoder.from_json(stored)


def _check_shapes(run: Run) -> None:
    """The parts must fit each other: the kernel would read past arrays that do not."""
    outputs, inputs = run.weight.shape
    require(len(set(run.classes)) == len(run.classes) != 1)
    require(outputs == (len(run.classes) or 1) and inputs > 0)
    require(run.weight.dtype in (np.float32, np.float64) and run.bias.dtype == run.weight.dtype)
    for _, weight, bias in run.snapshots:
        require(weight.shape == (outputs, inputs) and bias.shape == (outputs,))
    require(run.preparation in PREPARATIONS and (run.preparation == "table") == bool(run.encoder))
    if run.encoder:
        require(len(run.encoder.feature_names) == inputs and not run.features)
    elif run.preparation:
        require(run.classes and (run.features or inputs == 28 * 28))


def _check_numbers(run: Run) -> None:
    """Whatever opens must also be fit to be shown, exported and saved again."""
    require(None not in vars(run.config).values())
    require(run.steps <= run.total_steps > 0 and run.curve)
    for row in (run.scores, *run.curve, *run.epochs, run.unfinished_epoch or run.scores):
        require(all(map(math.isfinite, [row["epoch"], row["train_loss"], *row.values()])))
        require(all(0 <= row[name] <= 1 for name in row if name.endswith("accuracy")))
    require(all(row.keys() == run.scores.keys() for row in run.epochs))
    require(run.scores.get("test_loss", 0) >= 0 and (run.test or not run.n_test))
    require(not run.n_test or ("accuracy" in (run.test or {})) == bool(run.classes))
    if run.train is not None:
        require(run.train.keys() == ({"accuracy", "loss"} if run.classes else {"rmse", "r2"}))
        require(all(map(math.isfinite, run.train.values())))
