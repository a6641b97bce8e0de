"""`train --data PATH` and `predict`, from files to answers."""

import json
import os
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LinearRegression, LogisticRegression

from softmax_core import TrainConfig, load_dataset, load_model, train
from softmax_core.files import data_folder
from softmax_core.storage.runs import RunStore
from softmax_ui.cli import main
from tests.support import STORED, fruit_table, png, same_run, shade_pictures, zipped


@pytest.fixture
def lab(capsys, tmp_path, monkeypatch):
    """Runs a command in the test's folder. Returns its JSON, or with `code` its complaint."""
    monkeypatch.chdir(tmp_path)

    def lab(*words, code=0):
        assert main([*map(str, words), "--json"]) == code
        out, err = capsys.readouterr()
        return err if code else json.loads(out)

    return lab


def as_dataset(tmp_path, x, y):
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    return load_dataset(tmp_path / "t.csv")


def test_a_table_is_trained_on_kept_and_predicted_by_column_name(lab, fruit_csv, tmp_path):
    result = lab("train", "--data", fruit_csv, "--target", "Kind", "--out", "m")
    assert (result["n_train"], result["n_test"]) == (96, 24)
    assert result["classes"] == ["apple", "lemon", "plum"] and result["test"]["accuracy"] > 0.9

    fruit_csv.unlink()
    (entry,) = RunStore(data_folder()).entries()
    assert same_run(train(load_dataset(entry.data)), load_model("m"))

    rows = "COLOUR;note;price;grams\nyellow;a;4,0;150\nblue;b;5,6;230\nred;c;3,1;80\n"
    (tmp_path / "new.csv").write_text(rows)
    answers = lab("predict", "m", "new.csv")
    assert [each["source"] for each in answers] == ["new.csv:2", "new.csv:3", "new.csv:4"]
    assert [each["label"] for each in answers] == ["lemon", "apple", "plum"]


def test_coefficients_are_in_the_datas_own_units(lab, tmp_path):
    fruit_table().drop(columns="kind").to_csv("t.csv", index=False)
    flags = ["--optimizer", "exact", "--test-fraction", 0, "--out", "m"]
    result = lab("train", "--data", "t.csv", *flags)
    found = result["coefficients"]
    assert (result["n_train"], result["test"]) == (120, None)
    assert found["grams"] == pytest.approx(0.02)
    assert found["colour = red"] - found["colour = green"] == pytest.approx(0.5)
    assert result["intercept"] + found["colour = green"] == pytest.approx(1)
    values = [each["value"] for each in lab("predict", "m", "t.csv")]
    np.testing.assert_allclose(values, fruit_table()["price"])


