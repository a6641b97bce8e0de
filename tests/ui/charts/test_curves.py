"""The axes of the learning curves follow the data."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softmax_core import TrainConfig, train
from softmax_ui.charts.curves import learning_curves
from tests.support import random_data

pytestmark = pytest.mark.filterwarnings("ignore::softmax_core.training.run.TrainingWarning")


def frame(chart):
    axis = chart["layout"]["yaxis"]
    return 10 ** np.array(axis["range"]) if axis.get("type") == "log" else axis["range"]


@settings(max_examples=40, deadline=None)
@given(
    classes=st.sampled_from([0, 2, 3]),
    rates=st.tuples(*[st.sampled_from([1e-7, 0.01, 0.3, 30, 1e5])] * 2),
    epochs=st.sampled_from([1, 3, 30]),
    optimizer=st.sampled_from(["sgd", "sgd", "exact"]),
)
def test_every_curve_ends_in_view(classes, rates, epochs, optimizer):
    data = random_data(classes=classes)
    run, ghost = (
        train(data, TrainConfig(lr=lr, epochs=epochs, batch_size=20, optimizer=optimizer))
        for lr in rates
    )
    for metric in ("loss", "accuracy") if classes else ("loss",):
        chart = learning_curves(metric, run, [ghost], epochs)
        low, high = frame(chart)
        assert metric == "loss" or -0.02 < low < high < 1.02
        for trace in chart["data"]:
            assert low < trace["y"][-1] < high
            assert trace["x"][-1] <= chart["layout"]["xaxis"]["range"][1]


def test_a_long_ghost_does_not_squash_a_short_run():
    short, long = (train(random_data(), TrainConfig(epochs=epochs)) for epochs in (3, 200))
    assert learning_curves("loss", short, [long], 3)["layout"]["xaxis"]["range"] == [0, 12]


def test_the_untrained_point_is_left_out_unless_the_run_ends_worse(sample):
    good, bad = (train(sample, TrainConfig(lr=lr)) for lr in (0.1, 100))
    assert frame(learning_curves("accuracy", good, [], 10))[0] > 0.5
    assert frame(learning_curves("loss", good, [], 10))[1] < 1.5
    assert frame(learning_curves("loss", bad, [], 10))[0] < np.log(10)


@pytest.mark.parametrize(("share", "in_view"), [(0.1, True), (1e-25, False)])
def test_the_floor_is_framed_unless_it_is_rounding_error(share, in_view):
    run = train(random_data(classes=0), TrainConfig(lr=0.1, epochs=10))
    floor = share * run.scores["train_loss"]
    low, high = frame(learning_curves("loss", run, [], 10, floor))
    assert (low < floor) == in_view and low < run.scores["train_loss"] < high
