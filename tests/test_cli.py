import json
import subprocess
import sys

import pytest

from softmax_core import TrainConfig, train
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
    assert "Training 100%" in err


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
        (["--optimizer", "adam", "--engine", "fused"], "auto engine"),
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
