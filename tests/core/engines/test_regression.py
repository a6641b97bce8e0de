"""Linear regression and the exact solvers."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import r2_score, root_mean_squared_error

from softmax_core import Dataset, Split, TrainConfig, load_dataset, train
from softmax_core.data.builtin.synthetic import Truth, synthetic_regression
from softmax_core.engines.exact import newton
from softmax_core.engines.exact.least_squares import least_squares
from softmax_core.settings import REGRESSION_PRESETS
from softmax_core.training import plan
from softmax_ui.cli import main
from tests.support import random_data

TRUE = [1.5, -2.2, 0.8, 2.7]
EXACT = TrainConfig(optimizer="exact")


@pytest.fixture(scope="module")
def data():
    return load_dataset("synthetic-regression")


def test_every_sample_has_its_own_noise_and_a_name_rebuilds_the_data():
    made = synthetic_regression(Truth(w2=4, noise=0.5, samples=5000))
    noise = made.train.targets - made.train.inputs @ [1.5, 4, 0.8] - 2.7
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.5), abs=0.03)
    np.testing.assert_array_equal(load_dataset(made.name).test.targets, made.test.targets)


def test_the_default_converges_and_the_tutorial_stops_short(data):
    np.testing.assert_allclose(train(data).snapshots[-1].parameters, TRUE, atol=0.05)
    short = train(data, TrainConfig(**REGRESSION_PRESETS["tutorial"]))
    np.testing.assert_allclose(short.snapshots[-1].parameters, [1.3, -0.7, 0.9, 2.0], atol=0.15)


def test_losses_are_over_the_whole_split_at_the_end_of_the_epoch(data):
    run = train(data, TrainConfig(epochs=1))
    assert list(run.history) == ["epoch", "train_loss", "test_loss"]
    on_train, on_test = (s.inputs @ run.weight[0] + run.bias for s in (data.train, data.test))
    rmse = root_mean_squared_error(data.train.targets, on_train)
    assert run.history.train_loss[0] == pytest.approx(rmse**2, rel=1e-5)
    assert run.test["r2"] == pytest.approx(r2_score(data.test.targets, on_test), rel=1e-5)


@pytest.mark.parametrize("decay", [0, 0.3])
def test_exact_regression_is_scikit_learns_in_float64(data, decay):
    theirs = Ridge(alpha=1000 * decay / 2) if decay else LinearRegression()
    theirs.fit(data.train.inputs, data.train.targets)
    run = train(data, TrainConfig(optimizer="exact", weight_decay=decay))
    ours = run.model(torch.from_numpy(data.test.inputs)).detach()[:, 0]
    np.testing.assert_allclose(ours, theirs.predict(data.test.inputs), rtol=1e-11)
    assert (run.status, len(run.history)) == ("finished", 1)


def test_least_squares_recovers_an_ill_conditioned_polynomial():
    x = np.arange(21.0)[:, None] ** np.arange(1, 8)  # the normal equations get no digit of this
    np.testing.assert_allclose(least_squares(x, x.sum(axis=1) + 1), 1, rtol=1e-5)


def test_least_squares_shares_out_collinear_columns_and_ignores_constant_ones():
    a, noise = np.random.default_rng(0).normal(size=(2, 5000))
    x = np.column_stack([a, a, a + 1e6, np.full(5000, 0.1), np.zeros(5000)])
    y = 3 * a + 0.1 * noise
    solution, slope = least_squares(x, y), np.polyfit(a, y, 1)[0]
    np.testing.assert_allclose(solution[:5], [slope / 2, slope / 2, 0, 0, 0], atol=1e-6)


def test_least_squares_fits_more_columns_than_rows():
    split = random_data(n=4, features=9, classes=0).train
    solution = least_squares(split.inputs, split.targets)
    np.testing.assert_allclose(split.inputs @ solution[:-1] + solution[-1], split.targets)


@pytest.mark.parametrize(("classes", "remembered"), [(2, 999), (5, 999), (5, 20)])
def test_exact_classification_is_scikit_learns_minimum(monkeypatch, classes, remembered):
    monkeypatch.setattr(newton, "MAX_PRECONDITIONER_SIZE", remembered)
    data = random_data(n=300, features=8, classes=classes)
    run = train(data, EXACT)
    # With two classes, scikit-learn penalises the difference of our two rows, which is twice each.
    strength = (2 if classes == 2 else 1) / (run.config.weight_decay * 300)
    theirs = LogisticRegression(C=strength, solver="newton-cg", tol=1e-12, max_iter=1000)
    theirs.fit(data.train.inputs, data.train.targets)
    ours = run.model(torch.from_numpy(data.test.inputs)).softmax(dim=1).detach()
    np.testing.assert_allclose(ours, theirs.predict_proba(data.test.inputs), atol=1e-4)
    assert run.status == "finished" and not run.warning and len(run.history) == run.config.epochs


@settings(max_examples=40)
@given(
    n=st.integers(1, 120),
    features=st.integers(1, 30),
    classes=st.sampled_from([2, 3, 40]),
    decay=st.sampled_from([1e-4, 0.01, 100.0]),
    spread=st.integers(0, 5),
    seed=st.integers(0, 99),
)
def test_exact_classification_ends_where_autograd_finds_no_slope(
    n, features, classes, decay, spread, seed
):
    random = np.random.default_rng(seed)
    units = 10 ** random.uniform(-spread, spread, features)
    x = (random.normal(size=(n, features)) + 10 * random.normal(size=features)) * units
    x[:, -1], units[-1] = x[:, 0], units[0]
    split = Split(x, random.integers(0, classes, n))
    data = Dataset("awkward", split, split, tuple(map(str, range(classes))))
    run = train(data, TrainConfig(optimizer="exact", weight_decay=decay))
    weight, bias = (torch.tensor(each, requires_grad=True) for each in (run.weight, run.bias))
    logits = torch.tensor(x) @ weight.T + bias
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor(split.targets))
    (loss + decay / 2 * weight.square().sum()).backward()
    assert run.status == "finished"
    assert (weight.grad / torch.tensor(units).clamp(min=1)).abs().max() < 1e-5
    assert bias.grad.abs().max() < 1e-6


def exact_run(x):
    split = Split(x, np.random.default_rng(1).integers(0, 3, len(x)))
    return train(Dataset("extreme", split, split, ("a", "b", "c")), EXACT)


def test_exact_classification_separates_few_rows_of_many_huge_features():
    run = exact_run(1e6 * np.random.default_rng(0).normal(size=(60, 300)))
    assert run.status == "finished" and run.scores["train_loss"] < 1e-9


def test_an_exact_run_that_an_outlier_stalls_says_so():
    x = np.random.default_rng(0).normal(size=(500, 5))
    x[3] = 1e14
    run = exact_run(x)
    assert run.status == "stopped" and "short of the minimum" in run.warning


def test_an_exact_run_that_is_cut_off_does_not_claim_to_have_finished(monkeypatch):
    monkeypatch.setattr(plan, "MAX_EXACT_EPOCHS", 2)
    assert train(random_data(), EXACT).status == "stopped"


def test_exact_classification_of_pixels_is_scikit_learns_minimum(sample):
    few = Split(sample.train.inputs[:400], sample.train.targets[:400])
    config = TrainConfig(optimizer="exact", weight_decay=0.01)
    run = train(Dataset("few", few, sample.test, sample.classes), config)
    theirs = LogisticRegression(C=1 / (0.01 * 400), solver="newton-cg", tol=1e-9)
    theirs.fit(few.inputs.reshape(400, -1) / 255, few.targets)
    np.testing.assert_allclose(run.weight, theirs.coef_, atol=1e-4)


def test_the_command_line_reports_the_equation(capsys, data):
    assert main(["train", "--data", "synthetic-regression", "--optimizer", "exact", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    theirs = LinearRegression().fit(data.train.inputs, data.train.targets)
    assert result["coefficients"] == pytest.approx(
        dict(zip(data.columns, theirs.coef_, strict=True))
    )
    assert result["intercept"] == pytest.approx(theirs.intercept_)
    assert set(result["test"]) == {"rmse", "r2"}
