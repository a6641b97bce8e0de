"""The numbers on the page "How softmax works"."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from sklearn.svm import SVC

from softmax_core import train
from softmax_core.analysis.regions import decision_regions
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


@given(seed=st.integers(0, 999), classes=st.integers(2, 5))
def test_regions_tile_the_square_and_each_holds_its_own_class(seed, classes):
    random = np.random.default_rng(seed)
    weight, bias = random.normal(size=(classes, 2)), random.normal(size=classes)
    regions = {k: r for k, r in enumerate(decision_regions(weight, bias, 3)) if len(r)}
    assert sum(ConvexHull(corners).volume for corners in regions.values()) == pytest.approx(36)
    assert all((weight @ r.mean(axis=0) + bias).argmax() == k for k, r in regions.items())


@pytest.mark.parametrize("shape", ["ring", "crossed"])
def test_some_points_need_more_than_a_straight_line(shape):
    data = points(shape)
    curved = SVC().fit(data.train.inputs, data.train.targets)
    assert curved.score(data.test.inputs, data.test.targets) > 0.97
    assert train(data).test["accuracy"] < 0.78 < 0.97 < train(points("clusters")).test["accuracy"]
