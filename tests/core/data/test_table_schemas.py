"""What is proposed for a table, how it is changed, and how the test split is kept honest."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine

from softmax_core import Dataset, LabError, Split, TrainConfig, train
from tests.core.data.tables import content_of, dataset_of, said

N = 300
NOISE, SIGNAL = np.random.default_rng(0).normal(size=(2, N)).round(3)
COIN = np.random.default_rng(1).random(N) < 0.5
LABEL = np.where(COIN, "leave", "stay")


def field(data, name):
    return data.encoder.fields[name]


def accuracy(data):
    return train(data).test["accuracy"]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["NA", "EU", "AS"], ("AS", "EU", "NA")),
        (["na", "eu", "apac"], ("apac", "eu", "na")),
        (["NA", "Europe", "Asia"], ("Asia", "Europe")),
        (["NA", "YES", "NO"], ("NO", "YES")),
        (["NA", "M", "F"], ("F", "M")),
        (["NA", "1", "2"], ("1", "2")),
        (["1.1", "1.10", "1.2"], ("1.1", "1.10", "1.2")),
        (["1", "1.0", "2.0"], ("1", "2")),
        (["yes", "yes", "Y", "No", "No", "false"], ("No", "yes")),
        (["cat", "cat", "Cat.", "dog"], ("cat", "dog")),
    ],
)
def test_which_labels_are_one_class_and_which_are_gaps(labels, classes):
    assert dataset_of({"x": NOISE, "label": np.resize(labels, N)}).classes == classes


@pytest.mark.parametrize("filled", ["1", "x", "✓", "2.5", SIGNAL.astype(str)])
def test_that_a_cell_is_empty_can_be_learned(filled):
    data = dataset_of({"noise": NOISE, "tick": np.where(COIN, filled, ""), "label": LABEL})
    assert accuracy(data) > 0.95


def test_a_category_that_is_called_empty_is_no_trouble():
    data = dataset_of({"c": np.resize(["(empty)", "", "a"], N), "x": NOISE, "label": LABEL})
    assert data.columns == ("c = (empty)", "c = a", "x")


def test_coefficients_score_a_row_with_a_gap():
    y = np.where(COIN, 50, 3 * (SIGNAL + 9) + 1)
    data = dataset_of({"x": np.where(COIN, np.nan, SIGNAL + 9), "y": y})
    run = train(data, TrainConfig(optimizer="exact"))
    weight, bias = data.encoder.in_original_units(run.weight, run.bias)
    np.testing.assert_allclose([*weight[0], *bias], [3, 49, 1])


@pytest.mark.parametrize(
    ("values", "mark", "is_gap"),
    [
        (SIGNAL, -9999, True),
        (SIGNAL, 999, True),
        (SIGNAL * 10 + 50, -99, True),
        (SIGNAL, -999.9, True),
        (SIGNAL * 200 + 500, 999, False),
        (SIGNAL * 300, -999, False),
        (SIGNAL, 99, False),
    ],
)
def test_a_far_off_run_of_nines_is_a_gap(values, mark, is_gap):
    x = np.where(np.arange(N) % 10, values, mark)
    data = dataset_of({"x": x, "label": LABEL}, test_fraction=0)
    assert data.train.originals.x.isna().sum() == 30 * is_gap
    assert said(data.notes, f'"{mark}" marks a gap') == is_gap


def test_a_multiplier_is_never_applied_unseen():
    income = np.arange(N) * 100 + 500
    written = [f"{n / 1000:g}k" if n > 9999 else n for n in income]
    data = dataset_of({"pay": written, "race": np.resize(["5k", "10k"], N), "y": income})
    assert data.encoder.columns[0].span[1] > 30_000 and said(data.notes, '"10k"', "10,000")
    assert (field(data, "race").unit, data.encoder.columns[1].span) == ("k", (5, 10))


@pytest.mark.parametrize(("word", "every", "role"), [("tbc", N, "number"), ("4+", 4, "category")])
def test_a_stray_word_does_not_make_categories_of_a_few_numbers(word, every, role):
    rooms = np.where(np.arange(N) % every == 3, word, np.arange(N) % 3)
    data = dataset_of({"rooms": rooms, "x": NOISE, "y": SIGNAL})
    assert field(data, "rooms").role == role
    assert said(data.warnings, f'"{word}" in row 5 of "rooms"') == (role == "number")


def test_codes_that_the_format_declares_are_categories():
    shop = np.arange(N) % 6
    frame = pd.DataFrame({"shop": pd.Categorical(shop), "x": NOISE, "label": shop % 2})
    head = "@relation r\n@attribute shop {0,1,2,3,4,5}\n@attribute x real\n@attribute label {0,1}\n"
    for content in (frame.to_parquet(), head + "@data\n" + frame.to_csv(header=False, index=False)):
        assert accuracy(dataset_of(content)) == 1


@pytest.mark.parametrize(
    ("name", "values", "target", "role"),
    [
        ("序号", np.arange(N) + 1, np.sort(LABEL), "left out"),
        ("Lp.", np.random.default_rng(0).permutation(N) + 1001, LABEL, "left out"),
        ("ligne", np.delete(np.arange(N + 2), [7, 70]), np.sort(LABEL), "left out"),
        ("Obs", np.arange(N) + 1, SIGNAL, "left out"),
        ("年", np.arange(N) + 1800, np.sort(LABEL), "number"),
        ("x", np.arange(N) + 1, np.arange(N) * 1.5 + NOISE, "number"),
    ],
)
def test_row_numbers_are_left_out_in_any_language(name, values, target, role):
    data = dataset_of({name: values, "noise": NOISE, "target": target})
    assert field(data, name).role == role


SUBJECT = np.arange(N) // 4


@pytest.mark.parametrize(
    ("name", "subjects"),
    [
        ("patient_id", SUBJECT * 7 % 75),
        ("Patient", SUBJECT * 7 % 75),
        ("Tier", [f"T{n:03}" for n in SUBJECT]),
        ("患者", SUBJECT + 1),
        ("nom", [f"{chr(65 + n % 26)}{'aeo'[n // 26]}n" for n in SUBJECT]),
    ],
)
def test_a_subject_stays_on_one_side_of_the_split(name, subjects):
    data = dataset_of({name: subjects, "noise": NOISE, "label": LABEL[SUBJECT]})
    assert field(data, name).role == "group" and data.columns == ("noise",)
    assert not set(data.train.originals[name]) & set(data.test.originals[name])
    assert len(data.test) == pytest.approx(60, abs=4)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("subject", np.resize(["art", "law", "maths", "music", "drama", "latin"], N)),
        ("store_id", np.arange(N) % 8),
        ("postcode", [f"N{n % 30}" for n in range(N)]),
    ],
)
def test_ordinary_categories_are_no_groups(name, values):
    assert field(dataset_of({name: values, "x": NOISE, "label": LABEL}), name).role == "category"


def test_every_proposal_can_be_changed():
    frame = {"id": np.arange(N), "zip": np.arange(N) % 4, "site": np.arange(N) % 10, "x": NOISE}
    frame |= {"age": np.where(COIN, -1, 30 + np.arange(N) % 9), "label": LABEL}
    roles = {"ID": "number", "zip": "category", "site": "group", "x": "left out"}
    data = dataset_of(frame, roles=roles, gaps={"age": ("-1",)}, units={"age": "years"})
    assert set(data.encoder.feature_columns) == {"id", "zip", "age"} and "zip = 3" in data.columns
    assert not set(data.train.originals.site) & set(data.test.originals.site)
    assert (data.encoder.columns[2].span, field(data, "age").unit) == ((30, 38), "years")
    regions = {"x": NOISE, "label": np.resize(["NA", "Europe", "Asia"], N)}
    assert len(dataset_of(regions, gaps={"label": ()}).classes) == 3
    with pytest.raises(LabError, match='"Europe" in row 3 of "label" is not a number'):
        dataset_of(regions, target="x", roles={"label": "number"})


@pytest.mark.parametrize(("wrong", "leaks"), [(0, True), (0.015, True), (0.08, False)])
@pytest.mark.parametrize("kind", ["words", "numbers", "gaps"])
def test_a_column_that_nearly_tells_the_target_is_warned_of(kind, wrong, leaks):
    hint = COIN ^ (np.arange(N) < wrong * N)
    told = {"words": np.where(hint, "a", "b"), "numbers": 9 * hint + SIGNAL}
    told["gaps"] = np.where(hint, np.nan, SIGNAL)
    data = dataset_of({"hint": told[kind], "noise": NOISE, "label": LABEL}, test_fraction=0)
    assert data.leaks == ("hint",) * leaks and said(data.warnings, '"hint"') == leaks


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("spell", [" {}.".format, str.upper, lambda label: label.replace(" ", "")])
def test_a_test_files_labels_take_trainings_spelling(spell, header):
    frame = pd.DataFrame({"x": SIGNAL, "z": NOISE, "pay": np.where(SIGNAL > 0, "> 50k", "lo")})
    test = frame[200:].assign(pay=frame.pay.map(spell))
    stray = b"|1x3 a stray line\n" + content_of(test, header=header)
    data = dataset_of(content_of(frame[:200], header=header), test=stray)
    assert (len(data.train), len(data.test), data.classes) == (200, 100, ("> 50k", "lo"))
    assert data.test.targets.tolist() == (SIGNAL[200:] <= 0).tolist() and accuracy(data) > 0.9


def test_a_test_file_that_cannot_be_trusted_says_so():
    frame = pd.DataFrame({"x": SIGNAL, "label": LABEL})
    assert said(dataset_of(frame, test=frame[:50]).warnings, "50 test rows of 50 share")
    assert said(dataset_of(frame, test=frame.assign(x=SIGNAL * 1000)).warnings, "far outside")
    unseen = dataset_of(frame, test={"x": [9.1, 9.2], "label": ["stay", "other"]})
    assert said(unseen.warnings, "training lacks", '"other"') and len(unseen.test) == 2
    with pytest.raises(LabError, match='no column "label"'):
        dataset_of(frame, test={"x": [1, 2]})
    with pytest.raises(LabError, match="match none"):
        dataset_of(frame, test={"x": [1, 2], "label": [0, 1]})


def test_other_identifiers_or_another_share_make_another_data_set():
    frames = [{"id": np.arange(N) + start, "x": NOISE, "label": LABEL} for start in (0, 0, 900)]
    first, same, other = map(dataset_of, frames)
    assert first.name == same.name != other.name and first.fingerprint != other.fingerprint
    assert (first.title, dataset_of(frames[0], test_fraction=0.3).title) == ("t", "t (30% test)")


def test_regression_on_a_table_is_exact_unless_sgd_is_asked_for():
    v = SIGNAL + NOISE / 100
    data = dataset_of({"u": SIGNAL, "v": v, "y": 5 * SIGNAL - 3 * v})
    run = train(data)
    weight, _ = data.encoder.in_original_units(run.weight, run.bias)
    np.testing.assert_allclose(weight[0], [5, -3], rtol=1e-6)
    assert train(data, TrainConfig(epochs=3)).config.optimizer == "sgd"


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_bare_arrays_get_defaults_that_suit_them(load):
    import torch

    x, y = load(return_X_y=True)
    test = np.arange(len(y)) % 4 == 0
    data = Dataset("mine", Split(x[~test], y[~test]), Split(x[test], y[test]), classes=(*"abc",))
    run = train(data)
    right = run.model(torch.from_numpy(x[test])).argmax(dim=1).numpy() == y[test]
    assert run.test["accuracy"] == right.mean() > 0.92
    config = train(data, TrainConfig(lr=1e-5)).config
    assert (config.optimizer, config.epochs, config.schedule) == ("sgd", 10, "constant")
