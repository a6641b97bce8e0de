import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error

from softmax_core import LabError, Split, TrainConfig, load_dataset, train
from softmax_core.progress import finish
from softmax_core.storage.runs import RunStore
from softmax_core.training.experiments import EXPERIMENTS
from softmax_core.training.plan import choose_rows
from softmax_core.training.sweep import Sweep
from tests.support import random_data, same_run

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
        assert cell.score == np.mean([run.scores["validation_accuracy"] for run in alone])


def test_validation_samples_are_never_trained_on_and_are_the_same_for_every_run():
    config = TrainConfig(validation_fraction=0.2)
    held = choose_rows(config, DATA.train.targets)[1]
    for other in (config, replace(config, seed=9, train_fraction=0.3, order="sorted")):
        rows, validation = choose_rows(other, DATA.train.targets)
        assert len(held) == 60 and np.array_equal(validation, held) and not set(rows) & set(held)


def test_the_winner_does_not_depend_on_the_test_set(completed):
    rigged = replace(DATA, test=Split(DATA.test.inputs, (DATA.test.targets + 1) % 3))
    sweeps = [completed(Sweep(data, BASE, {"lr": [1e-9, 0.3]})) for data in (DATA, rigged)]
    untrained, trained = (cell.column("test_accuracy") for cell in sweeps[1].cells)
    assert untrained > trained
    assert [sweep.winner.values for sweep in sweeps] == [{"lr": 0.3}] * 2


def test_troubled_cells_are_marked_and_cannot_win(completed):
    sweep = completed(Sweep(DATA, BASE, {"lr": [1e-9, 1e6], "weight_decay": [0, 100]}))
    assert [cell.trouble for cell in sweep.cells] == ["", "", "unstable", "diverged"]
    assert sweep.cells[2].score > sweep.winner.score and sweep.winner.values["lr"] == 1e-9


def test_with_no_sound_cell_there_is_no_winner(completed):
    sweep = completed(Sweep(DATA, BASE, {"lr": [1e5, 1e6]}))
    assert sweep.winner is None and "nothing to compare" in EXPERIMENTS[0].finding(sweep)


def test_cancelling_keeps_the_cells_that_were_done():
    sweep = Sweep(DATA, BASE, {"epochs": [1] + [10_000] * 100})
    work = sweep.work()
    next(_ for _ in work if sweep.cells[0].done)
    work.close()
    assert sweep.winner.done and sweep.finished_runs < sweep.total


@pytest.mark.parametrize(
    ("data", "base", "axes", "cause"),
    [
        (random_data(n=1), BASE, {"lr": [0.1]}, "two training samples"),
        (DATA, TrainConfig(optimizer="exact"), {"lr": [0.1]}, "no learning rate to sweep"),
        (DATA, BASE, {"lr": []}, "has 0"),
        (DATA, BASE, {"seed": range(121)}, "has 121"),
        (DATA, BASE, {"lr": [-1]}, "Learning rate"),
    ],
)
def test_an_impossible_sweep_is_refused_at_once(data, base, axes, cause):
    with pytest.raises(LabError, match=cause):
        Sweep(data, base, axes)


def test_values_that_training_would_replace_are_shown_as_used_and_run_once():
    sweep = Sweep(DATA, BASE, {"batch_size": [16, 256, 1024]}, seeds=2)
    assert sweep.axes == {"batch_size": [16, 240]} and sweep.total == 4
    assert sweep.notes == ["Batch size 256, 1024 became 240: that is all of the training samples."]
    exact = Sweep(DATA, TrainConfig(optimizer="exact"), {"weight_decay": [0.0, 0.0001, 0.01]})
    assert [train(DATA, cell.configs[0]).config.weight_decay for cell in exact.cells] == [
        1e-4,
        0.01,
    ]
    assert exact.axes == {"weight_decay": [1e-4, 0.01]} and "0 became 0.0001" in exact.notes[0]


def test_a_sweep_does_not_inherit_the_changes_of_a_steered_run(completed):
    sweep = completed(Sweep(DATA, replace(BASE, earlier="20:0.5:3"), {"lr": [0.01]}))
    assert same_run(
        sweep.winner.runs[0], train(DATA, replace(BASE, lr=0.01, validation_fraction=0.2))
    )


def test_a_winner_can_be_kept_and_opened_again(completed, fruit_csv, tmp_path):
    data = load_dataset(fruit_csv, target="kind")
    winner = completed(Sweep(data, BASE, {"lr": [0.3]})).winner
    RunStore(tmp_path).save(winner.runs[0])
    opened = RunStore(tmp_path).load(winner.results[0].id)
    assert opened.curve == train(data, winner.configs[0]).curve


def test_a_regression_sweep_is_won_by_the_lowest_validation_error(completed):
    data, decays = random_data(n=50, features=35, classes=0), [0.0, 0.03, 10.0]
    sweep = completed(
        Sweep(data, TrainConfig(choose_penalty=True, optimizer="exact"), {"weight_decay": decays})
    )
    rows, held = choose_rows(sweep.shared, data.train.targets)
    x, y = data.train.inputs, data.train.targets
    fits = (Ridge(len(rows) * decay / 2).fit(x[rows], y[rows]) for decay in decays)
    errors = [root_mean_squared_error(y[held], fit.predict(x[held])) for fit in fits]
    assert [cell.score for cell in sweep.cells] == pytest.approx(errors)
    assert sweep.winner is sweep.cells[np.argmin(errors)]
    assert "epochs" not in sweep.settings_on_all_data(sweep.winner)


