"""Large problems are taken in pieces: in memory, and between chances to stop."""

import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softmax_core import TrainConfig, train
from softmax_core.engines import samples
from softmax_core.engines import torch as torch_engine
from softmax_core.engines.exact import least_squares, objective
from softmax_core.training import trainer
from tests.support import ROOT, random_data

# 200,000 rows by 1,000 classes are 800 MB as float32, and 1.6 GB as float64.
UNDER_A_CAP = """
import resource, numpy as np, psutil
from softmax_core import Dataset, Split, TrainConfig, train
from softmax_core.engines.exact import newton
from softmax_core.training import plan

def data(n):
    split = Split(np.random.default_rng(0).normal(size=(n, 2)), np.arange(n) % 1000)
    few = Split(split.inputs[:1000], split.targets[:1000])
    return Dataset("many", split, few, tuple(map(str, range(1000))))

newton.MAX_CG_ITERATIONS = plan.MAX_EXACT_EPOCHS = 1  # every kind of pass, but few of them
whole = {"epochs": 1, "batch_size": 200_000}
configs = [TrainConfig(engine=engine, **whole) for engine in ("fused", "torch")]
configs.append(TrainConfig(optimizer="exact"))
for config in configs:  # libraries and their threads are loaded before the cap is set
    train(data(2_000), config)
cap = psutil.Process().memory_info().data + 600_000_000
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
for config in configs:
    run = train(data(200_000), config)
    assert run.steps == 1 and 6.8 < run.train["loss"] < 6.92
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_no_engine_holds_rows_by_classes():
    subprocess.run([sys.executable, "-c", UNDER_A_CAP], cwd=ROOT, check=True)


def test_newton_finds_the_same_minimum_in_chunks_that_it_does_not_keep(monkeypatch):
    data, config = random_data(n=300, classes=7), TrainConfig(optimizer="exact")
    whole = train(data, config)
    monkeypatch.setattr(samples, "CHUNK", 400)
    monkeypatch.setattr(objective, "MAX_KEPT", 0)
    chunked = train(data, config)
    np.testing.assert_allclose(chunked.weight, whole.weight, atol=1e-6)
    assert chunked.steps == whole.steps and chunked.train == pytest.approx(whole.train)


def test_torch_takes_the_same_step_in_parts(monkeypatch):
    data, config = random_data(), TrainConfig(engine="torch", momentum=0.5, batch_size=25)
    whole = train(data, config)
    monkeypatch.setattr(torch_engine, "MAX_AT_ONCE", 50)
    in_parts = train(data, config)
    np.testing.assert_allclose(in_parts.weight, whole.weight, atol=1e-6)
    np.testing.assert_allclose(in_parts.history, whole.history, rtol=1e-5)


@settings(max_examples=60)
@given(
    n=st.integers(1, 80),
    features=st.integers(1, 30),
    categories=st.integers(0, 9),
    decay=st.sampled_from([0, 0.1]),
    seed=st.integers(0, 99),
)
def test_least_squares_in_blocks_is_one_svds_answer(n, features, categories, decay, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(n, features)) * 10 ** random.uniform(-3, 3, features)
    one_hot = random.integers(0, categories or 1, (n, 1)) == np.arange(categories)
    x = random.permutation(np.hstack([x, one_hot, x[:, :2], np.ones((n, 5))]), axis=1)
    y = random.normal(size=n)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(least_squares, "MAX_BLOCK", 4)
        ours = least_squares.least_squares(x, y, decay)
    penalty = np.sqrt(n * decay / 2) * np.eye(x.shape[1])
    norms = np.linalg.norm(x, axis=0).clip(min=1e-30)
    design = np.vstack([x - x.mean(axis=0), penalty]) / np.hypot(norms, penalty[0, 0])
    target = np.append(y - y.mean(), np.zeros(len(penalty)))
    theirs = np.linalg.lstsq(design, target, rcond=1e-11)[0] if n > 1 else 0
    np.testing.assert_allclose(ours[:-1] * np.hypot(norms, penalty[0, 0]), theirs, atol=1e-6)


def test_least_squares_in_blocks_keeps_its_digits(monkeypatch):
    monkeypatch.setattr(least_squares, "MAX_BLOCK", 4)
    x = np.arange(21.0)[:, None] ** np.arange(1, 8)
    np.testing.assert_allclose(least_squares.least_squares(x, x.sum(axis=1) + 1), 1, rtol=1e-4)


@pytest.mark.parametrize("classes", [0, 3])
def test_an_exact_run_can_be_stopped_within_its_first_step(monkeypatch, classes):
    monkeypatch.setattr(trainer, "SLICE_SECONDS", -1)
    data, stop = random_data(classes=classes), threading.Event()
    run = train(data, TrainConfig(optimizer="exact"), on_progress=lambda _: stop.set(), stop=stop)
    assert (run.status, run.steps, run.warning) == ("stopped", 0, "")
