"""A table of any kind as a header and a stream of rows: frames here, and files in the modules beside."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from rumorshape.errors import InputError
from rumorshape.readers import limits
from rumorshape.readers.tables.cells import Column

#: The column that numbers the rows, under a name that no user's column has.
LINE = "\x1fline"


@dataclass(frozen=True)
class Table:
    name: str
    #: ``csv``, ``excel``, ``parquet``, ``jsonl``, or ``table`` for one in memory.
    format: str
    header: Sequence[str]
    #: Yields the given columns and `LINE`, a batch at a time.
    chunks: Callable[[Sequence[str]], Iterator[pl.DataFrame]]
    #: The same for the first rows alone, where `chunks` can be called only once or would cost much more.
    first_rows: Callable[[Sequence[str]], pl.DataFrame] | None = None
    encoding: str | None = None

    def sample(self) -> pl.DataFrame:
        """The first rows of every column that has a name, to judge the table by."""
        every = list(dict.fromkeys(filter(None, self.header)))
        rows = self.first_rows(every) if self.first_rows else next(self.chunks(every), None)
        if rows is None:
            return pl.DataFrame(schema={**dict.fromkeys(every, pl.String), LINE: pl.UInt32})
        return rows.head(limits.SAMPLE_ROWS)


def column(chunk: pl.DataFrame, name: str, file: str) -> Column:
    return Column(chunk.get_column(name), chunk.get_column(LINE), file)


def pick(rows: pl.DataFrame, header: Sequence[str], wanted: Sequence[str], lines: pl.Series) -> pl.DataFrame:
    """The `wanted` columns of `rows`, whose own column names mean nothing, with `lines`."""
    picked = [rows.to_series(header.index(name)).alias(name) for name in wanted]
    return pl.DataFrame([*picked, lines.cast(pl.UInt32).alias(LINE)])


def numbered(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, dtype=pl.UInt32, eager=True)


def from_frame(frame: Any, name: str) -> Table:
    """A Polars, pandas or Arrow table. Only the columns that are wanted get converted."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if type(frame).__module__.startswith("pandas") and hasattr(frame, "columns"):
        frame = frame.reset_index([level for level in frame.index.names if level and level not in frame])
        header = [str(label) for label in frame.columns]

        def series(position: int, count: int | None) -> pl.Series:
            return _from_pandas(frame.iloc[:count, position])

    elif hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "schema"):
        frame = frame if isinstance(frame, pl.DataFrame) else pl.DataFrame(frame)
        header = frame.columns

        def series(position: int, count: int | None) -> pl.Series:
            values: pl.Series = frame.to_series(position)[:count]
            return values

    else:
        raise InputError(
            f"A {type(frame).__name__} cannot be read. Give a path, a Polars, pandas or Arrow table, or a "
            "networkx graph."
        )

    def take(wanted: Sequence[str], count: int | None = limits.SAMPLE_ROWS) -> pl.DataFrame:
        rows = pl.DataFrame([series(header.index(name), count).alias(name) for name in wanted])
        return pick(rows, wanted, wanted, numbered(1, rows.height))

    return Table(
        name, "table", header, lambda wanted: take(wanted, None).iter_slices(limits.BATCH_ROWS), take
    )


def _from_pandas(values: Any) -> pl.Series:
    if getattr(values.dtype, "tz", None) is not None:
        values = values.dt.tz_convert("UTC").dt.tz_localize(None)
    if type(values.dtype).__module__.startswith("numpy") and values.dtype.kind in "iufbmM":
        array = values.to_numpy()
        return pl.Series(array.astype(f"{array.dtype.kind}8[us]") if array.dtype.kind in "mM" else array)
    return from_objects(values.astype(object).where(values.notna(), None).tolist())


def from_objects(values: list[Any]) -> pl.Series:
    """Python values of mixed types as text, so that no id passes through a float."""
    if not set(map(type, values)) <= {str, type(None)}:
        values = [None if value is None else _typed(value) for value in values]
    return pl.Series(values, dtype=pl.String)


def _typed(value: Any) -> str | None:
    if isinstance(value, dict):
        # As in "user": {"id": 7, "followers": 120}, where the rest changes from post to post.
        return _typed(value["id"]) if value.get("id") is not None else None
    return str(value)
