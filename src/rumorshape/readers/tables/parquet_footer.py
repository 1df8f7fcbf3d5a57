"""The sizes that a Parquet file's footer states, which show what it would unpack to.

Polars does not give them, and PyArrow is too large a dependency for one call. The footer is a struct in
Thrift's compact protocol, whose fields are numbered in parquet.thrift.
"""

import io
from typing import IO, Any, NamedTuple

#: The first and the last bytes of a file.
PARQUET = b"PAR1"

# Field numbers: FileMetaData.row_groups, RowGroup.columns, ColumnChunk.meta_data, and three of that.
_ROW_GROUPS, _COLUMNS, _METADATA = 4, 1, 3
_ENCODINGS, _NUM_VALUES, _UNCOMPRESSED_SIZE = 2, 5, 6
_DELTA_BYTE_ARRAY = 7

# Thrift's types. The others that Parquet uses are integers.
_TRUE, _FALSE, _BYTE, _DOUBLE, _BINARY, _LIST, _SET, _STRUCT = 1, 2, 3, 7, 8, 9, 10, 12
_LONG_LIST = 15


class ColumnChunk(NamedTuple):
    """One column of one row group."""

    values: int
    uncompressed_bytes: int
    #: Each text is stored as its difference from the text before, so a few bytes can unpack to many.
    is_prefix_encoded: bool


def row_groups(stored: str | bytes) -> list[list[ColumnChunk]]:
    with io.FileIO(stored) if isinstance(stored, str) else io.BytesIO(stored) as stream:
        # A file ends with the footer, four bytes for the footer's length, and PAR1.
        footer_end = stream.seek(0, io.SEEK_END) - 8
        stream.seek(max(footer_end, 0))
        length = int.from_bytes(stream.read(4), "little")
        if length > footer_end or stream.read(4) != PARQUET:
            raise ValueError("it has no footer")
        stream.seek(footer_end - length)
        footer = _struct(io.BytesIO(stream.read(length)))
    return [[_chunk(column[_METADATA]) for column in group[_COLUMNS]] for group in footer[_ROW_GROUPS]]


def _chunk(fields: dict[int, Any]) -> ColumnChunk:
    is_prefix_encoded = _DELTA_BYTE_ARRAY in fields[_ENCODINGS]
    return ColumnChunk(fields[_NUM_VALUES], fields[_UNCOMPRESSED_SIZE], is_prefix_encoded)


def _struct(stream: IO[bytes]) -> dict[int, Any]:
    """The values by field number. A field begins with a byte: the step from the last number, and its type."""
    fields, number = {}, 0
    while tag := stream.read(1)[0]:
        step, kind = divmod(tag, 16)
        number = number + step if step else _integer(stream)
        fields[number] = kind == _TRUE if kind in (_TRUE, _FALSE) else _value(stream, kind)
    return fields


def _value(stream: IO[bytes], kind: int) -> object:
    if kind == _STRUCT:
        return _struct(stream)
    if kind in (_LIST, _SET):
        length, item_kind = divmod(stream.read(1)[0], 16)
        return [_value(stream, item_kind) for _ in range(_varint(stream) if length == _LONG_LIST else length)]
    if kind == _BINARY:
        return stream.read(_varint(stream))
    if kind <= _BYTE or kind == _DOUBLE:
        # The value is not needed. Indexing fails at the footer's end, which stops a list of false length.
        return stream.read(8 if kind == _DOUBLE else 1)[0]
    return _integer(stream)


def _integer(stream: IO[bytes]) -> int:
    return _varint(stream) >> 1  # the lowest bit is the sign, and no size is negative


def _varint(stream: IO[bytes]) -> int:
    """Up to ten bytes of seven bits each, lowest first. The eighth bit says that another byte follows."""
    value = 0
    for shift in range(0, 70, 7):
        has_more, bits = divmod(stream.read(1)[0], 128)
        value |= bits << shift
        if not has_more:
            break
    return value
