"""What the regression page says about a run is true of that run."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from softmax_core import TrainConfig, load_dataset, train
from softmax_core.analysis.regression import loss_surface
from softmax_core.data.builtin.synthetic import Truth, synthetic_regression
from softmax_core.formatting import digits
from softmax_core.progress import finish
from softmax_core.settings import REGRESSION_PRESETS
from softmax_ui.views.regression.figures import Reference, explanation, footnote
from softmax_ui.widgets import coefficients
from tests.support import random_data

pytestmark = pytest.mark.filterwarnings("ignore::softmax_core.training.run.TrainingWarning")


def reference(**edits):
    data = synthetic_regression(truth := Truth(**edits))
    return Reference(
        data, finish(loss_surface(data.train, np.arange(truth.samples))), truth.parameters
    )


def said(ref, **settings):
    return explanation(train(ref.dataset, TrainConfig(**settings)), ref)


@pytest.mark.parametrize("noise", [0, 0.1, 1])
@pytest.mark.parametrize("settings", [{}, {"optimizer": "exact"}])
def test_a_good_fit_needs_no_explanation(noise, settings):
    assert said(reference(noise=noise), **settings) == ""


@pytest.mark.parametrize(
    ("settings", "cause", "remedy"),
    [
        (REGRESSION_PRESETS["tutorial"], "not had enough steps", {"epochs": 200}),
        ({"batch_size": 1000}, "not had enough steps", {"epochs": 2000}),
        ({"lr": 0.3, "batch_size": 1}, "or a larger batch", {"batch_size": 50}),
        ({"weight_decay": 0.1, "schedule": "cosine"}, "Weight decay", {"weight_decay": 0}),
    ],
)
def test_a_run_that_ends_short_is_given_advice_that_works(settings, cause, remedy):
    assert cause in said(reference(), **settings)
    assert said(reference(), **settings | remedy) == ""


def test_a_small_batch_is_blamed_only_when_there_is_one():
    assert "A batch of 1 can curve" in said(reference(), lr=0.52, batch_size=1)
    swinging = {"lr": 1.0, "momentum": 0.99, "batch_size": 1000}
    assert "batch of" not in said(reference(), epochs=3, **swinging)
    assert said(reference(), epochs=3000, **swinging) == ""


def test_noise_is_blamed_only_when_there_is_some():
    assert "it is the truth" in footnote(reference(noise=0))
    assert "fewer samples than parameters" in footnote(reference(noise=0, samples=3))
    ref = reference(noise=2)
    fit = LinearRegression().fit(ref.dataset.train.inputs, ref.dataset.train.targets)
    miss = np.abs(np.append(fit.coef_, fit.intercept_) - ref.truth).max()
    assert f"by up to {miss:.2g}, because the samples are noisy" in footnote(ref)


def test_a_run_alone_gives_its_coefficients_and_says_when_they_are_cut(fruit_csv):
    run = train(load_dataset(fruit_csv), TrainConfig(optimizer="exact"))
    assert "<th>grams</th><td>0.02</td>" in coefficients.of_run(run)
    assert "strongest" not in coefficients.of_run(run)
    wide = train(random_data(features=45, classes=0))
    assert "the 40 strongest of 45 weights" in coefficients.of_run(wide)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1167810.4, "1,167,810"),
        (-25000.0, "-25,000"),
        (2019.0, "2019"),
        (999999.7, "1,000,000"),
        (100.0, "100"),
        (0.000042, "0.000042"),
        (1 / 3, "0.333333"),
        (-0.0, "0"),
        (3e-12, "3e-12"),
        (float("nan"), "nan"),
    ],
)
def test_numbers_read_as_people_write_them(value, text):
    assert digits(value) == text
