import bz2
import datetime
import gzip
import io
import json
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from softmax_core.data.tables import read_table
from softmax_core.data.tables.formats import read_sheet
from softmax_core.data.tables.sheet import Request
from softmax_core.errors import LabError
from softmax_core.limits import Limits
from tests.core.data.tables import dataset_of, numbers_in, values_of
from tests.support import ROOT, zipped

CSV = "größe,town,count\n1.5,Köln,3\n-2.25,München,4\n1234.5,Düsseldorf,5\n0.125,Köln,6\n"
EXPECTED = {
    "größe": [1.5, -2.25, 1234.5, 0.125],
    "town": ["Köln", "München", "Düsseldorf", "Köln"],
    "count": [3, 4, 5, 6],
}
GERMAN = CSV.replace(",", ";").replace(".", ",")


def read(text, **options):
    return read_table(text if isinstance(text, bytes) else text.encode(), "test.csv", **options)


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def ods(rows, repeat=1):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p>'
        return f'<table:table-cell office:value-type="float" office:value="{value}">'

    start = f'<table:table-row table:number-rows-repeated="{repeat}">'
    body = "".join(
        start + "".join(cell(v) + "</table:table-cell>" for v in row) + "</table:table-row>"
        for row in rows
    )
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<x><table:table table:name="A">{body}</table:table></x>')
    return file.getvalue()


ROWS = [[*EXPECTED], *zip(*EXPECTED.values(), strict=True)]
RECORDS = pd.DataFrame(EXPECTED).to_dict("records")
ARFF = "% About\n@RELATION t\n@attribute größe real\n@attribute 'town' string\n"
SAVED = {
    "ods": ods(ROWS),
    "xls": (ROOT / "tests/core/data/towns.xls").read_bytes(),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zip": zipped({"data/t.csv": CSV, "README.txt": "About", "__MACOSX/._t.csv": ""}),
    "json": json.dumps(RECORDS, indent=1),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "arff": ARFF
    + "@attribute count integer\n@data\n"
    + CSV.partition("\n")[2].replace("Köln", "'Köln'"),
    "json lines, pasted": "```json\r// towns\r" + "\r".join(map(json.dumps, RECORDS)) + "\r```",
    "names in single quotes": CSV.replace("größe,town,count", "'größe','town','count'"),
    "aligned": pd.DataFrame(EXPECTED).to_string(index=False),
    "spaces and decimal commas": GERMAN.replace(";", " "),
    "spaces and quotes": CSV.replace(",", " ").replace("Köln", '"Köln"'),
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
    assert values_of(read(SAVED[way])) == EXPECTED


@pytest.mark.parametrize(
    ("text", "last_row"),
    [
        ("1,5;2,5\n3,5;4,5\n", ["3,5", "4,5"]),
        ("size, cm;mass, g\n1,5;2,5\n3,5;4,5\n", ["3,5", "4,5"]),
        ("n,pressure\n1,120;80\n2,130;85\n", ["2", "130;85"]),
        ("n, m, tags\n1, 2, a|b\n3, 4, c|d\n", ["3", "4", "c|d"]),
        ("1,2,a|b\n3,4,c|d\n", ["3", "4", "c|d"]),
        ("1\t7,8,9,x\n2\t4,5,6,y\n", ["2", "4,5,6,y"]),
        ('"a;b;c",1\n"d;e;f",2\n', ["d;e;f", "2"]),
        ('n;text\n1;"a,b\nc,d\ne,f\ng,h"\n2;x\n', ["2", "x"]),
        ("Survey, May\nn|name\n1|Li, Bo\n2|Doe, Al\n3|Wu, Yi\nSource: a, b\n", ["3", "Wu, Yi"]),
        ("# note\n" * 9 + "a;b\n" + "1;2\n" * 12 + "3;4\n", ["3", "4"]),
        ("word\nred\nblue\ngreen\npink\nblack;white\n", ["black;white"]),
    ],
)
def test_the_separator_is_told_from_the_same_marks_in_values(text, last_row):
    sheet = read_sheet(text.encode(), "test.csv", Request())
    assert [column[-1].as_py().strip() for column in sheet.columns] == last_row


@pytest.mark.parametrize(
    ("way", "rows"),
    [
        ("plain", [2, 3, 4, 5]),
        ("title", [4, 5, 6, 7]),
        ("units", [3, 4, 5, 6]),
        ("empty rows", [2, 6, 7, 8]),
        ("two files in one", [2, 3, 5, 6]),
        ("xlsx", [4, 5, 6, 7]),
        ("arff", [7, 8, 9, 10]),
        ("parquet", [1, 2, 3, 4]),
    ],
)
def test_row_numbers_are_the_sheets_own(way, rows):
    assert read(SAVED[way]).rows.tolist() == rows


def test_row_numbers_count_what_is_skipped_and_a_tall_cell_once():
    assert read('"a\nb",c\n1,"x\ny"\nA remark\n2,z\n3,z\n4,z\n').rows.tolist() == [2, 4, 5, 6]
    assert read(workbook([[], [], [None, "a", "b"], [None, 1, 2]])).rows.tolist() == [4]


def test_the_sheet_and_the_header_can_be_chosen():
    book = workbook([["a", "b"], [1, 2]], ROWS)
    assert list(read(book, sheet="sheet1").columns) == ["a", "b"]
    assert len(read(book, header=False)) == 5
    assert list(read("10,20\n1,2\n3,4\n", header=True).columns) == ["10", "20"]
    with pytest.raises(LabError, match=r'no sheet "x".*"Sheet2"'):
        read(book, sheet="x")
    with pytest.raises(LabError, match="not a workbook"):
        read(CSV, sheet="x")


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
        ("xlsx", 'sheet "Sheet2" is used'),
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
        ("3,van,9\n1,2dr,5\n2,4dr,6\n0,4dr,7\n", ["column 1", "column 2", "column 3"], 4),
        ("1,tbc,9\n1,2,5\n2,4,6\n0,4,7\n", ["column 1", "column 2", "column 3"], 4),
        ('"a" "b"\n"1" 2.5 "p q"\n"2" 3 "r"\n', ["column 1", "a", "b"], 2),
        (
            "k,400,402,404,406,408\np,1,5,2,4,3\nq,2,1,2,1,9\n",
            ["k", "400", "402", "404", "406", "408"],
            2,
        ),
    ],
)
def test_the_header_is_told_from_the_data(text, names, rows):
    table = read(text)
    assert (list(table.columns), len(table)) == (names, rows)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,234.50", "($2)", "-$3"], [1234.5, -2, -3]),
        (["1.234,5 €", "1.234", "2\u00a0000,5"], [1234.5, 1234, 2000.5]),
        (["1,234", "0,5", "−2"], [1.234, 0.5, -2]),
        (["1,234", "12,000", "5"], [1234, 12000, 5]),
        (["12 kg", "13kg", "300 g", "2 lb"], [12, 13, 0.3, np.nan]),
        (["25k", "900", "1.5M", "2m"], [25_000, 900, 1.5e6, 2e6]),
        (["$25k", "$900", "$1m"], [25_000, 900, 1e6]),
        (["2.5万", "8000", "1亿"], [25_000, 8000, 1e8]),
        (["10k", "5k"], [10, 5]),
        (["5 m", "7", "8 m", "50 cm"], [5, 7, 8, 0.5]),
        (["42%", "0.5", "90%"], [42, 50, 90]),
        (["42%", "50", "90%"], [42, 50, 90]),
        (["1e-9", "2e-9", "3E-9"], [1e-9, 2e-9, 3e-9]),
        (["NA", "?", "#DIV/0!", "inf", "5-", "7%"], [*[np.nan] * 4, -5, 7]),
    ],
)
def test_numbers_as_people_write_them(cells, numbers):
    table = read("x,n\n" + "".join(f'"{cell}",1\n' for cell in cells))
    np.testing.assert_array_equal(numbers_in(table, "x"), numbers)


