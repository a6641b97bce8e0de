"""Tables whose columns are named by the format itself: Parquet, and JSON records."""

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from softmax_core.data.tables.sheet import Sheet
from softmax_core.errors import LabError
from softmax_core.limits import Limits, check_limit, check_shape
from softmax_core.messages import listed

_NOT_A_TABLE = "This JSON is not a table. Give a list of records, or one on each line."
_NOT_JSON = re.compile(r"^[ \t]*(```|//|#).*", re.MULTILINE)  # a code fence, or a comment


def read_parquet(content: bytes, limits: Limits) -> Sheet:
    about = pyarrow.parquet.read_metadata(pa.BufferReader(content))
    check_shape(about.num_rows, about.num_columns, limits)
    size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
    check_limit(size, limits.table_bytes, "bytes when unpacked")
    schema = about.schema.to_arrow_schema()
    nested = [field.name for field in schema if pa.types.is_nested(field.type)]
    names = [name for name in schema.names if name not in nested]
    # Repeated text is stored once. Read it as a dictionary, to measure it before expanding it.
    table = pyarrow.parquet.ParquetFile(pa.BufferReader(content), read_dictionary=names).read(names)
    columns = []
    for column in table.columns:
        if pa.types.is_dictionary(column.type):
            for chunk in column.chunks:
                size += pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
            check_limit(size, limits.table_bytes, "bytes when unpacked")
        is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        columns.append(column if is_number else column.cast(pa.string()))
        columns[-1].validate(full=True)
    # Parquet has no categories of numbers, so pandas records them on the side.
    described = (schema.pandas_metadata or {}).get("columns", [])
    categorical = frozenset(c["field_name"] for c in described if c["pandas_type"] == "categorical")
    rows = np.arange(len(table)) + 1
    return Sheet(table.column_names, columns, rows, _nested_note(nested), categorical=categorical)


def is_json(start: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', _bare_json(start)))


def _bare_json(text: str) -> str:
    return _NOT_JSON.sub("", re.sub("\r\n?", "\n", text))


def read_json(text: str, limits: Limits) -> Sheet:
    """A list of records, or a record on each line. Numbers are kept as they were written."""
    check_limit(len(text), limits.workbook_bytes, "bytes of JSON")  # each cell becomes an object
    decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode
    text = _bare_json(text)
    if text.lstrip().startswith("["):
        records = dict(enumerate(decode(text), 1))
    elif text.lstrip().partition("\n")[0].rstrip().endswith("}"):
        lines = enumerate(text.split("\n"), 1)
        records = {number: decode(line) for number, line in lines if line.strip()}
    else:
        records = {1: None}
    if not all(isinstance(record, dict) for record in records.values()):
        raise LabError(_NOT_A_TABLE)
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    check_shape(len(records), len(names), limits)
    columns, nested = {}, []
    for name in names:
        cells = [record.get(name) for record in records.values()]
        if any(isinstance(cell, list | dict) for cell in cells):
            nested.append(name)
        else:
            texts = [json.dumps(cell) if isinstance(cell, bool) else cell for cell in cells]
            columns[name] = pa.chunked_array([texts], pa.string())
    if nested and not columns:
        raise LabError(_NOT_A_TABLE)
    return Sheet(list(columns), list(columns.values()), np.array([*records]), _nested_note(nested))


def _nested_note(names: list[str]) -> list[str]:
    return [f"Left out, as their cells hold lists or records: {listed(names)}."] if names else []