def test_the_task_can_be_changed_and_a_column_is_found_in_any_case(lab):
    table = pd.DataFrame({"pH": np.arange(60) / 10, "stars": np.arange(60) // 20})
    table.to_csv("t.csv", index=False)
    assert lab("train", "--data", "t.csv")["classes"] == ["0", "1", "2"]
    assert lab("train", "--data", "t.csv", "--task", "regress", "--out", "m")["test"]["r2"] > 0.7
    table.rename(columns=str.upper).to_csv("upper.csv", index=False)
    assert len(lab("predict", "m", "upper.csv")) == 60


@pytest.mark.parametrize("header", [True, False])
def test_a_pixel_table_trains_a_model_that_reads_tables_and_pictures(lab, sample, tmp_path, header):
    images = sample.train.inputs[:500]
    frame = pd.DataFrame(images.reshape(-1, 784)).add_prefix("pixel")
    frame[:3].to_csv("new.csv", index=False, header=header)
    frame.insert(0, "label", sample.train.targets[:500])
    frame.to_csv("t.csv", index=False, header=header)
    assert lab("train", "--data", "t.csv", "--out", "m")["test"]["accuracy"] > 0.7
    (tmp_path / "third.png").write_bytes(png(images[2, 0]))
    *rows, picture = lab("predict", "m", "new.csv", "third.png")
    assert len(rows) == 3 and rows[2]["probabilities"] == pytest.approx(picture["probabilities"])


def test_a_zip_and_its_folder_are_the_same_for_training_and_predicting(lab, tmp_path):
    files = shade_pictures() | {"notes.txt": b"not a picture"}
    (tmp_path / "shades.zip").write_bytes(zipped(files))
    for name, content in files.items():
        (path := tmp_path / "shades" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    results = [lab("train", "--data", data, "--out", "m") for data in ("shades", "shades.zip")]
    assert results[0]["data"] == results[1]["data"] and results[0]["test"]["accuracy"] == 1

    answers = lab("predict", "m", "shades/right ü/3.png", "shades/", "shades.zip")
    assert len(answers) == 41 and answers[-1]["source"] == "shades.zip/right ü/9.png"
    assert all(each["label"] == each["source"].split("/")[1] for each in answers)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_file_name_that_is_not_utf8_costs_no_run(lab, fruit_csv):
    name = fruit_csv.rename(os.fsdecode(b"caf\xe9.csv"))
    lab("train", "--data", name, "--out", "m")
    assert RunStore(data_folder()).count() == 1 and len(lab("predict", "m", name)) == 120


def test_a_home_that_cannot_be_written_costs_no_model(fruit_csv, tmp_path, capsys):
    data_folder().touch()
    assert main(["train", "--data", str(fruit_csv), "--out", str(tmp_path / "m")]) == 0
    assert "could not be saved" in capsys.readouterr().err
    assert load_model(tmp_path / "m").status == "finished"


def test_names_cannot_send_commands_to_the_terminal(tmp_path, capsys):
    data = str(tmp_path / "t.csv")
    table = fruit_table().rename(columns={"grams": "\x1b[2Jg"})
    table.to_csv(data, index=False)
    assert main(["train", "--data", data]) == 0
    out, err = capsys.readouterr()
    assert "[2Jg" in out and "[2Jg" in err and "\x1b" not in out + err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--target", "size"], 'Choose from "grams"'),
        (["--target", "kind", "--task", "regress"], "classify instead"),
        (["--test-fraction", "20"], "from 0 to 0.9"),
        (["--features", "patches"], "only for images"),
        (["--out", "nowhere/m"], "folder that exists"),
        (["--out", "m" * 300], "Cannot write"),
        (["--out", "fruit.csv"], "overwrite the data"),
    ],
)
def test_bad_training_flags_exit_2_with_the_remedy(lab, fruit_csv, flags, cause):
    assert cause in lab("train", "--data", fruit_csv, *flags, code=2)


@pytest.mark.parametrize(
    ("model", "name", "content", "cause"),
    [
        ("table", "t.csv", b"grams,colour\n1,red\n", 'needs: "price"'),
        ("table", "t.csv", b"grams,colour,price\n", "no rows of data"),
        ("table", "t.csv", b"grams,colour,price\n1e99,red,1\n", "Check their units"),
        ("table", "p.png", png(np.zeros((28, 28), np.uint8)), "not a table"),
        ("images", "t.csv", b"a,b\n1,2\n", "reads pictures"),
        ("images", "p.png", b"text", "not a picture"),
        ("images", "a.zip", zipped({"notes.md": b""}), "no pictures"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_file_that_the_model_cannot_read_exits_2(lab, tmp_path, model, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert cause in lab("predict", STORED / f"{model}.safetensors", name, code=2)


AWKWARD = {
    "plain": lambda x, y: (x, y),
    "tiny target": lambda x, y: (x, y * 1e-9),
    "huge target": lambda x, y: (x, y * 1e12),
    "target far from 0": lambda x, y: (x, y + 2000),
    "mixed units": lambda x, y: (x * np.logspace(-9, 9, x.shape[1]), y),
    "outlier": lambda x, y: (np.where(x == x.max(), 1000, x), y),
    "long tails": lambda x, y: (np.exp(2 * x), y),
    "many columns": lambda x, y: (np.repeat(x, 50, axis=1), y),
}


@pytest.mark.parametrize("task", ["regress", "classify"])
@pytest.mark.parametrize("case", AWKWARD)
def test_the_defaults_come_close_to_scikit_learn_on_awkward_data(tmp_path, case, task):
    plain = np.random.default_rng(0).normal(size=(400, 7))
    x, y = AWKWARD[case](plain[:, :6], plain @ [1, -2, 0.5, 0, 3, 1, 0.3])
    data = as_dataset(tmp_path, x, y if task == "regress" else y > np.median(y))
    peer = LinearRegression() if task == "regress" else LogisticRegression()
    expected = peer.fit(data.train.inputs, data.train.targets).score(
        data.test.inputs, data.test.targets
    )
    run = train(data)
    assert not run.warning and run.test["r2" if task == "regress" else "accuracy"] > expected - 0.03


def test_a_target_too_fine_for_float32_is_still_learned(tmp_path):
    x = np.random.default_rng(0).normal(size=(100, 2))
    assert not as_dataset(tmp_path, x, x.sum(axis=1) + 2000).warnings
    data = as_dataset(tmp_path, x, x.sum(axis=1) + 1.7e9)
    predicted = train(data).model(torch.from_numpy(data.test.inputs)).detach()[:, 0]
    np.testing.assert_allclose(predicted, data.test.targets, rtol=0, atol=0.01)
    assert train(data, TrainConfig(optimizer="exact")).test["r2"] > 0.9999


def test_the_units_of_a_target_make_no_difference(tmp_path):
    x = np.random.default_rng(0).normal(size=(100, 200))  # too few rows to pin every weight down
    y = x.sum(axis=1)
    plain, *others = (train(as_dataset(tmp_path, x, t)).test["r2"] for t in (y, y / 1e6, y + 1e4))
    assert others == pytest.approx([plain] * 2, abs=0.01)
