import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import ndimage, special, stats
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.neighbors import NearestNeighbors

from softmax_core import LabError, Split, TrainConfig, load_dataset, train
from softmax_core.analysis import metrics, stress
from softmax_core.analysis.explanations import explain, nearest, weight_maps
from softmax_core.analysis.predictions import (
    Predictions,
    classify_folds,
    classify_test,
    probabilities_of,
    suspects,
)
from softmax_core.analysis.significance import accuracy_interval, paired_test
from softmax_core.progress import finish
from softmax_core.training.cross_validation import out_of_fold
from tests.support import few_images, random_data


def from_logits(logits, true):
    predictions = Predictions(true, logits.shape[1])
    predictions.record(np.arange(len(true)), logits)
    return predictions


def held_out(data):
    folds = finish(out_of_fold(data, TrainConfig(schedule="cosine")))
    return finish(classify_folds(data.train.targets, folds))


# Class 3 is never predicted, and class 4 is never true.
TRUE = np.random.default_rng(0).integers(0, 4, 500)
LOGITS = np.random.default_rng(1).normal(size=(500, 5)) + 2 * np.eye(5)[TRUE] - 50 * np.eye(5)[3]


@pytest.fixture(scope="module")
def judged():
    return from_logits(LOGITS, TRUE)


@pytest.fixture(scope="module")
def images(sample):
    return few_images(sample, 300)


@pytest.fixture(scope="module", params=["pixels", "patches"])
def image_run(images, request):
    return train(images, TrainConfig(features=request.param, epochs=5, batch_size=20))


def accuracy_on(run, pixels, targets):
    return np.mean(run.model(torch.tensor(pixels) / 255).argmax(1).numpy() == targets)


@pytest.mark.parametrize(("right", "n"), [(0, 1), (1, 1), (0, 30), (68, 69), (8300, 10_000)])
def test_the_interval_is_wilsons(right, n):
    expected = stats.binomtest(right, n).proportion_ci(method="wilson")
    assert accuracy_interval(right / n, n) == pytest.approx(tuple(expected), abs=1e-7)


@pytest.mark.parametrize(("first", "second"), [(0, 5), (6, 0), (7, 7), (12, 25), (2600, 2450)])
def test_the_paired_test_is_the_exact_binomial_test_of_the_disputes(first, second):
    counts = [first, second, 40, 9]
    one = np.repeat([True, False, True, False], counts)
    other = np.repeat([False, True, True, False], counts)
    result, expected = paired_test(one, other), stats.binomtest(first, first + second).pvalue
    assert result == (first, second, pytest.approx(expected))
    assert result.beyond_chance == (expected < 0.05)


def test_models_that_never_disagree_do_not_differ():
    assert paired_test(np.array([True, False]), np.array([True, False])) == (0, 0, 1)


def test_chunks_give_the_models_own_answers(images, image_run, monkeypatch):
    monkeypatch.setattr("softmax_core.analysis.predictions.MAX_LOGITS", 700)
    seen, found = finish(classify_test(image_run, images))
    expected = image_run.model(torch.tensor(images.test.inputs) / 255).softmax(1).detach().numpy()
    np.testing.assert_equal(found.predicted, expected.argmax(1))
    np.testing.assert_allclose(found.confidence, expected.max(1), atol=1e-4)
    np.testing.assert_allclose(found.true_probability, expected[range(300), found.true], atol=1e-4)
    np.testing.assert_allclose(probabilities_of(image_run, seen, 299), expected[299], atol=1e-4)
    assert found.correct.mean() == image_run.test["accuracy"]


def test_a_thousand_classes_never_hold_rows_times_classes():
    data = random_data(n=1000, features=3, classes=1000, n_test=10)
    run, rows = train(data, TrainConfig(epochs=1)), 100_000  # 400 MB of float32 logits
    inputs = np.random.default_rng(0).normal(size=(rows, 3))
    data = replace(data, test=Split(inputs, np.arange(rows) % 1000))
    tracemalloc.start()
    try:
        _, found = finish(classify_test(run, data))
        metrics.most_confused(found.mistakes, 8), metrics.reliability(found), suspects(found)
        finish(stress.stress_test(run, data, "noise"))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 60e6 and found.confusion.sum() == rows


def test_class_scores_are_scikit_learns(judged):
    answers = judged.true, LOGITS.argmax(1)
    np.testing.assert_equal(judged.confusion, reference.confusion_matrix(*answers))
    expected = reference.precision_recall_fscore_support(*answers, zero_division=np.nan)
    np.testing.assert_allclose(metrics.class_scores(judged.confusion), expected)


def test_the_most_confused_pairs_are_only_real_mistakes():
    mistakes = np.array([[0, 2, 0], [7, 0, 0], [0, 3, 0]])
    assert metrics.most_confused(mistakes, 5) == [(1, 0, 7), (2, 1, 3), (0, 1, 2)]
    assert metrics.most_confused(mistakes, 1) == [(1, 0, 7)]


def test_reliability_is_scikit_learns_calibration_curve(judged):
    confidence = special.softmax(LOGITS, axis=1).max(1)
    accuracy, mean_confidence = calibration_curve(judged.correct, confidence, n_bins=10)
    counts = np.histogram(confidence, 10, (0, 1))[0]
    counts, found = counts[counts > 0], metrics.reliability(judged)
    np.testing.assert_allclose(found, [mean_confidence, accuracy, counts])
    assert found.error == pytest.approx(np.abs(accuracy - mean_confidence) @ counts / 500)


