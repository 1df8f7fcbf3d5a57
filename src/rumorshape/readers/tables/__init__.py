"""Tables of any kind as a header and chunks of cells, before anything is known of their meaning."""

from rumorshape.readers.tables.cells import Column
from rumorshape.readers.tables.numbers import as_numbers
from rumorshape.readers.tables.table import LINE, Table, column, from_frame, from_objects, numbered, pick
from rumorshape.readers.tables.time_column import TimeReader

__all__ = [
    "LINE",
    "Column",
    "Table",
    "TimeReader",
    "as_numbers",
    "column",
    "from_frame",
    "from_objects",
    "numbered",
    "pick",
]
