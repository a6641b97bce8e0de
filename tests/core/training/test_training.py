"""The loop: its numbers, its determinism, and how runs end."""

import json
import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, log_loss

from softmax_core import Dataset, LabError, Split, TrainConfig, train
from softmax_core.training.plan import choose_rows
from softmax_core.training.trainer import Trainer
from tests.support import random_data, same_run

PUBLISHED_LOSS = [0.7842, 0.5694, 0.5243, 0.5010, 0.4849, 0.4735, 0.4634, 0.4579, 0.4525, 0.4468]
PUBLISHED_RIGHT = [0.7510, 0.8135, 0.8260, 0.8328, 0.8363, 0.8403, 0.8437, 0.8452, 0.8459, 0.8478]


@pytest.mark.parametrize("engine", ["fused", "torch"])
def test_textbook_recipe_matches_the_published_run(fashion, engine):
    history = train(fashion, TrainConfig(engine=engine)).history
    assert list(history) == ["epoch", "train_loss", "train_accuracy", "test_loss", "test_accuracy"]
    assert list(history.epoch) == list(range(1, 11))
    np.testing.assert_allclose(history.train_loss, PUBLISHED_LOSS, atol=0.006)
    np.testing.assert_allclose(history.train_accuracy, PUBLISHED_RIGHT, atol=0.006)
    assert 0.80 < history.test_accuracy.iloc[-1] < 0.85


def test_test_scores_are_the_model_on_the_whole_test_set(sample):
    run = train(sample, TrainConfig(epochs=2))
    with torch.no_grad():
        logits = run.model(torch.from_numpy(sample.test.inputs) / 255)
    probabilities = logits.double().softmax(dim=1).numpy()
    assert run.test["loss"] == pytest.approx(log_loss(sample.test.targets, probabilities), rel=1e-5)
    assert run.test["accuracy"] == accuracy_score(sample.test.targets, probabilities.argmax(1))


