"""Balanced classes, sparse inputs and the chosen penalty, against scikit-learn."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss

from softmax_core import Split, TrainConfig, train
from softmax_core.data.sparse import SparseRows
from softmax_core.engines.exact import objective, preconditioner
from softmax_core.engines.exact.solvers import fit_exact
from softmax_core.engines.samples import Samples
from softmax_core.from_scratch import softmax
from softmax_core.training.describe import describe
from softmax_core.training.plan import effective_settings, resolve
from tests.support import ROOT, random_data


def theirs(x, y, decay, **options):
    model = LogisticRegression(C=1 / (decay * len(y)), solver="newton-cg", tol=1e-10, **options)
    return model.fit(x, y)


@pytest.mark.parametrize(
    "given", [{"optimizer": "exact"}, {"lr": 1, "epochs": 400, "momentum": 0.5}], ids=str
)
def test_balance_is_scikit_learns(given):
    data = random_data(n=200)
    keep = (data.train.targets == 0) | (np.arange(200) < 40)
    x, y = data.train.inputs[keep], data.train.targets[keep]
    config = TrainConfig(balance=True, weight_decay=0.05, **given)
    run = train(replace(data, train=Split(x, y)), config)
    np.testing.assert_allclose(
        run.weight, theirs(x, y, 0.05, class_weight="balanced").coef_, atol=1e-3
    )
    assert "balanced classes" in run.default_name
    assert not resolve(config, random_data(classes=0)).balance


@pytest.mark.parametrize("classes", [0, 4])
def test_sparse_inputs_reach_the_same_minimum(classes):
    data, random = random_data(n=300, features=250, classes=classes), np.random.default_rng(0)
    x = (5 * data.train.inputs * (random.random((300, 250)) < 0.02)).astype(np.float32)
    y = data.train.targets * (1 if classes else 1e6)
    split = Split(SparseRows(csr_array(x)), y)
    assert Samples.of(split, np.float64).is_sparse
    config = TrainConfig(optimizer="exact", weight_decay=0.01)
    run = train(replace(data, train=split, test=split), config)
    x = x.astype(np.float64)
    model = theirs(x, y, 0.01) if classes else Ridge(alpha=300 * 0.01 / 2).fit(x, y)
    np.testing.assert_allclose(run.weight, np.atleast_2d(model.coef_), atol=1e-5 * y.max())
    assert run.status == "finished"


def test_large_pixels_reach_the_minimum_though_their_steps_are_found_in_float32(monkeypatch):
    monkeypatch.setattr(objective, "MAX_CONVERTED", 0)
    monkeypatch.setattr(preconditioner, "FLOAT32_WORK", 0)
    monkeypatch.setattr(preconditioner, "ALL_ROWS_WORK", 0)
    data = random_data(n=300, features=20, pixels=True)
    run = train(data, TrainConfig(optimizer="exact", weight_decay=1e-4))
    model = theirs(data.train.inputs / 255, data.train.targets, 1e-4)
    np.testing.assert_allclose(run.weight, model.coef_, atol=1e-5)


@pytest.mark.parametrize(("n", "features"), [(150, 60), (600, 10), (600, 150)])
def test_the_chosen_penalty_is_nearly_the_best_on_unseen_rows(n, features):
    data = random_data(n, features, n_test=3000)

    def unseen_loss(decay):
        fit = fit_exact(data.train.inputs, data.train.targets, 3, decay)
        return log_loss(data.test.targets, softmax(data.test.inputs @ fit.weight.T + fit.bias))

    assert unseen_loss(None) < 1.05 * min(map(unseen_loss, np.logspace(-5, 0, 11)))


@pytest.mark.parametrize("classes", [0, 3])
def test_a_run_records_its_chosen_penalty_and_never_looks_at_the_test_set(classes):
    data = random_data(n=100, features=30, classes=classes)
    data = replace(data, defaults={"optimizer": "exact", "choose_penalty": True})
    run, fit = train(data), fit_exact(data.train.inputs, data.train.targets, classes)
    assert run.config.weight_decay == fit.weight_decay > 1e-4
    np.testing.assert_allclose(run.weight, fit.weight, atol=1e-8)
    assert describe(run) == f"exact solution, chosen weight decay {fit.weight_decay:g}"
    assert effective_settings(run.config) == effective_settings(resolve(TrainConfig(), data))
    assert train(data, run.config).id == run.id
    for asked in ({"weight_decay": 0.5}, {"lr": 0.1}):
        assert not resolve(TrainConfig(**asked), data).choose_penalty


@settings(max_examples=60)
@given(
    n=st.integers(1, 25),
    features=st.integers(1, 4),
    classes=st.sampled_from([0, 2, 3, 12]),
    scale=st.sampled_from([0, 1, 1000]),
    balance=st.booleans(),
)
def test_tiny_and_degenerate_arrays_are_fitted(n, features, classes, scale, balance):
    x = scale * np.random.default_rng(n).normal(size=(n, features))
    fit = fit_exact(x, np.arange(n) % (classes or 7), min(classes, max(n, 2)), balance=balance)
    assert fit.converged and np.isfinite(fit.weight).all() and np.isfinite(fit.bias).all()


def test_an_all_but_unpenalised_fit_converges_on_collinear_columns():
    random = np.random.default_rng(0)
    x = np.hstack([np.eye(60)[random.integers(0, 60, 16_000)], random.normal(size=(16_000, 2))])
    y = random.random(16_000) < 1 / (1 + np.exp(-x[:, -1] - x[:, 0]))
    fit = fit_exact(x, y, 2, 1e-10)
    errors = softmax(x @ fit.weight.T + fit.bias)[:, 1] - y
    assert fit.converged and np.abs(errors @ x).max() < 1e-4


def test_fitting_arrays_needs_no_torch():
    script = """
import sys, numpy as np
from softmax_core.engines.exact.solvers import fit_exact
assert fit_exact(np.arange(40.0)[:, None], np.arange(40) % 2, 2).converged
assert not {"torch", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
