"""Tables as people save them.

bytes → Table (cells as written) → Schema (what they mean) → values → TableEncoder → Dataset.
New rows take the same way, by the schema that the model stored.
"""

from softmax_core.data.tables.building import schema_notes, table_dataset
from softmax_core.data.tables.encoder import TableEncoder
from softmax_core.data.tables.pixels import pixel_rows
from softmax_core.data.tables.roles import propose_schema
from softmax_core.data.tables.schema import Choices, Schema
from softmax_core.data.tables.table import Table, read_table

__all__ = [
    "Choices",
    "Schema",
    "Table",
    "TableEncoder",
    "pixel_rows",
    "propose_schema",
    "read_table",
    "schema_notes",
    "table_dataset",
]