def test_a_short_last_batch_counts_by_its_size():
    data = random_data(n=101)
    run = train(data, TrainConfig(lr=1e-9, epochs=1, batch_size=100))
    logits = run.model(torch.from_numpy(data.train.inputs))
    loss = torch.nn.functional.cross_entropy(logits, torch.from_numpy(data.train.targets))
    assert run.steps == 2
    assert run.epochs[0]["train_loss"] == pytest.approx(loss.item(), rel=1e-6)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_a_plain_pytorch_loop_with_the_same_seed_gives_the_same_run(optimizer):
    data = random_data()
    x, y = torch.from_numpy(data.train.inputs).float(), torch.from_numpy(data.train.targets)
    torch.manual_seed(7)
    layer = torch.nn.Linear(5, 3)
    torch.nn.init.normal_(layer.weight, std=0.01)
    torch.nn.init.zeros_(layer.bias)
    updater = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}[optimizer](layer.parameters(), 0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(updater, 3 * 4)
    for _ in range(3):
        for batch in torch.randperm(60).split(16):
            updater.zero_grad()
            torch.nn.functional.cross_entropy(layer(x[batch]), y[batch]).backward()
            updater.step()
            schedule.step()
    config = TrainConfig(epochs=3, batch_size=16, optimizer=optimizer, schedule="cosine", seed=7)
    np.testing.assert_allclose(train(data, config).weight, layer.weight.detach(), atol=1e-5)


@settings(max_examples=25)
@given(
    slices=st.lists(st.integers(1, 12), min_size=1, max_size=6),
    points=st.integers(0, 40),
    optimizer=st.sampled_from(["sgd", "adam"]),
)
def test_slicing_and_looking_change_nothing(slices, points, optimizer):
    data = random_data()
    config = TrainConfig(epochs=3, batch_size=7, momentum=0.9, optimizer=optimizer, seed=3)
    trainer = Trainer(data, config, points)
    while trainer.status == "running":
        trainer.advance(slices[trainer.steps % len(slices)])
        trainer.result()
    assert same_run(trainer.result(), train(data, config))


def test_seeds_differ():
    assert not same_run(
        *(train(random_data(), TrainConfig(epochs=2, seed=seed)) for seed in (0, 1))
    )


def test_a_stopped_run_keeps_the_model_of_its_last_step():
    trainer = Trainer(random_data(), TrainConfig(batch_size=5))
    trainer.advance(3)
    trainer.stop()
    run = trainer.result()
    assert (run.status, run.steps, run.scores["epoch"], len(run.history)) == ("stopped", 3, 0.25, 0)
    np.testing.assert_array_equal(run.weight, trainer.engine.parameters()[0])


@pytest.mark.parametrize("engine", ["fused", "torch"])
@pytest.mark.parametrize("classes", [0, 3])
def test_a_run_that_overflows_ends_there_and_says_what_to_try(engine, classes):
    config = TrainConfig(lr=3, weight_decay=1, epochs=200, batch_size=20, engine=engine)
    run = train(random_data(classes=classes), config)
    assert run.status == "diverged" and 0 < run.steps < run.total_steps
    assert "finite" in run.warning and "lower learning rate" in run.warning
    assert len(run.history) > 2 and run.curve[-1]["train_loss"] > 1e20
    assert np.isfinite(run.weight).all()
    json.dumps([run.curve, run.epochs], allow_nan=False)


@pytest.mark.parametrize(("lr", "unstable"), [(1e-9, False), (0.1, False), (30, True)])
def test_unstable_means_the_loss_ended_above_where_it_began(sample, lr, unstable):
    run = train(sample, TrainConfig(lr=lr, epochs=3))
    assert (run.status, run.unstable, "unstable" in run.warning) == ("finished", unstable, unstable)


def test_one_wild_step_is_unstable_too(sample):
    assert train(sample, TrainConfig(lr=50, epochs=1, batch_size=8000)).unstable


def test_snapshots_are_bounded_and_span_the_run(sample):
    run = train(sample, TrainConfig(epochs=100, train_fraction=0.02))
    epochs = [snapshot.epoch for snapshot in run.snapshots]
    assert len(epochs) <= 32 and epochs == sorted(set(epochs))
    assert (epochs[0], epochs[-1]) == (0, 100)


def test_validation_rows_are_never_trained_on_and_ignore_the_seed():
    targets = random_data(n=200).train.targets
    shares = {"train_fraction": 0.5, "validation_fraction": 0.2, "order": "sorted"}
    rows, validation = choose_rows(TrainConfig(**shares), targets)
    assert (len(rows), len(validation), len({*rows} & {*validation})) == (80, 40, 0)
    assert (np.diff(targets[rows]) >= 0).all()
    np.testing.assert_array_equal(
        validation, choose_rows(TrainConfig(seed=5, **shares), targets)[1]
    )


def test_a_run_records_resolved_settings():
    data = random_data()
    data = Dataset("own", data.train, data.test, data.classes, defaults={"epochs": 4, "lr": 0.5})
    config = train(data, TrainConfig(lr=0.2)).config
    assert (config.lr, config.epochs, config.batch_size, config.momentum) == (0.2, 4, 60, 0)


def test_no_test_split_is_fine():
    run = train(random_data(n_test=0), TrainConfig(epochs=1))
    assert run.test is None and list(run.history) == ["epoch", "train_loss", "train_accuracy"]


@pytest.mark.parametrize(
    "bad",
    [
        {"lr": 0},
        {"lr": math.nan},
        {"lr": "0.1"},
        {"epochs": 2.5},
        {"epochs": True},
        {"batch_size": math.inf},
        {"momentum": 1},
        {"seed": -1},
        {"optimizer": "lion"},
    ],
)
def test_a_bad_setting_is_refused_with_its_range(bad):
    with pytest.raises(LabError, match=r"must be (a|one of) .*, not "):
        TrainConfig(**bad)


@pytest.mark.parametrize(
    ("inputs", "targets", "classes", "cause"),
    [
        ([[1.0], [2.0]], [0, 0], "a", "two classes"),
        ([[1.0], [2.0]], [0, 1], "aa", "same name"),
        ([[1.0], [2.0]], [0, 2], "ab", "class indices"),
        ([[1.0], [2.0]], [0, 1, 1], "ab", "shape"),
        ([[1.0], [math.nan]], [0, 1], "ab", "not finite"),
    ],
)
def test_data_that_the_kernel_could_not_read_safely_is_refused(inputs, targets, classes, cause):
    split = Split(np.array(inputs), np.array(targets))
    with pytest.raises(LabError, match=cause):
        Dataset("bad", split, split, tuple(classes))


@pytest.mark.parametrize("std", [0, 0.01, 3])
def test_the_initial_weights_have_the_size_asked_for(sample, std):
    weight = Trainer(sample, TrainConfig(init_std=std)).result().weight
    assert weight.std() == pytest.approx(std, rel=0.05)