def test_one_column_settles_the_decimal_mark_of_another():
    table = read("mass;length\n3.750;39,1\n4.100;40,3\n")
    assert numbers_in(table, "mass").tolist() == [3750, 4100]


def test_an_ambiguous_number_is_not_guessed():
    with pytest.raises(LabError, match=r'"1,234" in row 3 of "x" could be 1234 or 1\.234'):
        dataset_of("x\ty\n5\t1\n1,234\t2\n7\t3\n")


def test_codes_keep_their_zeros_and_words_get_one_spelling():
    table = read("zip,sex,gene\n01234,male,Aa\n99999,Male.,AA\n00501,male,aa\n")
    assert values_of(table) == {
        "zip": ["01234", "99999", "00501"],
        "sex": ["male"] * 3,
        "gene": ["Aa", "AA", "aa"],
    }


def test_dates_flags_and_lists_in_typed_formats():
    day = datetime.date(2024, 1, 31)
    table = read(pd.DataFrame({"day": [day], "ok": [True], "tags": [["a"]]}).to_parquet())
    assert values_of(table) == {"day": ["2024-01-31"], "ok": ["true"]}
    assert "tags" in table.notes[0]
    table = read(workbook([["day", "ok", "x"], [day, True, 1.234]]))
    assert values_of(table) == {"day": ["2024-01-31"], "ok": ["True"], "x": [1.234]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("Title\na,b\n1,2\n\n3,4,5\n6,7\n8,9\n1,3\n", 'Row 5 has 3 cells.*"3,4,5"'),
        ('a,b\n1,x\n2,"y\n3,z\n4,w\n', "never closed"),
        ('a,b\n1,2\n3,4\n5,6\n"2,y\n3,z\n4,w\n', "never closed"),
        (SAVED["gzip"][:-9], "damaged"),
        (SAVED["xlsx"][:-99], "damaged"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(32)) * 9, "is a picture"),
        (bytes(range(32)) * 9, "not a table"),
        ("a,b\n1,2\n3\n4,5\n6,7\n", "Row 3 has 1 cell"),
        (b"%PDF-1.7", "is a PDF"),
        (b"SQLite format 3\0", "is an SQLite"),
        (gzip.compress(b"X\n\0\0\0\x03"), "is an R data"),
        (b"\x80\x04\x95", "is a pickle"),
        ("<html><table>", "is an HTML"),
        ('{"a": [1, 2], "b": [3, 4]}', "JSON is not a table"),
        (zipped({"word/document.xml": ""}), "is a Word"),
        (zipped({"train.csv": CSV, "test.csv": CSV}), 'several tables: "test.csv", "train.csv"'),
        (ods([[1] * 99], repeat=10**6), "cells in a sheet"),
    ],
    ids=range(18),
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


@pytest.mark.parametrize(
    "way", ["plain", "windows", "utf-16", "xlsx", "parquet", "ods", "arff", "json", "aligned"]
)
def test_a_mutated_file_gives_a_dataset_or_a_message(way):
    rng = np.random.default_rng(0)
    original = SAVED[way] if isinstance(SAVED[way], bytes) else SAVED[way].encode()
    for _ in range(25):
        content = bytearray(original)
        content[rng.integers(len(content))] = rng.choice(list(b'\n",;.0x\0\xff'))
        try:
            dataset = dataset_of(bytes(content), test_fraction=0)
        except LabError:
            continue
        assert len(dataset.train) >= 2
