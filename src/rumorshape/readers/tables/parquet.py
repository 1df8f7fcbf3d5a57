"""Parquet files."""

import io
from collections.abc import Iterator, Sequence

import polars as pl

from rumorshape.errors import LimitError
from rumorshape.progress import Advance
from rumorshape.readers import limits
from rumorshape.readers.files import reporting
from rumorshape.readers.tables.parquet_footer import row_groups
from rumorshape.readers.tables.table import Table, numbered, pick

#: What Polars spends on a cell of text, before the text itself.
_CELL_BYTES = 16


def from_parquet(stored: str | bytes, name: str, advance: Advance) -> Table:
    """The table at a path or in bytes. `advance` is called with each batch's share of the rows."""
    with reporting(name):
        for group in row_groups(stored):
            if sum(chunk.uncompressed_bytes for chunk in group) > limits.UNPACKED_BYTES:
                raise LimitError(
                    f"{name} has a row group that would unpack past the limit of "
                    f"{limits.UNPACKED_BYTES >> 30} GB. Write it with smaller row groups."
                )
        scan = pl.scan_parquet(stored if isinstance(stored, str) else io.BytesIO(stored), glob=False)
        header = scan.collect_schema().names()
        height = scan.select(pl.len()).collect().item()

    def take(wanted: Sequence[str], start: int = 0, count: int = limits.SAMPLE_ROWS) -> pl.DataFrame:
        with reporting(name):
            rows = scan.select(pl.nth([header.index(name) for name in wanted])).slice(start, count).collect()
        return pick(rows, wanted, wanted, numbered(start + 1, rows.height))

    def chunks(wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        for start in range(0, height, limits.BATCH_ROWS):
            chunk = take(wanted, start, limits.BATCH_ROWS)
            advance(chunk.height / height)
            yield chunk

    return Table(name, "parquet", header, chunks, take)


def parquet_size(data: bytes, name: str, limit: int) -> int:
    """The bytes that the rows take in memory. Nothing is unpacked if the footer shows them past `limit`."""
    with reporting(name):
        chunks = [chunk for group in row_groups(data) for chunk in group]
        stated = sum(max(chunk.uncompressed_bytes, chunk.values * _CELL_BYTES) for chunk in chunks)
        if stated > limit:
            return stated
        # At worst, every prefix-encoded text is as long as its whole chunk.
        if (
            sum(chunk.values * chunk.uncompressed_bytes for chunk in chunks if chunk.is_prefix_encoded)
            > limit
        ):
            raise LimitError(
                f"{name} has prefix-encoded text (DELTA_BYTE_ARRAY), whose size shows only once it is "
                "unpacked. Save it with plain or dictionary encoding, or as CSV."
            )
        # A repeated value is stored once, so the footer does not show how much text there is.
        scan = pl.scan_parquet(io.BytesIO(data))
        dtypes = enumerate(scan.collect_schema().dtypes())
        sizes = [size for position, dtype in dtypes for size in _text_bytes(pl.nth(position), dtype)]
        text_bytes = scan.select(pl.sum_horizontal(0, *sizes)).collect(engine="streaming").item()
    return max(stated, int(text_bytes))


def _text_bytes(cells: pl.Expr, dtype: object) -> Iterator[pl.Expr]:
    """The total length of the text in a column, or in each field of a nested one."""
    if isinstance(dtype, pl.List | pl.Array):
        yield from _text_bytes(cells.explode(), dtype.inner)
    elif isinstance(dtype, pl.Map):
        yield from _text_bytes(cells.map.keys(), pl.List(dtype.key))
        yield from _text_bytes(cells.map.values(), pl.List(dtype.value))
    elif isinstance(dtype, pl.Struct):
        for position, field in enumerate(dtype.fields):
            yield from _text_bytes(cells.struct[position], field.dtype)
    elif dtype in (pl.Categorical, pl.Enum):
        yield from _text_bytes(cells.cast(pl.String), pl.String)
    elif dtype in (pl.String, pl.Binary):
        yield cells.cast(pl.Binary).bin.size().cast(pl.Int64).sum()
