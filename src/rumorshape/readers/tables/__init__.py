"""Tables of any kind as a header and chunks of cells, before anything is known of their meaning."""

from rumorshape.readers.tables.cells import Column, UnclearTableError
from rumorshape.readers.tables.table import (
    LINE,
    Table,
    column,
    from_frame,
    from_objects,
    numbered,
    pick,
)
from rumorshape.readers.tables.time_column import TimeReader, as_numbers

__all__ = [
    "LINE",
    "Column",
    "Table",
    "TimeReader",
    "UnclearTableError",
    "as_numbers",
    "column",
    "from_frame",
    "from_objects",
    "numbered",
    "pick",
]
