from dataclasses import replace

import numpy as np
import pytest

from softmax_core import LabError, Split, TrainConfig, train
from softmax_core.progress import finish
from softmax_core.training.experiments import EXPERIMENTS, finding
from softmax_core.training.plan import choose_rows
from softmax_core.training.sweep import Sweep
from tests.support import few_images, random_data, same_run

BASE = TrainConfig(epochs=3, batch_size=20)
DATA = random_data(n=300, n_test=100)


@pytest.fixture
def completed():
    def complete(sweep):
        finish(sweep.work())
        assert sweep.finished_runs == sweep.total
        return sweep

    return complete


def test_each_cell_holds_the_runs_that_its_settings_give(completed):
    sweep = completed(Sweep(DATA, BASE, {"lr": [0.01, 0.3], "batch_size": [10, 50]}, seeds=2))
    assert [tuple(cell.values.values()) for cell in sweep.cells][:2] == [(0.01, 10), (0.01, 50)]
    for cell in sweep.cells:
        configs = [replace(BASE, **cell.values, validation_fraction=0.2, seed=s) for s in (0, 1)]
        alone = [train(DATA, config) for config in configs]
        assert same_run(cell.runs[0], alone[0]) and same_run(cell.runs[1], alone[1])
        assert cell.accuracy == np.mean([run.scores["validation_accuracy"] for run in alone])


def test_validation_samples_are_never_trained_on_and_are_the_same_for_every_run():
    config = TrainConfig(validation_fraction=0.2)
    held = choose_rows(config, DATA.train.targets)[1]
    for other in (config, replace(config, seed=9, train_fraction=0.3, order="sorted")):
        rows, validation = choose_rows(other, DATA.train.targets)
        assert len(held) == 60 and np.array_equal(validation, held) and not set(rows) & set(held)


def test_the_winner_does_not_depend_on_the_test_set(completed):
    rigged = replace(DATA, test=Split(DATA.test.inputs, (DATA.test.targets + 1) % 3))
    sweeps = [completed(Sweep(data, BASE, {"lr": [1e-9, 0.3]})) for data in (DATA, rigged)]
    untrained, trained = (cell.scores("test_accuracy") for cell in sweeps[1].cells)
    assert untrained > trained
    assert [sweep.winner.values for sweep in sweeps] == [{"lr": 0.3}] * 2


def test_troubled_cells_are_marked_and_cannot_win(completed):
    sweep = completed(Sweep(DATA, BASE, {"lr": [1e-9, 1e6], "weight_decay": [0, 100]}))
    assert [cell.trouble for cell in sweep.cells] == ["", "", "unstable", "diverged"]
    assert sweep.cells[2].accuracy > sweep.winner.accuracy and sweep.winner.values["lr"] == 1e-9


def test_with_no_sound_cell_there_is_no_winner(completed):
    sweep = completed(Sweep(DATA, BASE, {"lr": [1e6]}))
    assert sweep.winner is None and "nothing to compare" in finding(EXPERIMENTS[0], sweep)


def test_cancelling_keeps_the_cells_that_were_done():
    sweep = Sweep(DATA, BASE, {"epochs": [1] + [10_000] * 100})
    work = sweep.work()
    next(_ for _ in work if sweep.cells[0].done)
    work.close()
    assert sweep.winner.done and sweep.finished_runs < sweep.total


@pytest.mark.parametrize(
    ("data", "base", "axes", "cause"),
    [
        (random_data(classes=0), BASE, {"lr": [0.1]}, "needs classes"),
        (DATA, TrainConfig(optimizer="exact"), {"lr": [0.1]}, "only a weight decay"),
        (DATA, BASE, {"lr": []}, "has 0"),
        (DATA, BASE, {"seed": range(121)}, "has 121"),
        (DATA, BASE, {"lr": [-1]}, "Learning rate"),
    ],
)
def test_an_impossible_sweep_is_refused_at_once(data, base, axes, cause):
    with pytest.raises(LabError, match=cause):
        Sweep(data, base, axes)


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda experiment: experiment.setting)
def test_a_finding_is_computed_from_its_sweep(experiment, completed, sample):
    findings = set()
    for data in (few_images(sample, 500), random_data(n=6, classes=2)):
        sweep = completed(experiment.sweep(data))
        findings.add(text := finding(experiment, sweep))
        shown = sweep.winner if "{best_accuracy}" in experiment.finding else sweep.cells[-1]
        assert f"{shown.accuracy:.1%}" in text and "nan" not in text
    assert len(findings) == 2
