"""Tables as people save them: bytes → Table → Dataset, and new rows → inputs."""

from softmax_core.data.tables.building import table_dataset
from softmax_core.data.tables.encoder import TableEncoder
from softmax_core.data.tables.pixels import pixel_rows
from softmax_core.data.tables.table import Table, read_table
from softmax_core.data.tables.targets import guess_target, guess_task

__all__ = [
    "Table",
    "TableEncoder",
    "guess_target",
    "guess_task",
    "pixel_rows",
    "read_table",
    "table_dataset",
]
