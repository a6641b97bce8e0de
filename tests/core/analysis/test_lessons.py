"""The numbers on the two lesson pages."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVC

from softmax_core import TrainConfig, train
from softmax_core.analysis.polynomials import CurveFit
from softmax_core.analysis.worked_example import Example, float32_softmax
from softmax_core.data.builtin.points import points


@given(seed=st.integers(0, 999), true=st.integers(0, 2), temperature=st.floats(0.2, 10))
def test_the_worked_example_is_what_autograd_finds(seed, true, temperature):
    random = np.random.default_rng(seed)
    example = Example(
        random.random(4), random.normal(size=(3, 4)), random.normal(size=3), true, temperature
    )
    weight, bias = (torch.tensor(a, requires_grad=True) for a in (example.weight, example.bias))
    logits = (weight @ torch.tensor(example.x) + bias) / temperature
    squared = (logits.softmax(0) - torch.eye(3)[true]).square().sum()
    (squared_gradient,) = torch.autograd.grad(squared, bias, retain_graph=True)
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor(true))
    loss.backward()
    torch.optim.SGD([weight, bias], lr=0.5).step()

    assert (example.cross_entropy, example.squared_error) == pytest.approx(
        (loss.item(), squared.item())
    )
    np.testing.assert_allclose(example.squared_error_gradient, squared_gradient, atol=1e-12)
    np.testing.assert_allclose(example.stepped(0.5).weight, weight.detach())
    np.testing.assert_allclose(example.stepped(0.5).bias, bias.detach())


@pytest.mark.parametrize(("shift", "breaks"), [(-120, True), (0, False), (80, False), (90, True)])
def test_naive_softmax_really_breaks_and_the_stable_one_does_not(shift, breaks):
    logits = np.array([2.0, 1.0, -1.0])
    assert np.isnan(float32_softmax(logits + shift, stable=False)[2]).any() == breaks
    stable = float32_softmax(logits + shift, stable=True)[2]
    np.testing.assert_allclose(stable, torch.tensor(logits).softmax(0), rtol=1e-6)


@pytest.mark.parametrize("shape", ["ring", "crossed"])
def test_some_points_need_more_than_a_straight_line(shape):
    data = points(shape)
    curved = SVC().fit(data.train.inputs, data.train.targets)
    assert curved.score(data.test.inputs, data.test.targets) > 0.97
    assert train(data).test["accuracy"] < 0.78 < 0.97 < train(points("clusters")).test["accuracy"]


@pytest.mark.parametrize("shape", ["ring", "crossed"])
def test_with_squares_the_same_layer_separates_them(shape):
    plain, squared = points(shape), points(shape, squares=True)
    expected = PolynomialFeatures(2, include_bias=False).fit_transform(plain.test.inputs)
    np.testing.assert_allclose(squared.test.inputs, expected[:, [0, 1, 2, 4, 3]])
    assert all(train(squared, TrainConfig(seed=s)).test["accuracy"] > 0.95 for s in range(5))


@pytest.mark.parametrize(("degree", "decay"), [(1, 0), (5, 0), (9, 0), (15, 0.001)])
def test_a_curve_fit_is_scikit_learns(degree, decay):
    fit = CurveFit(degree, decay, samples=20, noise=0.3)
    ridge = Ridge(20 * decay / 2, solver="svd")
    model = make_pipeline(PolynomialFeatures(degree, include_bias=False), ridge)
    model.fit(fit.splits[0].inputs, fit.splits[0].targets)
    expected = [np.mean((model.predict(s.inputs) - s.targets) ** 2) for s in fit.splits]
    assert fit.losses == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("degree", "decay", "samples", "verdict"),
    [
        (1, 0, 20, "degree too low"),
        (2, 0, 500, "degree too low"),
        (3, 0, 20, "good"),
        (15, 0, 20, "overfitted"),
        (15, 0.0001, 20, "good"),
        (15, 0, 500, "good"),
        (15, 1, 20, "decay too strong"),
    ],
)
def test_the_curve_underfits_overfits_and_is_cured(degree, decay, samples, verdict):
    assert CurveFit(degree, decay, samples, noise=0.3).verdict == verdict
