"""What the lesson and the Inspect page say is true of the numbers beside it."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from softmax_core import TrainConfig, train
from softmax_core.analysis.polynomials import CurveFit
from softmax_core.analysis.worked_example import Example, float32_softmax
from softmax_core.data.builtin.points import points
from softmax_ui.views.inspect_model.scores import advice
from softmax_ui.views.regression import curve
from softmax_ui.views.softmax.animals import START, verdict
from softmax_ui.views.softmax.boundaries import REACH, SIDE, regions
from softmax_ui.views.softmax.overflow import fault
from softmax_ui.views.softmax.source_code import one_batch
from softmax_ui.widgets import markup
from tests.support import few_images

EXAMPLE = Example(np.array([0.9, 0.3, 0.7, 0]), np.array(START)[:, :-1], np.zeros(3))


@pytest.mark.parametrize("x", [(0.9, 0.3, 0.7, 0), (0.7, 0.5, 0.7, 0), (0, 0, 0, 0), (1, 1, 1, 1)])
def test_the_overflow_verdict_is_right_at_every_shift(x):
    said = set()
    for shift in range(-150, 151):
        logits = replace(EXAMPLE, x=np.array(x)).logits + shift
        exact = special.softmax(logits)
        _, exponentials, p = float32_softmax(logits, stable=False)
        said.add(message := fault(exponentials, p, exact))
        assert ("NaN" in message) == np.isnan(p).any()
        assert np.allclose(p, exact, atol=1e-3) or message
        assert not (np.allclose(p, exact, rtol=0, atol=1e-6) and message)
        assert not fault(*float32_softmax(logits, stable=True)[1:], exact)
    assert len(said) >= 3


@pytest.mark.parametrize(
    ("x", "shift", "said"),
    [((0.9, 0.3, 0.7, 0), -105, "should be 66.7%, 31.5%, 1.8%"), ((0.7, 0.5, 0.7, 0), 87, "is 0.")],
)
def test_a_wrong_answer_without_a_nan_is_named(x, shift, said):
    logits = replace(EXAMPLE, x=np.array(x)).logits + shift
    assert said in fault(*float32_softmax(logits, stable=False)[1:], special.softmax(logits))


def test_a_tie_has_no_likeliest_class():
    assert "likeliest class: **Cat**" in verdict(EXAMPLE)
    assert "Cat, Dog and Hen tie" in verdict(replace(EXAMPLE, x=np.zeros(4)))
    assert "Cat and Dog tie" in verdict(replace(EXAMPLE, x=np.array([0.6, 0.1, 0.2, 0])))


def test_the_ladder_advises_best_only_to_a_run_on_pixels(sample):
    data = few_images(sample, 20)
    assert "Best" in advice(train(data))
    patches = train(data, TrainConfig(features="patches"))
    assert "Best" not in advice(patches) and "full set" in advice(patches)
    assert not advice(replace(patches, data="fashion-mnist"))


def test_the_classes_that_are_cut_from_the_bars_are_summed():
    bars = markup.odds(np.array([0.4, 0.3, 0.15, 0.1, 0.05]), "abcde", true=4, most=2).striptags()
    assert bars == "a40.0%b30.0%e (true)5.0%2 others25.0%"


@pytest.mark.parametrize(
    ("shape", "squares"), [("clusters", False), ("ring", True), ("crossed", True)]
)
def test_each_point_lies_in_the_region_of_its_predicted_class(shape, squares):
    data = points(shape, squares)
    run, (x1, x2) = train(data), data.test.inputs[:, :2].T
    row, column = ((v + REACH) / (2 * REACH) * SIDE for v in (-x2, x1))
    predicted = (data.test.inputs @ run.weight.T + run.bias).argmax(axis=1)
    assert np.mean(regions(run)[row.astype(int), column.astype(int)] == predicted) > 0.995


def test_both_versions_of_the_code_take_the_same_real_step(sample):
    by_hand, by_torch = one_batch(sample)
    assert by_hand["x"].shape == (256, 784) and by_hand["w gradient"].shape == (10, 784)
    assert by_hand["loss"] == pytest.approx(np.log(10), abs=0.1)
    assert np.abs(by_torch["new w"] - by_torch["w"]).max() > 1e-3
    for name, value in by_hand.items():
        np.testing.assert_allclose(value, by_torch[name], atol=1e-5)


@pytest.mark.parametrize("noise", [0, 0.3, 1])
def test_what_is_said_of_a_curve_is_true_of_its_losses(noise):
    for degree, decay, samples in itertools.product((1, 3, 7, 15), (0, 0.001, 1), (2, 10, 20, 500)):
        fit = CurveFit(degree, decay, samples, noise)
        headline, text = curve.verdict(fit)
        train_loss, test_loss = fit.losses
        if "Overfitting" in headline:
            assert test_loss > train_loss, fit
        if "Underfitting" in headline:
            assert CurveFit(degree, decay, 500, 0).losses[1] > 0.003, fit
        for promised, value in re.findall(r"([\d.e+-]+) with a weight decay of ([\d.e-]*\d)", text):
            cured = CurveFit(degree, float(value), samples, noise).losses[1]
            assert float(promised) == pytest.approx(cured, rel=0.01) and cured < test_loss
