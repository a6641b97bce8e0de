import csv
import gzip
import io
import re
import runpy
import socket
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from softmax_core import LabError, TrainConfig, load_dataset, train
from softmax_core.data.builtin import fetch
from softmax_core.data.builtin.mnist import SAMPLE_FOLDER
from softmax_core.data.builtin.sources import FILE_NAMES
from softmax_core.export.script import training_script
from softmax_core.export.spreadsheets import history_csv, predictions_csv, safe_csv
from softmax_core.progress import finish
from softmax_core.training.trainer import Trainer
from tests.support import fruit_table, random_data

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "\uff1d1", "-1\n=2"]


@pytest.fixture
def execute(tmp_path, monkeypatch, capsys):
    """Runs a script beside the files that torchvision would fetch, and checks it against a run."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket, "socket", None)  # a download would fail at once

    def execute(run, source=SAMPLE_FOLDER, tolerance=1e-4):
        raw = tmp_path / "data" / "FashionMNIST" / "raw"
        raw.mkdir(parents=True)
        for name in FILE_NAMES:
            (raw / name).write_bytes(gzip.decompress((source / f"{name}.gz").read_bytes()))
        (tmp_path / "script.py").write_text(script := training_script(run))
        assert set(re.findall(r"^(?:import|from) (\w+)", script, re.M)) == {"torch", "torchvision"}
        with torch.random.fork_rng():
            layer = runpy.run_path("script.py")["layer"]
        np.testing.assert_allclose(layer.weight.detach(), run.weight, atol=tolerance)

        lines = capsys.readouterr().out.splitlines()
        *epochs, final, test = ([*map(float, re.findall(r"\d+\.\d+", line))] for line in lines)
        assert test == pytest.approx([run.test["loss"], run.test["accuracy"]], abs=1e-3)
        assert final == pytest.approx([run.train["loss"], run.train["accuracy"]], abs=1e-3)
        for printed, row in zip(epochs, run.epochs, strict=False):
            assert printed == pytest.approx([row["train_loss"], row["train_accuracy"]], abs=1e-3)

    return execute


def cells(content, **dialect):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), **dialect))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"lr": 0.01, "momentum": 0.9, "weight_decay": 0.01, "schedule": "cosine", "seed": 7},
        {"optimizer": "adam", "lr": 0.001, "weight_decay": 0.001, "order": "fixed"},
        {"train_fraction": 0.3, "validation_fraction": 0.1, "batch_size": 100, "lr": 0.03},
        {"train_fraction": 0.1, "order": "sorted", "lr": 0.01, "batch_size": 50},
        {"earlier": "10:0.05:1,20:0.01:5", "momentum": 0.5},
        {"earlier": "32:0.05:1,40:0.02:5", "schedule": "cosine"},
        {"balance": True, "train_fraction": 0.01, "batch_size": 16, "lr": 0.02, "init_std": 0.1},
    ],
    ids=[
        "default",
        "momentum",
        "adam",
        "subset",
        "sorted",
        "steered",
        "steered cosine",
        "balanced",
    ],
)
def test_the_script_repeats_the_run(sample, execute, settings):
    execute(train(sample, TrainConfig(epochs=2, **settings)))


@pytest.mark.parametrize("steps", [0, 5, 32, 45])
def test_the_script_stops_where_the_run_was_stopped(sample, execute, steps):
    trainer = Trainer(sample, TrainConfig(schedule="cosine"))
    while trainer.steps < steps:
        trainer.advance(steps - trainer.steps)
    trainer.stop()
    execute(trainer.result())


def test_the_script_finds_the_same_exact_solution(sample, execute):
    config = TrainConfig(optimizer="exact", weight_decay=0.1, train_fraction=0.02, balance=True)
    execute(train(sample, config), tolerance=1e-3)


@pytest.mark.parametrize("name", ["fashion", "sample"])
def test_the_script_starts_from_the_published_files(request, fashion, execute, name):
    run = train(request.getfixturevalue(name), TrainConfig(epochs=1, lr=0.03, train_fraction=0.5))
    execute(run, source=fetch.SYSTEM_FOLDER / "fashion-mnist")


def test_there_is_no_script_where_it_would_not_repeat_the_run(sample):
    exact = Trainer(sample, TrainConfig(optimizer="exact", train_fraction=0.01))
    exact.advance()
    exact.stop()
    for run in (train(random_data()), exact.result()):
        with pytest.raises(LabError, match="script"):
            training_script(run)


def test_nothing_from_a_model_file_is_pasted_into_the_script(sample):
    run = train(sample, TrainConfig(epochs=1))
    assert training_script(replace(run, title='"""; import os')) == training_script(run)


@pytest.mark.parametrize("dtype", [object, "string[pyarrow]"])
@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_stays_text_in_a_cell_and_in_a_header(formula, dtype):
    frame = pd.DataFrame({formula: [formula]}, dtype=dtype)
    [header], [cell] = cells(safe_csv(frame))
    assert header == cell and cell.startswith("'") and cell.replace("'", "") == formula


def test_other_cells_are_unchanged():
    texts = ["-1.5", "+3e-2", 'say "hi", twice', "a=b", "Größe 猫", "x;y"]
    content = safe_csv(pd.DataFrame({"text": [*texts, None], "number": -np.arange(7)}))
    assert cells(content)[1:] == [[text, str(-i)] for i, text in enumerate([*texts, ""])]
    assert content.startswith(b"\xef\xbb\xbf")


def test_a_spreadsheet_set_to_semicolons_finds_no_formula_either():
    content = safe_csv(pd.DataFrame({"a": [1], "b": ["x;=1+1;"], "c": ['y\n=2;"=3']}))
    assert not [cell for row in cells(content, delimiter=";") for cell in row if cell[:1] == "="]


def test_the_history_reads_back():
    run = train(random_data())
    pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(history_csv(run))), run.history)


def test_predictions_are_made_in_chunks_and_drop_too_many_probabilities(monkeypatch):
    data = load_dataset(fruit_table(), target="kind")
    run = train(data, TrainConfig(optimizer="exact"))
    whole = pd.read_csv(io.BytesIO(finish(predictions_csv(run, data))))
    monkeypatch.setattr("softmax_core.analysis.predictions.MAX_LOGITS", 21)
    monkeypatch.setattr("softmax_core.export.spreadsheets.MAX_PROBABILITIES", 21)
    chunked = pd.read_csv(io.BytesIO(finish(predictions_csv(run, data))))
    assert len(whole) > 14
    pd.testing.assert_frame_equal(chunked, whole.loc[:, :"confidence"])


def test_predictions_agree_with_the_run_and_defuse_class_names(tmp_path):
    fruit_table().replace("apple", "=apple").to_csv(tmp_path / "t.csv", index=False)
    data = load_dataset(tmp_path / "t.csv", target="kind")
    run = train(data, TrainConfig(epochs=1))
    content = finish(predictions_csv(run, data))
    frame = pd.read_csv(io.BytesIO(content))
    assert (frame["true"] == frame["predicted"]).mean() == run.test["accuracy"]
    assert (frame["true"] == frame["kind"]).all() and "'=apple" in set(frame["true"])
    expected = run.model(torch.tensor(data.test.inputs)).softmax(1).detach()
    np.testing.assert_allclose(frame.filter(like="p("), expected, atol=1e-6)
    np.testing.assert_equal(
        fruit_table()["grams"].to_numpy()[frame["row"] - 2], frame["grams"].array
    )