def test_a_cell_goes_to_train_with_nothing_held_back(completed):
    base = replace(BASE, train_fraction=0.5, validation_fraction=0.1)
    sweep = completed(Sweep(DATA, base, {"batch_size": [10, 4096]}))
    runs = [train(DATA, TrainConfig(**sweep.settings_on_all_data(c))) for c in sweep.cells]
    assert [(run.n_train, run.config.batch_size) for run in runs] == [(300, 10), (300, 300)]


# Each explanation, and the cells (by place) of which the first must then beat the second.
CLAIMS = {
    "overshoot": lambda cells: (cells[:-1], cells[-1]),
    "not too high": lambda cells: (cells[-1:], cells[0]),
    "decay helps": lambda cells: (cells[1:], cells[0]),
    "Every decay did worse": lambda cells: (cells[:1], cells[-1]),
    "The fewest that came": lambda cells: (cells[-1:], cells[0]),
    "more data did not help": lambda cells: (cells[:1], cells[-1]),
    "ends on the same class": lambda cells: (cells[:1], cells[-1]),
    "sure and wrong": lambda cells: (cells[1:2], cells[-1]),
    "largest did no harm": lambda cells: (cells[-1:], cells[1]),
    "sorting did no harm": lambda cells: (cells[-1:], cells[0]),
}


def validation_accuracies(sweep, cell):
    """From the weights, by NumPy."""
    split = sweep.dataset.train
    rows = choose_rows(cell.configs[0], split.targets)[1]
    logits = (split.inputs[rows] @ run.weight.T + run.bias for run in cell.results.values())
    return np.array([np.mean(each.argmax(1) == split.targets[rows]) for each in logits])


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda experiment: experiment.setting)
def test_a_finding_is_true_of_its_runs_on_any_small_data_set(experiment, completed):
    texts = []
    for seed, n in enumerate([2, 3, 6, 12, 20, 30, 45, 60, 90, 140, 178, 250, 400, 700] * 2):
        data = random_data(n=n, features=1 + seed % 7, classes=2 + seed % 3, seed=seed)
        sweep = completed(experiment.sweep(data))
        texts.append(text := experiment.finding(sweep))
        scores = {cell: validation_accuracies(sweep, cell) for cell in sweep.cells}
        means = {f"{each.mean():.1%}" for each in scores.values()}
        quoted = re.findall(r"(?<![–\d.])(?<!all )\d+\.\d%", text)
        assert set(quoted) <= means and not re.search(r"\bnan\b", text), text
        if len(means) == 1:
            assert "no difference" in text or "nothing to compare" in text
        if "no difference" not in text and len(quoted) > 1:
            assert quoted[0] != quoted[1], text
        for size in re.findall(r"batches of (\d+)", text):
            assert int(size) in {cell.results[0].config.batch_size for cell in sweep.cells}
        for claim, pick in CLAIMS.items():
            if claim in text:
                winners, loser = pick(sweep.cells)
                assert any(scores[w].min() > scores[loser].max() for w in winners), text
        if "took fewer steps" in text or "noisier" in text:
            best, worst = map(int, re.findall(r"batches of (\d+)", text)[:2])
            assert (best < worst) == ("fewer steps" in text) and "every seed agreed" in text
    assert any("no difference" in text for text in texts)
    assert any("could be luck" in text or "can be luck" in text for text in texts)


def rigged(experiment, *accuracies):
    """A finished sweep in which each cell's seeds got these validation accuracies."""
    sweep = experiment.sweep(random_data(n=6000))
    run = train(DATA, BASE)
    for cell, seeds in zip(sweep.cells, accuracies, strict=True):
        for n, accuracy in enumerate(np.broadcast_to(seeds, sweep.seeds)):
            scores = {"validation_accuracy": accuracy, "validation_loss": 1}
            cell.results[n] = replace(run, scores=scores)
    return sweep


@pytest.mark.parametrize(
    ("setting", "accuracies", "said"),
    [
        ("lr", (0.5, 0.5, 0.5, 0.5, 0.6, 0.9), "highest rate was not too high"),
        ("lr", (0.5, 0.9, 0.5, 0.5, 0.5, 0.6), "90.0% with a rate of 0.01 and 60.0% with a"),
        ("batch_size", (0.6, 0.7, 0.7, 0.7, 0.9), "smaller batches take more steps"),
        ("batch_size", ([0.6, 0.9, 0.9], 0.7, 0.7, 0.7, 0.7), "seeds overlap (60.0–90.0% against"),
        ("batch_size", (0.7025, 0.7, 0.7, 0.7, 0.7), "only 3 of the 1,200 validation samples"),
        ("weight_decay", (0.9, 0.8, 0.7, 0.6, 0.5), "Every decay did worse"),
        ("weight_decay", (0.7, 0.8, 0.9, 0.6, 0.5), "So decay helps here"),
        ("train_fraction", (0.9, 0.8, 0.7, 0.6, 0.5, 0.4), "more data did not help"),
        ("init_std", (0.8, 0.8, 0.8, 0.7, 0.6, 0.5), "no difference. Zero is safe here"),
        ("init_std", (0.8, 0.8, 0.8, 0.7, 0.6, 0.5), "start out sure and wrong"),
        ("init_std", (0.5, 0.8, 0.8, 0.8, 0.8, 0.9), "agreed. Mean accuracy was 80.0%"),
        ("init_std", (0.5, 0.8, 0.8, 0.8, 0.8, 0.9), "largest did no harm"),
        ("order", (0.6, 0.7, 0.9), "sorting did no harm"),
        ("order", (0.9, 0.7, 0.6), "ends on the same class"),
    ],
)
def test_an_answer_follows_the_result_whichever_way_it_goes(setting, accuracies, said):
    (experiment,) = (each for each in EXPERIMENTS if each.setting == setting)
    assert said in experiment.finding(rigged(experiment, *accuracies))
