"""The schema as a table of columns, in which roles, units and missing values can be changed."""

from collections.abc import Callable
from typing import Any, get_args

import streamlit as st
from markupsafe import Markup

from softmax_core.data.tables import Schema, Table
from softmax_core.data.tables.dates import ORDERS, UNCLEAR
from softmax_core.data.tables.schema import Field, Role
from softmax_core.data.tables.values import count_gaps
from softmax_core.messages import split_list
from softmax_ui.widgets import browser, markup
from softmax_ui.widgets.markup import tag

PAGE, EXAMPLES = 40, 4
ROLES = get_args(Role)
HELP = (
    "Numbers are standardised, categories one-hot encoded, text counted by word, and dates split "
    "into trend and season. Rows with the same group stay on one side of the split. Values "
    "to treat as missing, such as NA or -999, are listed with commas. The model keeps this table, "
    "and reads new rows by it."
)


def show(
    table: Table, schema: Schema, edits: int, on_edit: Callable[[str, str, Any], None]
) -> None:
    """`on_edit` gets a column's name, then "role", "units" or "gaps", then the new value."""
    fields, start = schema.fields, 0
    st.subheader("Columns", anchor=False, help=HELP)
    if len(fields) > PAGE:
        start = st.selectbox(
            "Columns shown",
            range(0, len(fields), PAGE),
            format_func=lambda i: f"{i + 1} to {min(i + PAGE, len(fields))} of {len(fields):,}",
            label_visibility="collapsed",
            width=240,
        )

    def receive(event: dict[str, str]) -> None:
        what, _, position = event["name"].partition(" ")
        value = split_list(event["value"]) if what == "gaps" else event["value"][:20]
        if what in ("units", "gaps") or (what == "role" and value in ROLES):
            on_edit(fields[int(position)].name, what, value)

    rows = [_row(table, schema, i) for i in range(start, min(start + PAGE, len(fields)))]
    html = markup.table({name: [row[name] for row in rows] for name in rows[0]})
    data = {"html": str(html), "css": browser.asset("schema.css"), "edits": edits}
    browser.mount("schema", "schema", data, receive)


def _row(table: Table, schema: Schema, position: int) -> dict[str, Any]:
    field = schema.fields[position]
    cells, is_used = table.columns[field.name], field.role != "left out"

    def text_box(what: str, label: str, value: str) -> Markup:
        name, about = f"{what} {position}", f"{label} of {field.name}"
        return tag("input", data_name=name, value=value, aria_label=about, placeholder=label)

    examples = "  ·  ".join(text[:40] for text in cells.sample[:EXAMPLES])
    unit = text_box("units", "Unit", field.unit) if schema.holds_numbers(field) else Markup()
    if field.role == "date" or field.reason == UNCLEAR:
        about = {"data_name": f"units {position}", "aria_label": f"Order of {field.name}"}
        unit = tag("select.order", *_options(("", *ORDERS), field.unit), **about)
    missing = text_box("gaps", "Missing values", ", ".join(field.gaps))
    gaps = count_gaps(table, schema, field)
    return {
        "Column": tag("span.sl-clip", field.name, title=field.name),
        "Examples": tag("span.sl-clip.sl-note", examples, title=examples),
        "Role": _role_menu(field, position) + tag("span.sl-note", field.reason),
        "Unit": unit,
        "Treat as missing": missing if is_used else "",
        "Gaps": tag("span.gaps", f"{gaps:,}") if gaps else "",
    }


def _role_menu(field: Field, position: int) -> Markup:
    about = {"aria_label": f"Role of {field.name}", "data_role": field.role}
    return tag("select", *_options(ROLES, field.role), data_name=f"role {position}", **about)


def _options(values: tuple[str, ...], chosen: str) -> list[Markup]:
    selected = {chosen: {"selected": ""}}
    return [
        tag("option", value.capitalize() or "–", value=value, **selected.get(value, {}))
        for value in values
    ]
