"""New rows are read by the schema that the model stored, whatever their format."""

import numpy as np
import pandas as pd
import pytest

from softmax_core import LabError
from tests.core.data.tables import dataset_of, encoded
from tests.core.data.test_table_reading import workbook

STEPS = np.arange(20, 100)


def encoder_of(cells):
    return dataset_of({"x": cells, "y": np.arange(len(cells)) / 7}, test_fraction=0).encoder


def read_as(trained, new):
    """What the cells come to, in the unit of training, and their warnings."""
    encoder = encoder_of(trained)
    inputs, warnings = encoded(encoder, new if isinstance(new, bytes) else {"x": new})
    return inputs[:, 0] * encoder.columns[0].scale + encoder.columns[0].means[0], warnings


@pytest.mark.parametrize(
    ("trained", "new", "values"),
    [
        (STEPS / 100, ["42%", "95%"], [0.42, 0.95]),
        (STEPS, ["42%", "95%"], [42, 95]),
        ([f"{n}%" for n in STEPS], workbook([["x"], [0.42], [0.95]]), [42, 95]),
        ([f"{n}%" for n in STEPS], ["42", "95 %"], [42, 95]),
        ([f"{n / 40}%" for n in STEPS], ["1.2"], [1.2]),
        ([f"{n / 10} kg" for n in STEPS], ["5000 g", "2KG", "3"], [5, 2, 3]),
        ([f"{n} cm" for n in STEPS], ["0.5 m"], [50]),
        (STEPS * 1000, ["$25,000.00", "$30k"], [25_000, 30_000]),
        (STEPS, ["25 m"], [25]),
        (STEPS % 2, ["TRUE", "no"], [1, 0]),
    ],
    ids=range(10),
)
def test_a_number_means_the_same_however_it_is_written(trained, new, values):
    found, warnings = read_as(trained, new)
    np.testing.assert_allclose(found, values, atol=1e-9)
    assert not any(warnings)


@pytest.mark.parametrize(
    ("trained", "cell", "warning"),
    [
        ([f"{n} kg" for n in STEPS], "50 lb", '"50 lb" in "x" is not a number in "kg"'),
        ([f"${n}" for n in STEPS], "€50", '"€50" in "x" is not a number in "$"'),
        (STEPS, "tbc", '"tbc" in "x" is not a number'),
        (STEPS, "50000", "far outside the training range of 20 to 99"),
        (STEPS + 20, "0.05", "far outside"),
        (STEPS, "-9999", "far outside"),
        (STEPS, "NA", '"NA" in "x" is missing'),
    ],
    ids=range(7),
)
def test_a_cell_that_cannot_be_trusted_is_flagged_on_its_own_row(trained, cell, warning):
    first, second, third = read_as(trained, [cell, "50", "105"])[1]
    assert warning in first and second == third == ""


def test_what_cannot_be_read_at_all_is_refused_by_name():
    with pytest.raises(LabError, match=r'number in "kg" where there is "5 lb" in row 2 of "x"'):
        read_as([f"{n} kg" for n in STEPS], ["5 lb", "6 lb"])
    with pytest.raises(LabError, match=r"could be 1\.2 or 0\.012"):
        read_as(STEPS / 60, ["1.2%"])


@pytest.mark.parametrize(
    ("trained", "new"),
    [
        (["TRUE", "FALSE"], ["1", "0"]),
        (["Yes", "No"], ["true", "N"]),
        (["WAHR", "FALSCH"], ["True", "0.0"]),
        (["M", "F"], ["m", "f."]),
        (["NA", "EU"], [" NA", "EU"]),
        (["2.50", "none of these"], ["2.5", "None of these"]),
    ],
)
def test_a_category_means_the_same_however_it_is_written(trained, new):
    encoder = encoder_of(trained * 2 + trained[1:])
    inputs, warnings = encoded(encoder, {"x": new})
    np.testing.assert_array_equal(inputs, encoded(encoder, {"x": trained})[0])
    assert not any(warnings) and inputs.all()


def test_trainings_gap_marks_stay_gaps():
    encoder = encoder_of(np.where(STEPS % 10, STEPS, -9999))
    inputs, warnings = encoded(encoder, "x,z\n-9999.0,1\n,1\nNA,1\n")
    assert (inputs == inputs[1]).all() and inputs[0, 1] > 0 and not any(warnings)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    ("first", "is_data"),
    [
        ("tbc,tbc,red", True),
        ("tbc,soon,", True),
        ("N/A,N/A,", True),
        ("-,-,red", True),
        ("-,-,-", False),
        ("kg,–,", False),
        ("(grams),[m],", False),
    ],
)
def test_each_row_of_data_gets_one_answer_and_no_other_row_does(first, is_data, header):
    colours = np.resize(["red", "blue"], 80)
    frame = pd.DataFrame({"a": STEPS / 3, "b": STEPS % 7, "colour": colours, "y": STEPS / 9})
    encoder = dataset_of(frame.to_csv(index=False, header=header)).encoder
    above = "Report\n\na,b,colour\n" if header or not first.endswith("red") else ""
    warnings = encoded(encoder, f"{above}{first}\n9,2,red\n8,3,blue\n7,3,blue\n")[1]
    assert list(map(bool, warnings)) == [True] * is_data + [False] * 3


def test_the_sheet_with_the_models_columns_is_found():
    book = workbook([["about", "this"]] * 50, [["x"], [30]])
    assert read_as(STEPS, book)[0] == pytest.approx([30])
