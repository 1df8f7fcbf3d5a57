"""Parquet files, and what their footer says they will unpack to."""

import io
from collections.abc import Iterator, Sequence
from typing import IO, Any

import polars as pl
import polars.selectors as cs

from rumorshape.errors import LimitError
from rumorshape.progress import Advance
from rumorshape.readers import limits
from rumorshape.readers.files import reporting
from rumorshape.readers.tables.table import Table, numbered, pick

#: Field numbers in parquet.thrift: of the file, a row group, a column chunk and the chunk's metadata.
_ROW_GROUPS, _COLUMNS, _METADATA, _VALUES, _UNCOMPRESSED = 4, 1, 3, 5, 6
#: What Polars spends on a cell of text, before the text itself.
_CELL_BYTES = 16


def from_parquet(source: str | bytes, name: str, advance: Advance) -> Table:
    """`advance` hears of each further share of the rows that is read."""
    with reporting(name):
        if max((pages for pages, _ in _row_groups(source)), default=0) > limits.UNPACKED_BYTES:
            raise LimitError(
                f"{name} has a row group that would unpack past the limit of {limits.UNPACKED_BYTES >> 30} "
                "GB. Write it with smaller row groups."
            )
        scan = pl.scan_parquet(source if isinstance(source, str) else io.BytesIO(source), glob=False)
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
    """The bytes that the rows take in memory. Nothing is unpacked if the footer alone is past `limit`."""
    with reporting(name):
        groups = _row_groups(data)
        stated = sum(max(pages, values * _CELL_BYTES) for pages, values in groups)
        if stated > limit:
            return stated
        # A repeated value is stored once, so the footer does not show how much text there is.
        text = (cs.string() | cs.binary() | cs.categorical()).cast(pl.Binary).bin.size()
        sizes = (
            pl.scan_parquet(io.BytesIO(data)).select(text.cast(pl.Int64).sum()).collect(engine="streaming")
        )
    return max(stated, sum(int(column.item()) for column in sizes))


def _row_groups(source: str | bytes) -> list[tuple[int, int]]:
    """The uncompressed bytes and the number of values of each row group. Polars tells neither."""
    with io.FileIO(source) if isinstance(source, str) else io.BytesIO(source) as stream:
        end = stream.seek(0, io.SEEK_END) - 8
        stream.seek(max(end, 0))
        length = int.from_bytes(stream.read(4), "little")
        if length > end or stream.read(4) != b"PAR1":
            raise ValueError("it has no footer")
        stream.seek(end - length)
        footer = _thrift(io.BytesIO(stream.read(length)), _STRUCT)
    groups = [[column[_METADATA] for column in group[_COLUMNS]] for group in footer[_ROW_GROUPS]]
    return [(sum(it[_UNCOMPRESSED] for it in group), sum(it[_VALUES] for it in group)) for group in groups]


# Types of Thrift's compact protocol, in which the footer is written.
_TRUE, _FALSE, _BYTE, _DOUBLE, _BINARY, _LIST, _SET, _STRUCT = 1, 2, 3, 7, 8, 9, 10, 12


def _thrift(stream: IO[bytes], kind: int) -> Any:
    """The next value. A struct is a dictionary by field number."""
    if kind == _STRUCT:
        fields, number = {}, 0
        while tag := stream.read(1)[0]:
            number = number + (tag >> 4) if tag >> 4 else _varint(stream) >> 1
            fields[number] = tag & 15 == _TRUE if tag & 15 <= _FALSE else _thrift(stream, tag & 15)
        return fields
    if kind in (_LIST, _SET):
        tag = stream.read(1)[0]
        return [_thrift(stream, tag & 15) for _ in range(tag >> 4 if tag < 0xF0 else _varint(stream))]
    if kind == _BINARY:
        return stream.read(_varint(stream))
    if kind <= _BYTE or kind == _DOUBLE:
        return stream.read(8 if kind == _DOUBLE else 1)[0]
    return _varint(stream) >> 1  # the lowest bit is the sign, and no size is negative


def _varint(stream: IO[bytes]) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        value |= (byte & 127) << shift
        if byte < 128:
            break
    return value
