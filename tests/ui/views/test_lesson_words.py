"""What the lesson and the Inspect page say is true of the numbers beside it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from softmax_core import TrainConfig, train
from softmax_core.analysis.worked_example import Example, float32_softmax
from softmax_ui.views.inspect_model.scores import advice
from softmax_ui.views.softmax.animals import START, verdict
from softmax_ui.views.softmax.overflow import fault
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
