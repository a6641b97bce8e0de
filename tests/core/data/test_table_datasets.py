import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from softmax_core.data.tables import Choices, TableEncoder, pixel_rows, propose_schema, schema_notes
from softmax_core.errors import LabError
from softmax_core.limits import Limits
from tests.core.data.tables import dataset_of, encoded, said, table_of


@pytest.fixture
def shop():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "CustomerId": range(500, 700),
            "comment": [f"remark {i} of many" for i in range(200)],
            "joined": rng.choice(["", "NA"], 200),
            "country": "NZ",
            "spend": rng.normal(900, 300, 200).round(2),
            "plan": rng.choice(["007", "12", "A3"], 200),
        }
    )
    score = frame.spend / 300 + 2 * (frame.plan == "007") + rng.normal(0, 0.2, 200)
    return frame.assign(stays=np.where(score > 3.6, "yes", "no"))


def test_useless_columns_are_left_out_and_the_rest_can_be_learnt(shop):
    data = dataset_of(shop)
    assert (data.target, data.classes) == ("stays", ("no", "yes"))
    assert data.columns == ("spend", "plan = 007", "plan = 12", "plan = A3")
    assert data.encoder.feature_columns == ("spend", "plan", "plan", "plan")
    notes = schema_notes(data.encoder.schema)
    assert said(notes, "identifier", "CustomerId", "comment")
    assert said(notes, "empty", "joined") and said(notes, "constant", "country")
    assert data.warnings == ()
    assert (data.train.inputs.dtype, data.train.targets.dtype) == (np.float64, np.int64)
    model = LogisticRegression().fit(data.train.inputs, data.train.targets)
    assert model.score(data.test.inputs, data.test.targets) > 0.85


def test_the_encoding_is_fitted_on_the_training_rows_only(shop):
    shop.loc[::9, "spend"] = np.nan
    data = dataset_of(shop)
    known = data.train.originals.spend
    expected = ((data.test.originals.spend - known.mean()) / known.std(ddof=0)).fillna(0)
    np.testing.assert_allclose(data.test.inputs[:, 0], expected)
    is_gap = data.test.originals.spend.isna() - known.isna().mean()
    np.testing.assert_allclose(data.test.inputs[:, 1], is_gap)


def test_rows_without_a_target_are_reported_and_the_rest_keep_their_numbers(shop):
    shop.loc[[4, 9], "stays"] = None
    data = dataset_of(shop)
    assert said(data.warnings, "2 rows", "row 6")
    rows = pd.concat([data.train.originals, data.test.originals])
    assert len(rows) == 198 and (rows.CustomerId.astype(int) == rows.index + 498).all()


def test_a_row_entered_twice_stays_on_one_side(shop):
    twice = pd.concat([shop, shop]).assign(CustomerId=range(400), comment="")
    data = dataset_of(twice)
    assert len(data.test) == pytest.approx(80, abs=2)
    assert not set(data.train.originals.spend) & set(data.test.originals.spend)


@pytest.mark.parametrize(("levels", "warning"), [(2, "too few different"), (5, "copies of 1 row")])
def test_a_table_of_few_different_rows_is_warned_of(levels, warning):
    table = table_of({"dose": np.arange(100) % levels, "y": np.arange(100) / 3})
    assert said(dataset_of(table).warnings, warning)


@pytest.mark.parametrize(
    ("labels", "task", "classes"),
    [
        ([10, -1, 2], "classify", ("-1", "2", "10")),
        ([2.5, 10.0, -0.5], "classify", ("-0.5", "2.5", "10")),
        (["size 10", "Size 9", "big"], "classify", ("big", "Size 9", "size 10")),
        (np.arange(60) * 3, "regress", ()),
    ],
)
def test_labels_of_every_kind(labels, task, classes):
    table = table_of({"result": np.resize(labels, 60), "x": np.arange(60) / 7})
    data = dataset_of(table, target="Result", test_fraction=0)
    assert (data.encoder.schema.task, data.classes) == (task, classes)
    read_back = np.array(classes)[data.train.targets] if classes else data.train.targets
    assert (read_back.astype(np.asarray(labels).dtype) == np.resize(labels, 60)).all()


def test_prices_are_numbers_but_seats_are_categories():
    rows = np.arange(120)
    seats = [f"{row // 2 % 15}{'AB'[row % 2]}" for row in rows]
    table = table_of({"cost": [f"${row},000.50" for row in rows], "seat": seats, "y": rows % 7})
    assert dataset_of(table).encoder.feature_columns == ("cost", *["seat"] * 30)


def test_a_telling_name_beats_the_last_column():
    columns = {"a": [1, 5, 2], "b": [4, 2, 2], "id": [1, 2, 3]}
    assert propose_schema(table_of(columns), Choices()).target.name == "b"
    assert dataset_of({"Species": ["x", "y", "x"]} | columns).target == "Species"


def test_least_squares_gives_the_coefficients_in_original_units():
    rng = np.random.default_rng(0)
    x, z = np.arange(1, 41), rng.normal(5000, 0.1, 40)
    data = dataset_of({"x": x, "z": z, "y": 3 * x - 20 * z + 7}, test_fraction=0)
    solution = np.linalg.lstsq(np.c_[data.train.inputs, np.ones(40)], data.train.targets)[0]
    weight, bias = data.encoder.in_original_units(solution[None, :2], solution[2:])
    np.testing.assert_allclose([*weight[0], *bias], [3, -20, 7], rtol=1e-5)


@pytest.mark.parametrize(
    ("target", "leak"),
    [
        ("stays", lambda frame: frame.stays.map({"yes": "kept", "no": "lost"})),
        ("stays", lambda frame: (frame.stays == "yes") * 9000 + frame.spend),
        ("spend", lambda frame: np.exp(frame.spend / 200)),
    ],
)
def test_a_column_that_gives_the_target_away(shop, target, leak):
    (warning,) = dataset_of(shop.assign(hint=leak), target=target).warnings
    assert "hint" in warning and "plan" not in warning


