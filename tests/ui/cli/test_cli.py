import json
import signal
import subprocess
import sys

import pytest

from softmax_core import TrainConfig, load_model, train
from softmax_core.files import data_folder
from softmax_core.storage.runs import RunStore
from softmax_ui.cli import main
from tests.support import ROOT

TRAIN = ["train", "--data", "fashion-mnist-sample"]


def test_json_is_alone_on_standard_output_and_equals_the_python_api(capsys, sample):
    assert main([*TRAIN, "--preset", "cautious", "--epochs", "2", "--seed", "4", "--json"]) == 0
    out, err = capsys.readouterr()
    result, run = json.loads(out), train(sample, TrainConfig(lr=0.01, epochs=2, seed=4))
    assert result["history"] == run.history.to_dict("records") and result["test"] == run.test
    assert (result["n_train"], result["n_test"], result["classes"][1]) == (8000, 2000, "Trouser")
    assert (result["config"]["lr"], result["config"]["engine"]) == (0.01, "fused")
    assert err.count("Training...\n") == 1 and "\r" not in err and "%|" not in err


def test_a_terminal_gets_a_progress_bar(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main([*TRAIN, "--epochs", "1"]) == 0
    assert "Training 100%" in capsys.readouterr().err


def test_the_report_has_a_line_per_epoch_and_the_warning(capsys):
    assert main([*TRAIN, "--epochs", "3", "--lr", "50"]) == 0
    out, err = capsys.readouterr()
    assert [line.split()[0] for line in out.splitlines()[2:6]] == ["epoch", "1", "2", "3"]
    assert "unstable" in err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--lr", "0,1"], "Learning rate must be a number"),
        (["--batch-size", "0"], "Batch size must be a whole number from 1"),
        (["--data", "fashion"], "fashion-mnist-sample"),
        (["--optimizer", "exact", "--engine", "fused"], "auto engine"),
    ],
)
def test_bad_input_exits_2_with_the_cause(capsys, flags, cause):
    assert main([*TRAIN, *flags, "--json"]) == 2
    out, err = capsys.readouterr()
    assert not out and cause in err


def test_help_and_settings_load_nothing_heavy():
    script = """
import sys
from softmax_core import TrainConfig
from softmax_ui.cli import build_parser
build_parser().format_help()
assert not {"torch", "numpy", "pandas", "streamlit"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def interrupted_at(task, *flags):
    """The exit status and both outputs, after Ctrl-C as soon as the task shows its progress."""
    if sys.platform == "win32":
        pytest.skip("Windows cannot send SIGINT to one process")
    script = "import sys, softmax_ui.cli as cli; sys.exit(cli.main())"
    with subprocess.Popen(
        [sys.executable, "-c", script, *TRAIN, "--epochs", "10000", *flags],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # `pytest &` ignores it
    ) as process:
        next(line for line in process.stderr if task in line)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=120)
    return process.returncode, out, err


def test_ctrl_c_in_training_keeps_the_model_so_far(tmp_path):
    status, out, err = interrupted_at("Training", "--out", tmp_path / "model")
    run = load_model(tmp_path / "model")
    assert status == 130 and "Stopped after" in out and "Traceback" not in err
    assert 0 < run.steps < run.total_steps
    assert RunStore(data_folder()).entry(run.id).status == "stopped"


def test_ctrl_c_before_there_is_a_model_exits_quietly():
    status, out, err = interrupted_at("Choosing patch filters", "--features", "patches")
    assert (status, out) == (130, "") and "Traceback" not in err
    assert RunStore(data_folder()).count() == 0
