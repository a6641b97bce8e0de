"""What Windows does differently: code pages, wildcards, quotes and closed pipes."""

import errno
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from softmax_core import load_dataset, save_model, train
from softmax_ui import cli
from softmax_ui.cli import main
from softmax_ui.cli import train as train_command
from tests.support import ROOT, STORED, fruit_table


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = fruit_table().drop(columns="price").rename(columns={"grams": "ΔT"})
    table.replace("plum", "李").to_csv("Ω.csv", index=False)
    save_model(train(load_dataset("Ω.csv")), "m")


@pytest.fixture
def in_cp1252(monkeypatch):
    """Runs a command with streams as Windows redirects them. Returns the bytes of both."""

    def run(line, code=0, terminal=False):
        out, err = (io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True) for _ in range(2))
        out.isatty = lambda: terminal
        monkeypatch.setattr(sys, "stdout", out)
        monkeypatch.setattr(sys, "stderr", err)
        assert main(line.split()) == code
        return out.buffer.getvalue(), err.buffer.getvalue()

    return run


@pytest.mark.parametrize(
    ("line", "code", "stream", "name"),
    [
        ("train --data Ω.csv --folds 0", 0, 0, "ΔT"),
        ("train --data Ω.csv --folds 0", 0, 1, "ΔT"),
        ("train --data Ω.csv --target size", 2, 1, "ΔT"),
        ("predict m Ω.csv", 0, 0, "李"),
        ("predict m Ω.csv --out Δ.csv", 0, 1, "Δ.csv"),
        ("notebook --out Δ.ipynb", 0, 0, "Δ.ipynb"),
    ],
)
def test_redirected_output_is_utf_8(in_cp1252, line, code, stream, name):
    assert name in in_cp1252(line, code)[stream].decode()


def test_json_keeps_every_name(in_cp1252):
    found = json.loads(in_cp1252("train --data Ω.csv --folds 0 --json")[0])
    assert "ΔT" in found["coefficients"]["李"]
    assert "李" in json.loads(in_cp1252("predict m Ω.csv --json")[0])[0]["probabilities"]


def test_a_terminal_keeps_its_code_page_and_gets_escapes(in_cp1252):
    assert in_cp1252("predict m Ω.csv", terminal=True)[0].startswith(rb"\u03a9.csv:2")


def test_a_process_that_starts_in_cp1252():
    script = "from softmax_ui.cli import main; raise SystemExit(main())"
    env = {**os.environ, "PYTHONIOENCODING": "cp1252", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-c", script, "predict", "m", "Ω.csv"]
    done = subprocess.run(command, env=env, capture_output=True, check=True)
    assert done.stdout.decode().startswith("Ω.csv:2")


def test_predict_expands_wildcards_that_the_shell_left(capsys):
    (pictures := Path("shoes [2]")).mkdir()
    for name in ("b.png", "a.png", "other.gif"):
        (pictures / name).write_bytes((STORED / "boot.png").read_bytes())
    predict = ["predict", str(STORED / "images.safetensors"), "--json"]
    assert main([*predict, str(pictures / "*.png"), str(pictures.absolute() / "othe?.gif")]) == 0
    sources = [Path(each["source"]).name for each in json.loads(capsys.readouterr().out)]
    assert sources == ["a.png", "b.png", "other.gif"]
    assert main([*predict, "*.jpg"]) == 2 and "No file matches *.jpg" in capsys.readouterr().err


def test_a_file_that_a_wildcard_matches_is_not_overwritten(capsys):
    assert main(["predict", "m", "*.csv", "--out", "Ω.csv"]) == 2
    assert "would overwrite the data" in capsys.readouterr().err


def as_on_windows(monkeypatch, module):
    monkeypatch.setattr(module, "sys", SimpleNamespace(**vars(sys) | {"platform": "win32"}))


def test_a_flag_to_copy_is_quoted_as_windows_reads_it(monkeypatch, capsys):
    table = fruit_table().drop(columns="price")
    table.assign(**{"my hint": table.kind.str[0]}).to_csv("leak.csv", index=False)
    as_on_windows(monkeypatch, train_command)
    assert main(["train", "--data", "leak.csv", "--target", "kind", "--folds", "0"]) == 0
    assert '--drop "my hint"' in capsys.readouterr().err


def test_a_closed_pipe_is_an_invalid_argument_on_windows(monkeypatch):
    as_on_windows(monkeypatch, cli)
    with Path("out").open("w") as cli.sys.stdout:
        monkeypatch.setattr(train_command, "run", Mock(side_effect=OSError(errno.EINVAL, "")))
        assert main(["train"]) == 0
    monkeypatch.setattr(train_command, "run", Mock(side_effect=OSError(errno.ENOSPC, "full")))
    cli.sys.stdout = sys.stdout
    with pytest.raises(OSError, match="full"):
        main(["train"])
