"""The schema's flags, predictions as CSV, and what the commands never overwrite."""

import csv
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from softmax_core import load_dataset, load_model, predict, prediction, save_model, train
from softmax_ui.cli import main
from tests.support import ROOT, STORED, fruit_table


@pytest.fixture
def lab(capsys, tmp_path, monkeypatch):
    """Runs a command beside t.csv and a model m of it. Returns its output and its notes."""
    monkeypatch.chdir(tmp_path)
    fruit_table().drop(columns="price").to_csv("t.csv", index=False)
    save_model(train(load_dataset("t.csv")), "m")

    def lab(line, code=0):
        assert main(line.split()) == code
        return capsys.readouterr()

    return lab


def cells(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_the_flags_change_the_schema(lab):
    frame = fruit_table().assign(shop=np.arange(120) % 3, farm=np.arange(120) % 10)
    frame[:90].to_csv("a.csv", index=False)
    frame[90:].to_csv("b.csv", index=False)
    flags = "--categories shop --group farm --drop price colour --units grams=g --gaps grams=0,-1"
    result = json.loads(lab(f"train --data a.csv --test b.csv --target kind {flags} --json").out)
    grams, *others = result["schema"]["fields"]
    assert (grams["role"], grams["unit"], grams["gaps"]) == ("number", "g", ["0", "-1"])
    assert [f["role"] for f in others] == ["left out", "target", "left out", "category", "group"]
    assert (result["n_train"], result["n_test"]) == (90, 30)
    assert 'share their "farm"' in result["warnings"][0]
    assert '"column 3"' in lab("train --data t.csv --no-header").err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--drop size", 'no column "size"'),
        ("--drop grams --numbers grams", "two roles"),
        ("--drop grams colour", "No column is left"),
        ("--units kg", "COLUMN=VALUE"),
        ("--test nowhere.csv", "test file's path"),
        ("--test t.csv --test-fraction 0.5", "not both"),
        ("--data mnist --drop x", "Leave those unset"),
    ],
)
def test_bad_choices_exit_2(lab, flags, cause):
    assert cause in lab(f"train --data t.csv {flags}", code=2).err


def test_a_leak_comes_with_the_flag_that_leaves_it_out(lab):
    frame = fruit_table().drop(columns="price")
    frame.assign(**{"my hint": frame.kind.str[0]}).to_csv("leak.csv", index=False)
    assert "--drop 'my hint'" in lab("train --data leak.csv --target kind").err


def test_the_csv_returns_the_users_columns_as_written(lab, monkeypatch):
    monkeypatch.setattr(prediction, "CHUNK_NUMBERS", 8)  # two rows at a time
    given = [
        ["order", "sku", " Colour", "grams", "predicted"],
        ["1580661436132757504", "12E3", "Yellow", "150.00", "-"],
        ["1580661436132757505", "1.10", " red ", "150000", "-5%"],
        ["007", "NA", "green", "90", "+4900000000001"],
    ]
    Path("new.csv").write_text("".join(",".join(row) + "\n" for row in given) + "=1+1,,red,9,\n")
    out, err = lab("predict m new.csv --out p.csv")
    header, *rows = cells("p.csv")
    assert [row[:5] for row in [header, *rows[:3]]] == given and rows[3][0] == "'=1+1"
    assert header[5:8] == ["predicted (model)", "confidence", "p(apple)"]
    expected = predict(load_model("m"), "new.csv")
    assert [row[5] for row in rows] == [record["label"] for record in expected]
    assert [float(row[7]) for row in rows] == [r["probabilities"]["apple"] for r in expected]
    assert [bool(row[-1]) for row in rows[:3]] == [False, True, False]
    assert rows[1][-1] == expected[1]["warning"] and "starting at row 3" in err and not out
    assert json.loads(lab("predict m new.csv --json").out) == expected
    assert "far outside" in lab("predict m new.csv").out.splitlines()[1]


def test_pictures_and_several_tables_are_named_in_the_csv(lab):
    lab(f"predict {STORED}/images.safetensors {STORED}/boot.png --out p.csv")
    assert pd.read_csv("p.csv").loc[0, "source"].endswith("boot.png")
    lab("predict m t.csv t.csv --out p.csv")
    assert pd.read_csv("p.csv").source.tolist() == [f"t.csv:{n}" for n in range(2, 122)] * 2


def test_a_tie_is_said_to_be_one(lab):
    run = load_model("m")
    blank = run.snapshots[-1]._replace(weight=0 * run.weight, bias=0 * run.bias)
    assert "tie" in predict(replace(run, snapshots=(blank,)), "t.csv")[0]["warning"]


def test_only_a_file_of_the_same_kind_is_replaced(lab):
    Path("other.csv").write_text("mine")
    Path("bad.csv").write_text("grams\n1\n")
    lab("predict m t.csv --out p.csv")
    before = {name: Path(name).read_bytes() for name in ("other.csv", "t.csv", "m", "p.csv")}
    assert "no model" in lab("train --data t.csv --out other.csv", code=2).err
    assert "not a file of predictions" in lab("predict m t.csv --out other.csv", code=2).err
    assert "overwrite the data" in lab("predict m p.csv --out p.csv", code=2).err
    assert not lab("predict m t.csv bad.csv --out p.csv --json", code=2).out
    assert "left as it was" in lab("train --data t.csv --target grams --lr 1000 --out m").err
    assert {name: Path(name).read_bytes() for name in before} == before
    lab("train --data t.csv --seed 1 --out m")
    assert load_model("m").config.seed == 1


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is measured as Linux reports it")
def test_plain_predictions_never_hold_rows_times_classes(lab):
    x = np.arange(200_000) % 1000
    pd.DataFrame({"x": x[:2000] / 2, "label": x[:2000]}).to_csv("many.csv", index=False)
    pd.DataFrame({"x": x / 2}).to_csv("new.csv", index=False)
    lab("train --data many.csv --epochs 1 --out m")
    script = """
import resource, sys, psutil
from softmax_ui.cli import main
assert main(["predict", sys.argv[1] + "/m", sys.argv[1] + "/many.csv"]) == 0
cap = psutil.Process().memory_info().data + 500_000_000  # the logits alone would take 800 MB
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
sys.exit(main(["predict", sys.argv[1] + "/m", sys.argv[1] + "/new.csv"]))
"""
    command = [sys.executable, "-c", script, str(Path.cwd())]
    assert subprocess.check_output(command, cwd=ROOT).count(b"\n") == 202_000
