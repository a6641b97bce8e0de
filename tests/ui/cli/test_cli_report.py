"""The report on the command line is the one that Python gives."""

import json

import pandas as pd
import pytest

from softmax_core import TrainConfig, load_dataset, report, train
from softmax_ui.cli import main
from tests.core.test_reporting import payments

TRAIN = ["train", "--data", "payments.csv", "--target", "label", "--optimizer", "exact"]


@pytest.fixture
def lab(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    payments().to_csv("payments.csv", index=False)

    def lab(*words, code=0):
        assert main(list(words)) == code
        return capsys.readouterr()

    return lab


def test_text_and_json_say_what_python_says(lab):
    data = load_dataset("payments.csv", target="label")
    run = train(data, TrainConfig(optimizer="exact"))
    expected = report(run, data, folds=3, threshold=0.2)
    flags = [*TRAIN, "--folds", "3", "--threshold", "0.2"]
    found = json.loads(lab(*flags, "--json").out)
    assert {key: found[key] for key in expected.to_json()} == expected.to_json()
    assert found["cross_validation"]["folds"] == 3 and "fraud" in found["missed"]
    moved = [each.threshold_sentence(expected.threshold) for each in expected.class_reports]
    lines = lab(*flags).out.splitlines()
    assert {expected.missed, *moved, *expected.summary} < set(lines)
    assert [x for x in set(lines) ^ set(str(expected).splitlines()) if "of compute" not in x] == []


def test_balance_is_a_bare_flag_and_coefficients_can_be_written_twice(lab):
    flags = [*TRAIN, "--folds", "0", "--coefficients", "c.csv", "--json"]
    plain, balanced = (json.loads(lab(*flags, *more).out) for more in ([], ["--balance"]))
    assert balanced["per_class"]["fraud"]["recall"] > plain["per_class"]["fraud"]["recall"] + 0.3
    written = pd.read_csv("c.csv", index_col=0).loc["amount", "Log-odds of fraud"]
    assert written == pytest.approx(balanced["coefficients"]["fraud"]["amount"])


def test_a_fit_with_no_weight_decay_says_how_to_get_standard_errors(lab):
    flags = [*TRAIN, "--folds", "0", "--weight-decay"]
    advice = json.loads(lab(*flags, "0", "--json").out)["about_standard_errors"]
    assert "weight decay of 1e-9" in advice and advice in lab(*flags, "0").out
    assert json.loads(lab(*flags, "1e-9", "--json").out)["standard_errors"]["intercept"]["fraud"]


def test_predict_names_the_class_above_the_threshold(lab):
    lab(*TRAIN, "--folds", "0", "--out", "m")
    flags = ["predict", "m", "payments.csv", "--threshold"]
    answers = json.loads(lab(*flags, "fraud=0.2", "--json", "--out", "p.csv").out)
    expected = ["fraud" if a["probabilities"]["fraud"] > 0.2 else "honest" for a in answers]
    assert [a["label"] for a in answers] == expected == pd.read_csv("p.csv")["predicted"].tolist()
    out, err = lab(*flags, "0.2", "--json")
    assert json.loads(out) == answers and 'Naming "fraud"' in err


def test_a_note_is_given_once(lab):
    payments()[:200].assign(shop=[*"abcd"] * 50).to_csv("payments.csv", index=False)
    assert "".join(lab(*TRAIN, "--group", "shop")).count("Use fewer folds") == 1
    assert "Use fewer folds" in lab(*TRAIN, "--group", "shop", "--json").err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--folds", "1"], "from 2 to 100"),
        (["--threshold", "20"], "from 0 to 1"),
        (["--threshold", "spam=0.2"], '"fraud", "honest"'),
        (["--coefficients", "payments.csv"], "would overwrite the data"),
    ],
)
def test_bad_flags_are_refused_before_training(lab, flags, cause):
    err = lab(*TRAIN, *flags, code=2).err
    assert cause in err and "Training" not in err
