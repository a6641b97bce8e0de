"""The fused kernel against torch's autograd."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from softmax_core import LabError, TrainConfig, train
from softmax_core.engines import cores
from softmax_core.engines.fused import kernel
from softmax_core.training.trainer import Trainer
from tests.support import ROOT, random_data


@pytest.fixture(autouse=True)
def second_core_always_tried(monkeypatch):
    monkeypatch.setattr(cores, "_backoff", Mock(skips=lambda: False))


@settings(max_examples=80)
@given(
    n=st.integers(1, 90),
    features=st.integers(1, 100),
    classes=st.sampled_from([0, 2, 3, 4, 7, 10, 26, 101]),
    pixels=st.booleans(),
    config=st.builds(
        TrainConfig,
        lr=st.floats(1e-3, 0.3),
        epochs=st.just(3),
        batch_size=st.integers(1, 100),
        momentum=st.sampled_from([0.0, 0.5, 0.9]),
        weight_decay=st.sampled_from([0.0, 0.1]),
        schedule=st.sampled_from(["constant", "cosine"]),
        seed=st.integers(0, 99),
        optimizer=st.sampled_from(["sgd", "adam"]),
        balance=st.booleans(),
    ),
)
def test_engines_agree_step_by_step(n, features, classes, pixels, config):
    data = random_data(n, features, classes, pixels, config.seed)
    config = replace(config, lr=config.lr / (1 if classes else features))
    tolerance = 1e-5
    if config.optimizer == "adam":  # it magnifies the rounding of a gradient that nearly cancels
        config, tolerance = replace(config, lr=config.lr / 30), 1e-4
    fused, plain = (Trainer(data, replace(config, engine=name)) for name in ("fused", "torch"))
    for _ in range(min(fused.total_steps, 12)):
        fused.advance(1)
        plain.advance(1)
        for ours, theirs in zip(fused.engine.parameters(), plain.engine.parameters(), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=tolerance)
        assert fused.result().scores == pytest.approx(plain.result().scores, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize(
    "recipe",
    [
        {"lr": 0.1, "batch_size": 256},
        {"lr": 0.01, "batch_size": 100, "momentum": 0.9, "weight_decay": 1e-3},
        {"lr": 0.02, "batch_size": 17, "schedule": "cosine"},
        {"lr": 0.05, "batch_size": 8000},
        {"lr": 0.001, "optimizer": "adam"},
        {"lr": 0.001, "optimizer": "adam", "batch_size": 17, "weight_decay": 1e-3},
    ],
)
def test_engines_agree_over_whole_runs(sample, recipe):
    fused, plain = (
        train(sample, TrainConfig(epochs=3, engine=name, **recipe)) for name in ("fused", "torch")
    )
    np.testing.assert_allclose(fused.weight, plain.weight, atol=1e-4)
    np.testing.assert_allclose(fused.history, plain.history, atol=1e-3)


@settings(max_examples=25)
@given(
    n=st.integers(90, 700),
    features=st.integers(1, 70),
    classes=st.sampled_from([0, 2, 3, 5, 26]),
    batch_size=st.integers(90, 300),
)
def test_halved_batches_agree_with_torch(n, features, classes, batch_size):
    data = random_data(n, features, classes)
    config = TrainConfig(lr=0.005, epochs=3, batch_size=batch_size, momentum=0.5, weight_decay=0.1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel, "WORTH_HALVING", 0)
        patch.setattr(kernel, "WORTH_A_THREAD", 0)
        fused, plain = (train(data, replace(config, engine=name)) for name in ("fused", "torch"))
    np.testing.assert_allclose(fused.weight, plain.weight, atol=1e-5)
    np.testing.assert_allclose(fused.history, plain.history, rtol=1e-4)


@pytest.mark.parametrize(("batch_size", "optimizer"), [(100, "sgd"), (333, "adam"), (8000, "sgd")])
@pytest.mark.parametrize("at_once", [1, 8])
def test_a_second_core_changes_no_bit_however_busy_it_is(
    monkeypatch, sample, batch_size, optimizer, at_once
):
    config = TrainConfig(
        epochs=6, batch_size=batch_size, lr=0.02, momentum=0.9, optimizer=optimizer
    )
    monkeypatch.setattr(cores, "CORES", 1)
    alone = train(sample, config)
    monkeypatch.setattr(cores, "CORES", 2)
    with ThreadPoolExecutor(at_once) as pool:
        for run in pool.map(lambda _: train(sample, config), range(8)):
            np.testing.assert_array_equal(run.weight, alone.weight)
            assert run.epochs == alone.epochs


@pytest.mark.parametrize(
    ("kind", "count", "helped"),
    [(threading.Thread, 2, True), (threading.Thread, 1, False), (cores.Worker, 2, False)],
)
def test_only_a_run_outside_the_scheduler_takes_a_second_core(monkeypatch, kind, count, helped):
    monkeypatch.setattr(cores, "CORES", count)
    done = threading.Event()

    def work():
        with cores.on_a_spare_core(done.set):
            done.wait(10 if helped else 0.1)

    (thread := kind(target=work)).start()
    thread.join()
    assert done.is_set() == helped


def test_a_second_core_is_tried_less_often_while_it_gets_in_the_way():
    backoff, tried = cores.Backoff(), []
    for chance in range(200):
        if not backoff.skips():
            tried.append(chance)
            backoff.report(kept_waiting=chance < 100)
    assert tried[:6] == [0, 1, 4, 11, 26, 57] and tried[-60:] == list(range(140, 200))


@pytest.mark.parametrize("given", [{"engine": "torch", "epochs": 1}, {"optimizer": "exact"}])
def test_the_libraries_threads_change_no_bit_and_are_given_back(given):
    data, config = random_data(n=600, features=400, classes=0), TrainConfig(lr=1e-3, **given)
    with threadpool_limits(1):
        alone = train(data, config)
    with threadpool_limits(2):
        assert train(data, config).id == alone.id
        # Older OpenCV wheels bundle a BLAS that is built without threads.
        threaded = [each for each in threadpool_info() if each.get("threading_layer") != "disabled"]
        assert {library["num_threads"] for library in threaded} == {2}


def test_engines_agree_on_enormous_logits():
    data = random_data(classes=4)
    fused, plain = (
        train(data, TrainConfig(lr=1e4, epochs=2, engine=name)) for name in ("fused", "torch")
    )
    assert fused.scores["train_loss"] > 10
    np.testing.assert_allclose(fused.history, plain.history, rtol=1e-4)


def test_kernel_is_right_on_a_cpu_without_wide_vectors(tmp_path):
    script = """
