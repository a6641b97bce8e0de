import datetime
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from softmax_core.data.tables import read_table, table_dataset
from softmax_core.data.tables.numbers import as_numbers
from softmax_core.errors import LabError
from softmax_core.limits import Limits

CSV = "größe,town,count\n1.5,Köln,3\n-2.25,München,4\n1234.5,Düsseldorf,5\n0.125,Köln,6\n"
EXPECTED = {
    "größe": [1.5, -2.25, 1234.5, 0.125],
    "town": ["Köln", "München", "Düsseldorf", "Köln"],
    "count": [3, 4, 5, 6],
}
GERMAN = CSV.replace(",", ";").replace(".", ",")


def read(text):
    return read_table(text if isinstance(text, bytes) else text.encode(), "test.csv")


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


SAVED = {
    "plain": CSV,
    "tabs": CSV.replace(",", "\t"),
    "decimal commas": GERMAN,
    "windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CSV.replace("\n", "\r"),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": ("Title\n\n" + CSV).replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CSV.encode(), mtime=0),
    "title": "Survey of towns\n\n" + CSV,
    "title from a spreadsheet": "Survey of towns,,\nRows:,4,\n,,\n" + CSV,
    "sep line": "sep=;\n" + GERMAN,
    "units": CSV.replace("count\n", "count\n(m),,(items)\n"),
    "dashes": CSV.replace("count\n", "count\n-,-,-\n"),
    "empty rows": CSV.replace("3\n", "3\n\n,,\n  \n"),
    "spaces": CSV.replace(",", " , "),
    "trailing separator": CSV.replace("\n", ",\n"),
    "totals": CSV + ",Total,18\n",
    "footer": CSV + "Source: a survey\n",
    "two files in one": CSV.replace("4\n", "4\ngröße,town,count\n"),
    "xlsx": workbook(
        [["Notes"]], [["Title"], [], [*EXPECTED], *zip(*EXPECTED.values(), strict=True)]
    ),
    "parquet": pd.DataFrame(EXPECTED).to_parquet(),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_table(way):
    frame = read(SAVED[way]).frame
    assert frame.to_dict("list") == EXPECTED
    assert frame.index.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("way", "said"),
    [
        ("title", "Survey of towns"),
        ("units", "(items)"),
        ("empty rows", "empty rows"),
        ("totals", "totals"),
        ("footer", "Source: a survey"),
        ("two files in one", "repeated header"),
        ("decimal commas", "decimal comma"),
        ("xlsx", "largest sheet"),
    ],
)
def test_what_was_skipped_or_assumed_is_noted(way, said):
    assert said in " ".join(read(SAVED[way]).notes)


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1.5,2,a\n2.5,3,b\n", ["column 1", "column 2", "column 3"], 2),
        ("1.5,?,a\n2.5,3,b\n", ["column 1", "column 2", "column 3"], 2),
        ("1.5,2,a\n", ["column 1", "column 2", "column 3"], 1),
        ("red,yes\nblue,no\nred,no\nblue,yes\n", ["column 1", "column 2"], 4),
        ("1,a\n2,b\nabout 3,a\n4,b\n5,a\n6,b\n", ["column 1", "column 2"], 6),
        ("colour,ok\nred,yes\nblue,no\n", ["colour", "ok"], 2),
        ("x,kind\nabout 1,a\n2,b\n3,a\n4,b\n", ["x", "kind"], 4),
        ("land,2019,2020\nA,5,1\nB,7,3\n", ["land", "2019", "2020"], 2),
        ("0,1,2\n5,1,7\n7,3,1\n", ["0", "1", "2"], 2),
        ("a,a,\n1,2,3\n", ["a", "a (2)", "column 3"], 1),
        ("a,b\nr1,1,2\nr2,3,4\n", ["column 1", "a", "b"], 2),
        ('"a\nb",c\n1,2\n3,4\n', ["a b", "c"], 2),
        ("x\n1.5\n", ["x"], 1),
    ],
)
def test_the_header_is_told_from_the_data(text, names, rows):
    frame = read(text).frame
    assert (list(frame.columns), len(frame)) == (names, rows)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,234.50", "($2)", "-$3"], [1234.5, -2, -3]),
        (["1.234,5 €", "1.234", "2\u00a0000,5"], [1234.5, 1234, 2000.5]),
        (["1,234", "0,5", "−2"], [1.234, 0.5, -2]),
        (["1,234", "12,000", "5"], [1234, 12000, 5]),
        (["12 kg", "13kg", "300 g"], [12, 13, np.nan]),
        (["1e-9", "2e-9", "3E-9"], [1e-9, 2e-9, 3e-9]),
        (["NA", "?", "#DIV/0!", "inf", "5-", "7%"], [*[np.nan] * 4, -5, 7]),
    ],
)
def test_numbers_as_people_write_them(cells, numbers):
    table = read("x,n\n" + "".join(f'"{cell}",1\n' for cell in cells))
    np.testing.assert_array_equal(as_numbers(table.frame["x"], table.decimal), numbers)


