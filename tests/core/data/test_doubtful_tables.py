"""Where a table could mean two things, it is read rightly, or the doubt is named."""

import numpy as np
import pandas as pd
import pytest

from softmax_core.data.tables.new_rows import expected_by, read_new_rows
from softmax_core.data.tables.table import read_table
from tests.core.data.tables import dataset_of, said, table_of

N = 100
ROWS = np.arange(N)
NOISE, OTHER = np.random.default_rng(0).normal(size=(2, N)).round(2)
LABEL = np.resize(["a", "b"], N)


def read_as(training, new):
    encoder = dataset_of(training, test_fraction=0).encoder
    table = read_table(new.encode(), "new", expected=expected_by(encoder))
    rows = read_new_rows(table, encoder)
    return rows.values["x"].tolist(), list(map(bool, rows.warnings(slice(0, len(table)))))


@pytest.mark.parametrize(
    ("trained", "new", "values", "flagged"),
    [
        ([f"{n}%" for n in ROWS], "1", [100], [True]),
        ([f"{n}%" for n in ROWS], "1\n50", [1, 50], [False, False]),
        (ROWS * 0.03, "2%\n4%", [2, 4], [True, True]),
        (ROWS * 0.03, "2%\n42%", [0.02, 0.42], [False, False]),
        ([f"{400 + 100 * n}m" for n in ROWS], "800m\n5k", [800, 5350], [False, True]),
    ],
    ids=range(5),
)
def test_a_cell_with_two_readings_is_flagged(trained, new, values, flagged):
    assert read_as({"x": trained, "y": NOISE}, f"x\n{new}\n") == (pytest.approx(values), flagged)


@pytest.mark.parametrize("new", ["x,h\n5000 g,1\n", "x,h\ng,m\n5000,1\n", "x,h\n(g),-\n5000,1\n"])
@pytest.mark.parametrize(("units", "suffix"), [("kg,m,s\n", ""), ("", " kg")])
def test_a_row_of_units_gives_its_columns_their_units(units, suffix, new):
    if suffix and ",m" in new:
        new = new.replace(",m", ",")
    rows = "".join(f"{n % 30 + 1}{suffix},{NOISE[n]},{OTHER[n]}\n" for n in ROWS)
    assert read_as(f"x,h,y\n{units}{rows}", new) == ([5], [False])


@pytest.mark.parametrize(
    ("name", "values", "role", "warned"),
    [
        ("temperature", ROWS - 20, "number", False),
        ("hours", ROWS + 1, "left out", True),
        ("person", ROWS % 7 + 1, "number", False),
        ("PatientCode", 5000 + ROWS // 4 * 7, "group", False),
        ("store_id", ROWS % 25, "group", True),
        ("race", np.resize(["400m", "800m", "1500m", "5k", "10k"], N), "category", False),
        ("term", np.resize(["3M", "6M", "12M", "0", "1"], N), "category", False),
        ("pay", [f"{40 + n}k" if n else "52" for n in ROWS], "number", True),
        ("dose", np.where(ROWS % 15, ROWS % 11, "pending"), "category", True),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubtful_role_is_warned_of(name, values, role, warned):
    data = dataset_of({name: values, "x": NOISE, "label": LABEL})
    assert data.encoder.fields[name].role == role
    assert said(data.warnings, f'"{name}"') == warned


@pytest.mark.parametrize(
    ("name", "values", "span"),
    [
        ("size", [f"{200 + n} {'ml' if n % 20 else 'ML'}" for n in ROWS], (200, 299)),
        ("price", np.where(ROWS % 15, 49 + ROWS, 999), (50, 999)),
        ("balance", np.where(ROWS == 3, -99, ROWS * 50), (-99, 4950)),
    ],
    ids=range(3),
)
def test_real_values_stay_as_they_are(name, values, span):
    assert dataset_of({name: values, "y": NOISE}, "y", 0).encoder.columns[0].span == span


@pytest.mark.parametrize("classes", [("F", "N", "T", "Y"), ("APAC", "EMEA", "NA")])
def test_codes_are_classes_of_their_own(classes):
    assert dataset_of({"x": NOISE, "label": np.resize(classes, N)}).classes == classes


@pytest.mark.parametrize(
    ("header", "first"),
    [("", "n.d.,0.14,a"), ("u,v,w\n", "<18,,c"), ("u,v,w\n", "tbc,,2024-01-01")],
)
def test_an_odd_first_row_is_still_data(header, first):
    rest = pd.DataFrame({"u": NOISE, "v": OTHER, "w": LABEL}).to_csv(header=False, index=False)
    assert len(table_of(f"{header}{first}\n{rest}")) == N + 1


def test_a_row_number_is_not_the_target():
    assert dataset_of({"x": NOISE, "类别": LABEL, "行": ROWS + 1}).target == "类别"