import numpy as np
from softmax_core import TrainConfig, train
from tests.support import random_data
data = random_data(70, 45, 5)
a, b = (train(data, TrainConfig(batch_size=9, engine=name)) for name in ("fused", "torch"))
np.testing.assert_allclose(a.weight, b.weight, atol=1e-5)
"""
    env = {**os.environ, "NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=env, cwd=ROOT, check=True)


def test_auto_takes_the_kernel_wherever_it_applies():
    data = random_data()
    assert train(data, TrainConfig(momentum=0.9)).config.engine == "fused"
    assert train(data, TrainConfig(optimizer="adam")).config.engine == "fused"
    with pytest.raises(LabError, match="only SGD"):
        train(data, TrainConfig(optimizer="exact", engine="fused"))


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_a_gpu_gives_the_cpu_run_or_a_clear_refusal(sample, device):
    config = TrainConfig(epochs=2, momentum=0.5, device=device)
    if (torch.cuda if device == "cuda" else torch.backends.mps).is_available():
        on_cpu = train(sample, replace(config, device="cpu"))
        np.testing.assert_allclose(train(sample, config).weight, on_cpu.weight, atol=1e-3)
    else:
        with pytest.raises(LabError, match=f"no {device} device"):
            train(sample, config)


def test_mps_is_asked_for_where_every_pytorch_answers(monkeypatch):
    monkeypatch.delattr(torch.mps, "is_available", raising=False)  # older releases lack it
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(LabError, match="no mps device"):
        train(random_data(), TrainConfig(device="mps"))
