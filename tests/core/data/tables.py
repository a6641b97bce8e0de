"""Short ways from a frame, a text or bytes to each stage of reading a table."""

import pandas as pd

from softmax_core.data.tables import Choices, Table, propose_schema, read_table
from softmax_core.data.tables.categories import category_gaps, read_categories
from softmax_core.data.tables.new_rows import expected_by, read_new_rows
from softmax_core.data.tables.numbers import number_field, read_numbers
from softmax_core.data.user_data import Source, from_table


def content_of(source, **dialect):
    if isinstance(source, dict | pd.DataFrame):
        source = pd.DataFrame(source).to_csv(index=False, **dialect)
    return source.encode() if isinstance(source, str) else source


def table_of(source, **dialect):
    return source if isinstance(source, Table) else read_table(content_of(source, **dialect), "t")


def dataset_of(source, target=None, test_fraction=0.2, test=None, roles=(), **choices):
    table, roles = table_of(source), dict(roles) | ({target: "target"} if target else {})
    schema = propose_schema(table, Choices(roles, **choices))
    test = None if test is None else Source("test", content_of(test))
    return from_table(table, "t", schema, test_fraction, test)


def encoded(encoder, source, **dialect):
    """New rows as inputs, and each row's warning."""
    table = read_table(content_of(source, **dialect), "new", expected=expected_by(encoder))
    rows = read_new_rows(table, encoder)
    return encoder.encode(rows.values), rows.warnings(slice(0, len(table)))


def numbers_in(table, name):
    field = number_field(table.columns[name], table.decimal, force=True)
    return read_numbers(table.columns[name], field, table.decimal).values


def values_of(table):
    return {
        name: numbers_in(table, name).tolist()
        if number_field(cells, table.decimal)
        else read_categories(cells, category_gaps(cells))[0].tolist()
        for name, cells in table.columns.items()
    }


def said(sentences, *words):
    return any(all(word in sentence for word in words) for sentence in sentences)
