"""Tables of any kind as a header and chunks of cells, before anything is known of their meaning."""

from rumorshape.readers.tables.cells import Column
from rumorshape.readers.tables.table import (
    LINE,
    Table,
    column,
    from_frame,
    from_objects,
    from_parquet,
    numbered,
    pick,
)
from rumorshape.readers.tables.time_column import TimeReader

__all__ = [
    "LINE",
    "Column",
    "Table",
    "TimeReader",
    "column",
    "from_frame",
    "from_objects",
    "from_parquet",
    "numbered",
    "pick",
]