def test_a_word_among_numbers_and_a_tiny_class_are_warned_of(shop):
    shop = shop.astype({"spend": object})
    shop.loc[2, ["spend", "stays"]] = ["lots", "maybe"]
    data = dataset_of(shop)
    assert said(data.warnings, '"lots" in row 4 of "spend"') and said(data.warnings, "maybe (1)")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "nope"}, 'no column "nope".*"spend"'),
        ({"target": "country"}, "two classes"),
        ({"task": "regress"}, 'in row 2 of "stays"'),
        ({"task": "cluster"}, "classify"),
    ],
)
def test_bad_choices(shop, options, message):
    with pytest.raises(LabError, match=message):
        dataset_of(shop, **options)


def test_limits_after_encoding(shop):
    with pytest.raises(LabError, match="1,000 classes"):
        dataset_of({"x": range(1001), "y": range(1001)}, task="classify")
    table = table_of(shop)
    table = replace(table, limits=Limits(cells=799))
    with pytest.raises(LabError, match="cells after encoding"):
        dataset_of(table)
    table = replace(table, limits=Limits(features=3))
    with pytest.raises(LabError, match="columns after encoding"):
        dataset_of(table)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("label_at", [0, 784])
def test_pixel_tables_become_images(header, label_at):
    images = np.zeros((12, 1, 28, 28), np.uint8)
    images[..., 2:-2, 2:-2] = np.random.default_rng(0).integers(256, size=(12, 1, 24, 24))
    frame = pd.DataFrame(images.reshape(12, -1)).add_prefix("pixel")
    np.testing.assert_array_equal(pixel_rows(table_of(frame[:1], header=header)), images[:1])
    frame.insert(label_at, "kind", np.arange(12) % 3)
    data = dataset_of(table_of(frame, header=header), test_fraction=0)
    np.testing.assert_array_equal(data.train.inputs, images, strict=True)
    assert data.train.targets.tolist() == [0, 1, 2] * 4


def test_other_wide_tables_are_not_images():
    assert (
        pixel_rows(table_of(pd.DataFrame(np.random.default_rng(0).normal(size=(3, 785))))) is None
    )


@pytest.mark.parametrize("dialect", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}])
def test_new_rows_are_encoded_as_in_training(shop, dialect):
    data = dataset_of(shop, test_fraction=0)
    encoder = TableEncoder.from_json(json.loads(json.dumps(data.encoder.to_json())))
    assert encoder == data.encoder
    new = shop[["plan", "comment", "spend"]].rename(columns=str.upper)
    for rows in [range(200), *([row] for row in shop.drop_duplicates("plan").index)]:
        inputs, notes = encoded(encoder, new.iloc[rows], **dialect)
        np.testing.assert_array_equal(inputs, data.train.inputs[rows])
        assert not any(notes)


def test_a_new_row_borrows_the_decimal_mark_of_training():
    data = dataset_of("x;y\n1,234;1\n0,5;2\n7;4\n", test_fraction=0)
    inputs, _ = encoded(data.encoder, "x;other\n1,234;1\n")
    assert inputs[0, 0] == data.train.inputs[0, 0] < 0


@pytest.mark.parametrize("columns", [["stays", "spend", "plan"], ["stays", "country", "plan"]])
@pytest.mark.parametrize("first", [0, 1])
def test_headerless_files_match_by_position(shop, columns, first):
    frame = shop[columns].replace({"007": "basic", "12": "plus"})
    data = dataset_of(table_of(frame, header=False), target="column 1", test_fraction=0)
    for count in (1, 2, 5):
        inputs, _ = encoded(data.encoder, frame.iloc[:count, first:], header=False)
        np.testing.assert_array_equal(inputs, data.train.inputs[:count])
    with pytest.raises(LabError, match="same 2 columns"):
        encoded(data.encoder, frame.iloc[:, 2:], header=False)


def test_surprises_in_new_rows(shop):
    encoder = dataset_of(shop).encoder
    inputs, notes = encoded(encoder, {"spend": [None], "plan": ["gold"]})
    assert not inputs.any()
    assert said(notes, '"gold" in "plan" is not a category', '"spend" is missing')
    with pytest.raises(LabError, match='needs: "spend"'):
        encoded(encoder, shop.drop(columns="spend"))
    with pytest.raises(LabError, match='"lots" in row 2 of "spend"'):
        encoded(encoder, {"spend": ["lots"], "plan": ["A3"]})


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data.pop("target"),
        lambda data: data.update(columns=[]),
        lambda data: data.update(columns=[None]),
        lambda data: data.update(decimal=".\n"),
        lambda data: data["columns"][1].update(scale=2),
        lambda data: data["schema"]["fields"].pop(),
        lambda data: data["schema"]["fields"][0].update(role="boss"),
        lambda data: data.update(positions=[["a"]]),
        lambda data: data.update(positions=["spend"]),
        lambda data: data["columns"][0].update(scale=0),
        lambda data: data["columns"][0].update(means=[float("nan")]),
        lambda data: data["columns"][0].update(means=[10**400]),
        lambda data: data["columns"][0].update(name="plan"),
        lambda data: data["columns"][1]["means"].pop(),
    ],
)
def test_a_damaged_description_is_refused(damage):
    table = table_of({"spend": [1, 2, 4], "plan": ["a", "b", "a"], "y": [3, 1, 2]})
    data = dataset_of(table, test_fraction=0).encoder.to_json()
    damage(data)
    with pytest.raises(LabError, match="damaged"):
        TableEncoder.from_json(data)
