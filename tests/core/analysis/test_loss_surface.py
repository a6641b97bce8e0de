"""The regression page's loss surface, and its limit on the learning rate."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softmax_core import TrainConfig, load_dataset, train
from softmax_core.analysis.regression import along_feature, loss_surface
from softmax_core.engines.exact.least_squares import least_squares
from softmax_core.progress import finish
from softmax_core.training.plan import resolve

pytestmark = pytest.mark.filterwarnings("ignore::softmax_core.training.run.TrainingWarning")


@pytest.fixture(scope="module")
def data():
    return load_dataset("synthetic-regression")


@pytest.mark.parametrize("engine", ["fused", "torch"])
@pytest.mark.parametrize(("momentum", "decay"), [(0, 0), (0.9, 0), (0.5, 2)])
def test_descent_converges_just_below_the_limit_and_diverges_just_above(
    data, engine, momentum, decay
):
    settings = {"momentum": momentum, "weight_decay": decay, "batch_size": 1000, "engine": engine}
    surface = finish(loss_surface(data.train, np.arange(1000)))
    limit = surface.critical_lr(resolve(TrainConfig(**settings), data))
    below, above = (
        train(data, TrainConfig(lr=limit * f, epochs=400, **settings)) for f in (0.99, 1.01)
    )
    best = least_squares(data.train.inputs, data.train.targets, decay)
    np.testing.assert_allclose(below.snapshots[-1].parameters, best, atol=0.01)
    assert above.unstable and above.curve[-1]["train_loss"] > 1e5


@pytest.mark.parametrize("other", [{"optimizer": "adam"}, {"schedule": "cosine"}])
def test_the_limit_is_only_claimed_for_constant_rate_sgd(data, other):
    assert (
        finish(loss_surface(data.train, np.arange(9))).critical_lr(
            resolve(TrainConfig(**other), data)
        )
        is None
    )


@given(a=st.floats(-5, 5), b=st.floats(-5, 5))
def test_contours_and_residuals_are_the_real_loss(data, a, b):
    surface, x, y = (
        finish(loss_surface(data.train, np.arange(1000))),
        data.train.inputs,
        data.train.targets,
    )
    parameters = surface.minimum.copy()
    parameters[[1, 3]] = a, b
    residuals = y - x @ parameters[:-1] - b
    inner, outer = surface.contours(1, 3, np.array([[a, b]]), levels=2)
    losses = {}
    for name, contour in [("inner", inner), ("outer", outer)]:
        points = np.tile(surface.minimum, (len(contour), 1))
        points[:, [1, 3]] = contour
        losses[name] = np.mean((x @ points[:, :-1].T + points[:, -1] - y[:, None]) ** 2, axis=0)
    np.testing.assert_allclose(losses["outer"], np.mean(residuals**2))
    np.testing.assert_allclose(losses["inner"], losses["inner"][0])
    assert losses["inner"][0] < losses["outer"][0]
    np.testing.assert_allclose(
        np.subtract(*along_feature(x, y, parameters, 2)), residuals, atol=1e-9
    )
