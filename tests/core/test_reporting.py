"""The report against scikit-learn: scores by class, thresholds and cross-validation."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from softmax_core import LabError, TrainConfig, load_dataset, load_model, report, save_model, train
from softmax_core.analysis.coefficients import Coefficients
from softmax_core.analysis.significance import folds_accuracy_interval, folds_error_interval
from softmax_core.progress import finish
from softmax_core.training.cross_validation import assign_folds, out_of_fold
from tests.support import random_data

EXACT = TrainConfig(optimizer="exact", weight_decay=0.01)


def payments(n=1500):
    """About one in twenty is fraud, which is the first class by name."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 2))
    is_fraud = rng.random(n) < special.expit(x @ [2, 1] - 4.5)
    label = np.where(is_fraud, "fraud", "honest")
    return pd.DataFrame({"amount": 100 + 20 * x[:, 0], "speed": x[:, 1], "label": label})


@pytest.fixture(scope="module")
def fraud():
    data = load_dataset(payments(), target="label")
    return train(data, EXACT), data


def split_of(data, config):
    fold_of = np.zeros(len(data.train), int)
    for number, fold in enumerate(finish(out_of_fold(data, config))):
        fold_of[fold.rows] = number
    return PredefinedSplit(fold_of)


def test_scores_by_class_and_threshold_are_scikit_learns(fraud):
    run, data = fraud
    found = report(run, data, folds=0, threshold=("fraud", 0.15)).to_json()
    p = special.softmax(data.test.inputs @ run.weight.T + run.bias, axis=1)[:, 0]
    true = data.test.targets == 0
    expected = metrics.precision_recall_fscore_support(true, p > 0.5, zero_division=np.nan)
    assert list(found["per_class"]["fraud"].values()) == pytest.approx([e[1] for e in expected])
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(true, p))
    assert found["average_precision"] == pytest.approx(metrics.average_precision_score(true, p))
    assert found["threshold"] == {
        "class": "fraud",
        "probability": 0.15,
        "precision": pytest.approx(metrics.precision_score(true, p > 0.15)),
        "recall": pytest.approx(metrics.recall_score(true, p > 0.15)),
        "accuracy": pytest.approx(metrics.accuracy_score(true, p > 0.15)),
    }


def test_a_missed_class_is_named_until_balance_finds_it(fraud):
    run, data = fraud
    found = report(run, data)
    fraud_rows = data.test.inputs[data.test.targets == 0]
    misses = (fraud_rows @ run.weight.T + run.bias).argmax(axis=1).sum()
    assert f'misses {misses} of the {len(fraud_rows)} test samples of "fraud"' in found.missed
    assert f"{run.test['accuracy']:.1%} hides" in found.missed and "Balance" in found.missed
    assert found.threshold == (0, 0.5)
    assert not report(train(data, replace(EXACT, balance=True)), data).missed


def test_print_shows_the_classes_the_threshold_and_the_coefficients(fraud):
    found = report(*fraud, folds=0, threshold=0.2)
    figures, text = found.to_json(), str(found)
    assert f"{figures['per_class']['fraud']['recall']:.1%}" in text
    assert f"ROC-AUC {figures['roc_auc']:.3f}" in text and "At a threshold of 20%" in text
    assert f"{figures['coefficients']['fraud']['speed']:.4g}  speed" in text


def test_coefficients_are_for_the_class_that_the_threshold_is_for(fraud, tmp_path):
    """Fraud is the first class, and goes up with both columns."""
    run, data = fraud
    save_model(run, tmp_path / "model")
    alone = Coefficients.of(load_model(tmp_path / "model"))
    for found in (report(run, data, folds=0).coefficients, alone):
        assert found.headings == {0: "Log-odds of fraud"} and '"fraud"' in found.meaning
        assert (found.values[0, :2] > 0).all() and not found.values[1].any()
    other = report(run, data, folds=0, threshold=("honest", 0.5)).coefficients
    assert other.headings == {1: "Log-odds of honest"}
    np.testing.assert_allclose(other.values[1], -alone.values[0])


def test_a_balanced_model_is_compared_with_guessing_by_its_mean_recall(fraud):
    plain, data = fraud
    run = train(data, replace(EXACT, balance=True))
    found, named = (
        report(run, data, folds=0),
        (data.test.inputs @ run.weight.T + run.bias).argmax(1),
    )
    assert run.test["accuracy"] < found.baseline["accuracy"]
    recall = metrics.balanced_accuracy_score(data.test.targets, named)
    assert (
        f"recalls: {recall:.1%} on the test" in found.summary[-1] and "50.0%" in found.summary[-1]
    )
    assert "Balancing" not in str(report(plain, data, folds=0))


def test_classes_that_a_split_by_group_leaves_untested_are_named():
    site = np.arange(200) % 10
    label = np.where(site == 0, "rare", np.where(np.arange(200) % 3, "well", "sick"))
    table = payments(200).assign(label=label)
    data = load_dataset(table.assign(site=site), target="label", group="site")
    assert any('test set has no row of "rare",' in warning for warning in data.warnings)
    assert not load_dataset(table, target="label").warnings


