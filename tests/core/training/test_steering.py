"""Changing a run on the way, and forking one."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softmax_core import LabError, TrainConfig, from_scratch, load_model, save_model, train
from softmax_core.settings import SETTINGS
from softmax_core.training import trainer as trainer_module
from softmax_core.training.plan import effective_settings, resolve
from softmax_core.training.steering import changes, steered
from softmax_core.training.trainer import Trainer
from tests.support import random_data, same_run

DATA = random_data()
BASE = resolve(TrainConfig(lr=0.1, epochs=3, batch_size=10), DATA)


def until(trainer, step=10**9):
    while trainer.status == "running" and trainer.steps < step:
        trainer.advance(step - trainer.steps)
    return trainer


@settings(max_examples=60)
@given(
    classes=st.sampled_from([0, 3]),
    kind=st.sampled_from([("sgd", "auto"), ("sgd", "torch"), ("adam", "auto"), ("adam", "torch")]),
    schedule=st.sampled_from(["constant", "cosine"]),
    points=st.integers(0, 30),
    moves=st.lists(
        st.tuples(st.integers(0, 20), st.sampled_from([0.01, 0.05]), st.integers(1, 3)), max_size=3
    ),
)
def test_a_steered_fork_is_the_run_that_its_settings_name(classes, kind, schedule, points, moves):
    data, (optimizer, engine) = random_data(classes=classes), kind
    config = replace(BASE, optimizer=optimizer, engine=engine, schedule=schedule, momentum=0.5)
    trainer = original = Trainer(data, config, points)
    for steps, lr, more in moves:
        at = until(trainer, trainer.steps + steps).steps
        trainer = trainer.fork(steered(trainer.config, at, lr=lr, epochs=at // 6 + more))
    ours = until(trainer).result()
    fresh = until(Trainer(data, ours.config, points)).result()
    assert same_run(ours, fresh) and (ours.id, ours.curve) == (fresh.id, fresh.curve)
    assert [each.epoch for each in ours.snapshots] == [each.epoch for each in fresh.snapshots]
    assert ours.status == "finished" and ours.train == fresh.train
    assert same_run(until(original).result(), train(data, config))


def test_each_phase_has_its_own_rate_and_cosine():
    config = replace(BASE, batch_size=60, schedule="cosine", lr=0.5, epochs=4, earlier="2:0.2:3")
    run = train(DATA, config)
    _, w, b = run.snapshots[0]
    for lr in (0.2, 0.2 * 0.75, 0.5 * 0.5, 0.5 * (1 - 0.5**0.5) / 2):
        w, b = from_scratch.sgd_step(w, b, DATA.train.inputs, DATA.train.targets, lr)
    np.testing.assert_allclose(run.weight, w, atol=1e-6)


@pytest.mark.parametrize("classes", [0, 3])
def test_an_exact_run_forks_in_the_middle_of_a_step(monkeypatch, classes):
    data, config = random_data(classes=classes), TrainConfig(optimizer="exact")
    whole = train(data, config)
    monkeypatch.setattr(trainer_module, "SLICE_SECONDS", -1)  # it pauses wherever it can
    trainer, forks = Trainer(data, config), []
    while trainer.status == "running":
        trainer.advance()
        forks.append(trainer.fork())
    assert len(forks) > 2 * whole.steps and trainer.result().id == whole.id
    assert {until(fork).result().id for fork in forks[::5]} == {whole.id}
    assert effective_settings(whole.config) == effective_settings(resolve(config, data))


def test_steering_writes_only_real_changes():
    once = steered(BASE, 4, lr=0.3)
    assert (once.lr, once.epochs, once.earlier) == (0.3, 3, "4:0.1:3")
    assert steered(once, 9, epochs=5).earlier == "4:0.1:3,9:0.3:3"
    assert steered(once, 4, lr=0.7).earlier == "4:0.1:3"
    assert steered(once, 4, lr=0.1) == steered(BASE, 7) == BASE
    assert steered(BASE, 0, lr=0.3) == replace(BASE, lr=0.3)
    assert [(old.until, old.lr, new.lr) for old, new in changes(once)] == [(4, 0.1, 0.3)]
    assert TrainConfig(earlier=" 4:1e-1:3.0").earlier == "4:0.1:3"


def test_a_steered_run_survives_a_file(tmp_path):
    save_model(run := train(DATA, steered(BASE, 4, lr=0.3)), tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert (loaded.id, loaded.config, loaded.train) == (run.id, run.config, run.train)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("soon", "must look like"),
        ("4:0.1:3,", "must look like"),
        ("0:0.1:3", "step must be a whole number from 1"),
        ("4:0.1:3,4:0.2:3", "step must be a whole number from 5"),
        ("4:-1:3", "Learning rate must"),
        ("4:0.1:x", "Epochs must"),
        (",".join(f"{step}:0.1:3" for step in range(1, 102)), "at most 100"),
        ("7:0.1:1", "their epochs end at step 6"),
        ("18:0.1:5", "more than 3 epochs"),
    ],
)
def test_bad_earlier_settings_are_refused_by_their_cause(text, cause):
    with pytest.raises(LabError, match=cause):
        train(DATA, replace(BASE, earlier=SETTINGS["earlier"].parse(text)))


@pytest.mark.parametrize("change", [{"lr": 0.3}, {"seed": 1}, {"earlier": "2:0.1:3", "lr": 0.3}])
def test_a_fork_cannot_rewrite_the_past(change):
    with pytest.raises(LabError, match="steps to come"):
        until(Trainer(DATA, BASE), 4).fork(replace(BASE, **change))


def test_thirty_points_of_the_default_model_each_have_a_snapshot(sample):
    run = until(Trainer(sample, TrainConfig(), points=30)).result()
    assert [each.epoch for each in run.snapshots] == [point["epoch"] for point in run.curve]
    assert len(run.curve) == 31
