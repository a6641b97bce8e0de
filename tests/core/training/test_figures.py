"""A run's figures, its warning and its description are true of that run."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, log_loss, r2_score, root_mean_squared_error

from softmax_core import Dataset, Split, TrainConfig, load_dataset, load_model, save_model, train
from softmax_core.data.builtin.points import SHAPES, points
from softmax_core.engines import samples
from softmax_core.from_scratch import softmax
from softmax_core.progress import finish
from softmax_core.training.describe import describe
from softmax_core.training.plan import resolve
from softmax_core.training.result import with_curves
from softmax_core.training.run import TrainingWarning
from softmax_core.training.trainer import Trainer, training
from tests.support import STORED, random_data


def stopped(data, config, step=10**9, points=0, slices=10**9):
    trainer = Trainer(data, config, points)
    while trainer.status == "running" and trainer.steps < step:
        trainer.advance(min(slices, step - trainer.steps))
    trainer.stop()
    return trainer.result()


@pytest.mark.parametrize("step", [0, 5, 8, 100])
@pytest.mark.parametrize("optimizer", ["sgd", "exact"])
@pytest.mark.parametrize("classes", [0, 3])
def test_train_scores_are_the_final_model_on_every_row(monkeypatch, classes, optimizer, step):
    monkeypatch.setattr(samples, "CHUNK", 1000)
    data = random_data(n=2500, classes=classes)
    run = stopped(data, TrainConfig(batch_size=320, optimizer=optimizer), step)
    outputs, y = data.train.inputs @ run.weight.T + run.bias, data.train.targets
    if classes:
        theirs = {"loss": log_loss(y, softmax(outputs))}
        theirs["accuracy"] = accuracy_score(y, outputs.argmax(axis=1))
        assert run.scores["train_accuracy"] == run.train["accuracy"]
    else:
        theirs = {"rmse": root_mean_squared_error(y, outputs), "r2": r2_score(y, outputs)}
    assert run.train == pytest.approx(theirs, abs=1e-5)


def test_a_paused_run_is_scored_on_request_and_an_old_file_never_was():
    trainer = Trainer(data := random_data(), config := TrainConfig(batch_size=7))
    trainer.advance(4)
    assert trainer.result().train is None
    assert trainer.result(scored=True).train == stopped(data, config, 4).train
    assert load_model(STORED / "images.safetensors").train is None


@settings(max_examples=80)
@given(
    classes=st.sampled_from([0, 3]),
    lr=st.sampled_from([0.1, 1.0, 3.0, 30.0, 1e5]),
    decay=st.sampled_from([0.0, 1.0]),
    step=st.integers(0, 150),
    points=st.integers(1, 200),
    slices=st.integers(1, 9),
)
def test_no_figure_depends_on_slices_or_points(classes, lr, decay, step, points, slices):
    data, config = (
        random_data(classes=classes),
        TrainConfig(lr=lr, weight_decay=decay, batch_size=5),
    )
    one, other = stopped(data, config, step), stopped(data, config, step, points, slices)
    for name in ("id", "status", "scores", "train", "test", "unstable", "warning", "default_name"):
        assert getattr(one, name) == getattr(other, name), name
    assert one.history_to_end.equals(other.history_to_end)
    assert list(one.history_to_end.epoch[-1:]) == ([one.steps / 12] if one.steps else [])


@pytest.mark.parametrize("given", [{}, {"lr": 3, "weight_decay": 1}, {"optimizer": "exact"}])
def test_deferred_scores_complete_the_same_run(given):
    data = random_data()
    config = TrainConfig(epochs=20, batch_size=5, validation_fraction=0.2, **given)
    whole, quick = (finish(training(data, config, curves=each)) for each in (True, False))
    assert ("test_loss" in quick.epochs[0]) == config.is_exact
    assert (quick.id, quick.scores, quick.warning) == (whole.id, whole.scores, whole.warning)
    completed = with_curves(quick, data)
    assert (completed.epochs, completed.curve) == (whole.epochs, whole.curve)


def test_the_unfinished_epochs_row_has_its_running_means():
    data = random_data()
    run = stopped(data, TrainConfig(lr=1e-9, batch_size=10, order="fixed"), 8, points=60)
    p = softmax(data.train.inputs[:20] @ run.weight.T + run.bias)
    last = run.history_to_end.iloc[-1]
    assert last.train_loss == pytest.approx(log_loss(data.train.targets[:20], p), rel=1e-6)
    assert (len(run.history), last.epoch, last.test_loss) == (1, 8 / 6, run.test["loss"])


@pytest.mark.parametrize("shape", SHAPES)
def test_the_lessons_points_are_never_called_unstable_at_their_defaults(shape):
    assert not any(train(points(shape), TrainConfig(seed=seed)).warning for seed in range(20))


def test_a_sorted_run_is_told_to_shuffle(sample):
    run = train(sample, TrainConfig(order="sorted", batch_size=32, epochs=2))
    assert run.train["loss"] > 2.4 and not run.unstable
    assert "shuffled order" in run.warning and "learning rate" not in run.warning


def test_a_good_run_that_is_stopped_as_it_overshoots_is_not_unstable(sample):
    early = stopped(sample, config := TrainConfig(lr=0.5), 3)
    assert early.train["loss"] > 3 and not early.unstable and "stopped at step 3" in early.warning
    assert not train(sample, config).warning


@settings(max_examples=60)
@given(
    classes=st.sampled_from([0, 2, 5]),
    scale=st.sampled_from([0.1, 1, 30]),
    config=st.builds(
        TrainConfig,
        lr=st.sampled_from([30.0, 1e3, 1e6]),
        batch_size=st.sampled_from([1, 8, 60]),
        momentum=st.sampled_from([0.0, 0.9]),
        weight_decay=st.sampled_from([0.0, 10.0]),
        optimizer=st.sampled_from(["sgd", "adam"]),
    ),
)
def test_the_advised_rate_cures_an_unstable_run(classes, scale, config):
    data = random_data(classes=classes)
    data = replace(data, train=Split(data.train.inputs * scale, data.train.targets))
    with warnings.catch_warnings(record=True, action="always") as raised:
        run = train(data, config)
    assert [(w.category, str(w.message)) for w in raised] == run.unstable * [
        (TrainingWarning, run.warning)
    ]
    if run.unstable:
        advised = float(run.warning.split()[-1].rstrip("."))
        assert advised < config.lr and not train(data, replace(config, lr=advised)).unstable


@pytest.mark.parametrize("classes", [0, 2])
def test_a_default_run_on_own_data_says_if_it_has_not_converged(tmp_path, classes):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 400))
    y = (b + noise > 0).astype(int) if classes else b + noise
    defaults = {"optimizer": "sgd", "lr": 0.1, "epochs": 50, "batch_size": 32, "schedule": "cosine"}

    def own(x):
        return Dataset("own", Split(x, y), Split(x, y), tuple("ab"[:classes]), defaults=defaults)

    assert not train(own(np.column_stack([a, b]))).warning
    narrow_valley = own(np.column_stack([a, a + b / 100]))
    run, best = train(narrow_valley), train(narrow_valley, TrainConfig(optimizer="exact"))
    assert "not converged" in run.warning and not run.unstable and not best.warning
    assert run.diagnosis.loss == pytest.approx(run.scores["train_loss"], rel=0.01)
    assert run.diagnosis.lower_loss < 0.9 * run.scores["train_loss"]
    assert not train(narrow_valley, TrainConfig(lr=0.01)).warning
    save_model(run, tmp_path / "m")
    assert load_model(tmp_path / "m").warning == run.warning


@pytest.mark.parametrize(
    ("given", "optimizer"),
    [
        ({}, "exact"),
        ({"weight_decay": 0.1, "seed": 3, "train_fraction": 0.5}, "exact"),
        ({"lr": 0.1}, "sgd"),
        ({"epochs": 10}, "sgd"),
        ({"batch_size": 8}, "sgd"),
        ({"engine": "fused"}, "sgd"),
        ({"lr": 0.1, "optimizer": "exact"}, "exact"),
    ],
)
def test_a_data_set_chooses_the_optimizer_unless_sgd_is_implied(given, optimizer):
    data = replace(random_data(classes=0), defaults={"optimizer": "exact"})
    config = resolve(TrainConfig(**given), data)
    assert config.optimizer == optimizer and resolve(config, data) == config


MAIN = "learning rate 0.1, 10 epochs, batch size 256"


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({}, MAIN),
        ({"order": "sorted", "seed": 1234567}, f"{MAIN}, sorted order, seed 1234567"),
        ({"optimizer": "adam", "momentum": 0.9}, f"Adam, {MAIN}"),
        ({"engine": "torch", "momentum": 0.9}, f"{MAIN}, momentum 0.9, torch engine"),
        ({"optimizer": "exact", "lr": 3, "seed": 1}, "exact solution, weight decay 0.0001"),
        (
            {"earlier": "40:0.3:5"},
            "learning rate 0.3 then 0.1 after step 40, 10 epochs (at first 5), batch size 256",
        ),
    ],
)
def test_a_description_names_what_differs_and_has_an_effect(sample, given, words):
    assert describe(resolve(TrainConfig(**given), sample)) == words


def test_a_runs_name_has_its_target_and_its_end(fruit_csv):
    data = load_dataset(fruit_csv, target="kind")
    name = stopped(data, TrainConfig(batch_size=1000, order="sorted"), 3).default_name
    assert name.startswith("predicting kind, ") and name.endswith(", stopped at epoch 3")
    assert "sorted" not in name


def test_a_notebook_shows_a_run_in_a_few_lines(sample):
    run = train(sample, TrainConfig(epochs=1))
    assert len(repr(run)) < 400 and f"test: accuracy {run.test['accuracy']:.1%}" in repr(run)