def test_cross_validation_refits_the_encoder_as_a_pipeline_does(fraud):
    run, data = fraud
    found, folds = report(run, data).cross_validation, split_of(data, run.config)
    x, y = data.train.originals[["amount", "speed"]].to_numpy(), data.train.targets
    # Two rows of weights at ±w/2 are penalised half as much as w is.
    logistic = LogisticRegression(C=2 / (0.01 * 0.8 * len(y)), tol=1e-10)
    model = make_pipeline(StandardScaler(), logistic)
    log_odds = cross_val_predict(model, x, y, cv=folds, method="decision_function")
    np.testing.assert_allclose(found.by_class.predictions.log_odds, log_odds, atol=1e-4)
    assert found.mean == np.mean((log_odds > 0) == y) == pytest.approx(np.mean(found.scores))
    assert found.interval[0] < found.mean < found.interval[1]


def test_cross_validation_of_a_regression_and_without_a_test_set():
    data = load_dataset(payments(90).drop(columns="label"), target="amount", test_fraction=0)
    found = report(run := train(data), data).to_json()
    x, y = data.train.inputs, data.train.targets
    guesses = cross_val_predict(LinearRegression(), x, y, cv=split_of(data, run.config))
    assert found["cross_validation"]["mean"] == pytest.approx(np.sqrt(np.mean((y - guesses) ** 2)))
    assert found["cross_validation"]["r2"] == pytest.approx(metrics.r2_score(y, guesses))
    assert found["test"] is found["per_class"] is None


def test_a_group_is_never_on_both_sides_of_a_fold():
    """The label is each patient's own, and at random, so only a leak could predict it."""
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), 8)
    table = pd.DataFrame(rng.normal(size=(40, 60))[patient] + rng.normal(0, 0.05, (320, 60)))
    table = table.add_prefix("x").assign(sick=rng.choice(["no", "yes"], 40)[patient])
    leaky = load_dataset(table, target="sick")
    grouped = load_dataset(table.assign(patient=patient), target="sick", group="patient")
    assert report(train(leaky, EXACT), leaky).cross_validation.mean > 0.95
    found = report(train(grouped, EXACT), grouped)
    assert found.cross_validation.mean < 0.75 and 'by "patient"' in repr(found)
    assert found.test_interval is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("group_size", [1, 3])
def test_folds_share_out_each_class_even_beside_a_tiny_one(group_size):
    strata = np.repeat([0, 1, 2], [90, 30, 3])
    groups = np.arange(123) // group_size
    folds = assign_folds(strata, groups, 5)
    assert np.bincount(folds[strata == 1]).tolist() == [6] * 5
    assert pd.Series(folds).groupby(groups).nunique().max() == 1


def test_it_is_on_only_for_a_small_test_set_or_when_asked():
    small, large = random_data(), random_data(n_test=2000)
    assert len(report(train(small), small).cross_validation.scores) == 5
    assert report(train(small), small, folds=0).cross_validation is None
    assert report(train(large), large).cross_validation is None
    assert len(report(train(large), large, folds=3).cross_validation.scores) == 3


def test_the_test_set_and_unused_samples_play_no_part():
    data, config = random_data(n=200), replace(EXACT, train_fraction=0.5)
    other = replace(data, test=random_data(seed=1).test)
    found, same = (report(train(d, config), d).cross_validation for d in (data, other))
    assert found.scores == same.scores and found.samples == 100


def test_each_fold_chooses_its_own_penalty():
    run = train(data := random_data(n=200), TrainConfig(choose_penalty=True))
    folds = finish(out_of_fold(data, run.config))
    assert len({fold.run.config.weight_decay for fold in folds}) > 1


def test_what_cannot_be_done_is_a_note_or_a_refusal():
    tiny = random_data(n=4, n_test=1)
    found = report(run := train(tiny), tiny)
    assert "at least 5 training samples" in found.notes[0]
    json.dumps(found.to_json(), allow_nan=False)
    steered = train(data := random_data(), TrainConfig(earlier="1:0.01:10"))
    assert "unchanged" in report(steered, data, folds=5).notes[0]
    with pytest.raises(LabError, match="not trained on"):
        report(run, data)
    with pytest.raises(LabError, match="from 2 to 100"):
        report(run, tiny, folds=1)
    with pytest.raises(LabError, match="two classes"):
        report(run, tiny, threshold=("class 0", 0.3))


def test_the_intervals_cover_the_true_scores_of_least_squares():
    """For Gaussian inputs, a fit's true accuracy and error follow from its weights."""
    rng, covered = np.random.default_rng(0), []
    true, fold = np.full(10, 10**-0.5), np.arange(100) % 5
    for _ in range(400):
        x = rng.normal(size=(100, 10))
        y = x @ true + rng.normal(size=100)
        whole, *fits = (np.linalg.lstsq(x[fold != k], y[fold != k])[0] for k in range(-1, 5))
        pairs = [(x[fold == k] @ w, y[fold == k]) for k, w in enumerate(fits)]
        right = [np.mean(guess * answer > 0) for guess, answer in pairs]
        errors = [np.mean((guess - answer) ** 2) for guess, answer in pairs]
        accuracy = 1 - np.arccos(whole @ true / np.linalg.norm(whole) / 2**0.5) / np.pi
        low, high = folds_accuracy_interval(np.mean(right), 100, right)
        least, most = folds_error_interval(np.mean(errors), errors)
        covered.append([low < accuracy < high, least < 1 + np.sum((whole - true) ** 2) < most])
    assert (abs(np.mean(covered, axis=0) - 0.965) < 0.025).all()
