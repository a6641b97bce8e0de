"""What the Compare page says about a sweep's winner, and about two runs."""

import numpy as np
import pytest

from softmax_core import TrainConfig, load_dataset, train
from softmax_core.analysis.significance import paired_test
from softmax_core.progress import finish
from softmax_core.training.sweep import Sweep
from softmax_ui.views.compare.overlay import _settings, sentence
from softmax_ui.views.compare.sweep_results import shade, summary
from tests.support import random_data


def test_a_winner_over_seeds_labels_its_mean_and_scores_the_run_that_is_kept():
    data, config = random_data(n=300, n_test=200), {"epochs": 1, "batch_size": 2, "lr": 0.3}
    sweep = Sweep(data, TrainConfig(**config), {"lr": [1e-9, 0.3]}, seeds=3)
    finish(sweep.work())
    runs = [train(data, TrainConfig(**config, validation_fraction=0.2, seed=s)) for s in range(3)]
    mean = np.mean([run.scores["validation_accuracy"] for run in runs])
    text = summary(sweep, sweep.winner)
    assert len({run.test["accuracy"] for run in runs}) > 1
    assert f"with {mean:.1%} on the validation split (the mean of 3 seeds" in text
    assert "that of seed 0" in text and f"that run scores {runs[0].test['accuracy']:.1%}" in text


def test_a_tied_winner_says_so():
    sweep = Sweep(random_data(), TrainConfig(), {"lr": [1e-9, 2e-9]})
    finish(sweep.work())
    assert "ties with 1 other" in summary(sweep, sweep.winner)


@pytest.mark.parametrize("classes", [3, 0])
def test_near_ties_are_shaded_alike_and_a_poor_cell_is_not(sample, classes):
    data = sample if classes else load_dataset("synthetic-regression")
    sweep = Sweep(data, TrainConfig(epochs=3), {"lr": [1e-6, 0.03, 0.0301, 0.0303]})
    finish(sweep.work())
    poor, *close = (shade(sweep, cell) for cell in sweep.cells)
    assert len({cell.score for cell in sweep.cells}) > 2
    assert poor < 0.05 and min(close) > 0.95 and max(close) == 1


def test_runs_that_score_the_same_have_no_difference_to_explain():
    right = np.array([True, False, True])
    assert "No difference" in sentence(paired_test(right, right))
    assert "They tie" in sentence(paired_test(right, right[[1, 0, 2]]))


def test_a_steered_runs_settings_are_in_words():
    config = TrainConfig(lr=0.3, epochs=4, batch_size=20, earlier="2:0.02:3")
    shown = _settings(train(random_data(n=60), config))
    assert shown["Learning rate"] == "0.02 then 0.3 after step 2" and shown["Steps"] == "12"
    assert shown["Epochs"] == "4 epochs (at first 3)" and "Earlier settings" not in shown