def test_one_column_settles_the_decimal_mark_of_another():
    table = read("mass;length\n3.750;39,1\n4.100;40,3\n")
    assert as_numbers(table.frame["mass"], table.decimal).tolist() == [3750, 4100]


def test_an_ambiguous_number_is_not_guessed():
    with pytest.raises(LabError, match=r'"1,234" in row 2 of "x" could be 1234 or 1\.234'):
        table_dataset(read("x\ty\n5\t1\n1,234\t2\n7\t3\n"), "t")


def test_codes_keep_their_zeros_and_words_get_one_spelling():
    table = read("zip,sex,gene\n01234,male,Aa\n99999,Male.,AA\n00501,male,aa\n")
    assert table.frame.to_dict("list") == {
        "zip": ["01234", "99999", "00501"],
        "sex": ["male"] * 3,
        "gene": ["Aa", "AA", "aa"],
    }
    assert '"Male." as "male"' in table.notes[0]


def test_dates_flags_and_lists_in_typed_formats():
    day = datetime.date(2024, 1, 31)
    table = read(pd.DataFrame({"day": [day], "ok": [True], "tags": [["a"]]}).to_parquet())
    assert table.frame.to_dict("list") == {"day": ["2024-01-31"], "ok": ["true"]}
    assert "tags" in table.notes[0]
    frame = read(workbook([["day", "ok", "x"], [day, True, 1.234]])).frame
    assert frame.to_dict("list") == {"day": ["2024-01-31"], "ok": ["True"], "x": [1.234]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("Title\na,b\n1,2\n\n3,4,5\n6,7\n8,9\n1,3\n", 'Line 5 has 3 cells.*"3,4,5"'),
        ('a,b\n1,x\n2,"y\n3,z\n4,w\n', "never closed"),
        ('a,b\n1,2\n3,4\n5,6\n"2,y\n3,z\n4,w\n', "never closed"),
        (SAVED["gzip"][:-9], "damaged"),
        (SAVED["xlsx"][:-99], "damaged"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(32)) * 9, "not a table"),
    ],
    ids=range(7),
)
def test_a_broken_file_is_refused_with_the_cause(content, message):
    with pytest.raises(LabError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("limit", "value", "content", "message"),
    [
        ("table_bytes", 50, CSV, "50 bytes"),
        ("table_bytes", 999, gzip.compress(b"1,2\n" * 999), "unpacked"),
        ("table_bytes", 99_999, pd.DataFrame({"a": ["x" * 999] * 999}).to_parquet(), "unpacked"),
        ("workbook_bytes", 999, SAVED["xlsx"], "unpacked"),
        ("cells", 10**6, b"1," * 5001 + b"1\n", "5,000 columns"),
        ("cells", 11, CSV, "11 cells"),
        ("cells", 11, SAVED["parquet"], "11 cells"),
    ],
    ids=range(7),
)
def test_limits(limit, value, content, message):
    with pytest.raises(LabError, match=f"over the limit.*{message}"):
        read_table(content.encode() if content == CSV else content, "t", Limits(**{limit: value}))


def test_a_far_off_cell_does_not_become_a_huge_sheet():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["ZZ50000"] = 1
    book.save(file)
    with pytest.raises(LabError, match="cells in a sheet"):
        read(file.getvalue())


def test_a_zip_of_something_else_is_not_a_workbook():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("data.csv", CSV)
    with pytest.raises(LabError, match="zip archive"):
        read(file.getvalue())


@pytest.mark.parametrize("way", ["plain", "windows", "utf-16", "xlsx", "parquet"])
def test_a_mutated_file_gives_a_dataset_or_a_message(way):
    rng = np.random.default_rng(0)
    original = SAVED[way] if isinstance(SAVED[way], bytes) else SAVED[way].encode()
    for _ in range(25):
        content = bytearray(original)
        content[rng.integers(len(content))] = rng.choice(list(b'\n",;.0x\0\xff'))
        try:
            dataset = table_dataset(read(bytes(content)), "t", test_fraction=0)
        except LabError:
            continue
        assert len(dataset.train) >= 2