@pytest.mark.parametrize(
    ("threshold", "expected"),
    [(0, (1, 0.5)), (0.5, (1, 0.5)), (0.85, (0.25, 1)), (0.95, (0, np.nan))],
)
def test_a_threshold_trades_coverage_for_accuracy(threshold, expected):
    probabilities = [[0.9, 0.1], [0.2, 0.8], [0.7, 0.3], [0.5, 0.5]]
    judged = from_logits(np.log(probabilities), np.array([0, 0, 0, 1]))
    found = metrics.above_thresholds(judged, np.array([0, threshold, 0.99]))
    np.testing.assert_allclose(np.array(found)[:, 1], expected)


def test_the_baselines_are_scikit_learns_dummies():
    data = random_data()
    dummy = DummyClassifier().fit(data.train.inputs, data.train.targets)
    assert metrics.baseline(data) == {"accuracy": dummy.score(data.test.inputs, data.test.targets)}
    data = random_data(classes=0)
    guess = DummyRegressor().fit(data.train.inputs, data.train.targets).predict(data.test.inputs)
    expected = reference.root_mean_squared_error(data.test.targets, guess)
    assert metrics.baseline(data) == {"rmse": pytest.approx(expected)}
    assert metrics.baseline(random_data(n_test=0)) is None


def test_each_push_is_input_times_gradient_and_they_sum_to_the_logit_gap(images, image_run):
    model = image_run.model
    features = model.features(torch.tensor(images.test.inputs[7:8]) / 255).requires_grad_()
    logits = model.linear(features)[0]
    (gradient,) = torch.autograd.grad(gap := logits[2] - logits[6], features)

    seen, _ = finish(classify_test(image_run, images))
    found = explain(image_run, seen.inputs[7], toward=2, away=6)
    side = 7 if image_run.features else 28
    expected = (gradient * features).detach().reshape(-1, side, side).sum(0)
    np.testing.assert_allclose(found.contributions, expected, atol=1e-4)
    assert found.gap == pytest.approx(gap.item(), abs=1e-3)
    assert weight_maps(image_run.weight, image_run.config.features).shape == (10, side, side)


def test_a_tables_pushes_are_by_column_and_sum_to_the_logit_gap(fruit_csv):
    data = load_dataset(fruit_csv, target="kind")
    run, row = train(data), data.test.inputs[0]
    logits, found = run.model(torch.tensor(row[None]))[0], explain(run, row, toward=1, away=0)
    assert sorted(found.names) == ["colour", "grams", "price"]
    assert found.gap == pytest.approx((logits[1] - logits[0]).item(), abs=1e-5)


def test_a_regression_is_explained_by_the_true_effects(fruit_csv):
    data = load_dataset(fruit_csv)
    found = explain(train(data, TrainConfig(optimizer="exact")), data.test.inputs[0], toward=0)
    row, rows = data.test.originals.iloc[0], data.train.originals
    push = dict(zip(found.names, found.contributions, strict=True))["grams"]
    assert push == pytest.approx(0.02 * (row["grams"] - rows["grams"].mean()))
    assert found.gap == pytest.approx(row["price"])


def test_the_nearest_images_are_scikit_learns(sample):
    inputs, rows = sample.train.inputs, np.flatnonzero(sample.train.targets == 3)
    search = NearestNeighbors().fit(inputs[rows].reshape(-1, 784) / 1)
    expected = search.kneighbors(sample.test.inputs[0].reshape(1, 784) / 1, 5)[1][0]
    np.testing.assert_equal(nearest(inputs, rows, sample.test.inputs[0], 5), rows[expected])
    assert nearest(inputs, rows[:0], sample.test.inputs[0], 5).size == 0


def test_suspects_are_the_labels_that_were_made_wrong(sample):
    targets, planted = sample.train.targets[:3000].copy(), np.arange(0, 3000, 100)
    targets[planted] = np.where(np.isin(targets[planted], (5, 7, 9)), 1, 7)  # shoes <-> clothes
    data = replace(sample, train=Split(sample.train.inputs[:3000], targets))
    ranked = suspects(held_out(data))
    assert np.isin(planted, ranked[:40]).sum() >= 25 and np.isin(planted, ranked).all()


def test_no_sample_is_judged_by_a_model_that_saw_it():
    noise = random_data(n=100, features=2000, classes=2)
    assert train(noise).scores["train_accuracy"] == 1  # it can all be learned by heart
    assert held_out(noise).correct.mean() < 0.75


@pytest.mark.parametrize(
    ("kind", "level", "expected"),
    [
        ("shift", 3, lambda x: ndimage.shift(x, (0, 0, 0, 3), order=0)),
        ("rotate", 90, lambda x: np.rot90(x, axes=(2, 3))),
        ("invert", 1, lambda x: 255 - x),
    ],
)
def test_disturbances_do_what_they_say(images, kind, level, expected):
    pixels = images.test.inputs[:20]
    np.testing.assert_equal(stress.disturb(pixels, kind, level), expected(pixels))


def test_noise_has_the_stated_size_for_pixels_and_for_tables():
    grey = np.full((20, 1, 28, 28), 128, np.uint8)
    assert stress.disturb(grey, "noise", 0.1).std() == pytest.approx(25.5, rel=0.03)
    assert stress.disturb(np.zeros((5000, 3)), "noise", 0.5).std() == pytest.approx(0.5, rel=0.03)


def test_a_stress_test_starts_at_the_runs_accuracy_and_falls(images, image_run):
    accuracies, n = finish(stress.stress_test(image_run, images, "invert"))
    assert (n, accuracies[0]) == (300, image_run.test["accuracy"])
    inverted = accuracy_on(image_run, 255 - images.test.inputs, images.test.targets)
    assert accuracies[-1] == pytest.approx(inverted, abs=0.004) and inverted < accuracies[0] - 0.2


def test_a_stress_test_without_a_test_split_is_refused():
    data = random_data(n_test=0)
    with pytest.raises(LabError, match="test split"):
        finish(stress.stress_test(train(data), data, "noise"))
