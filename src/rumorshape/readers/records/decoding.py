"""JSON text to records, one to a line, whatever a collector or an editor did to it."""

import codecs
import io
import json
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, TypeVar

import msgspec
import polars as pl

from rumorshape.errors import InputError, LimitError
from rumorshape.readers import limits
from rumorshape.readers.files import File, gather
from rumorshape.readers.tables import LINE, Table, from_objects
from rumorshape.readers.text import whole_lines

Record = TypeVar("Record")

#: Whatever msgspec or the json module may raise for bad text.
DECODE_ERRORS = (ValueError, msgspec.MsgspecError, RecursionError)
OBJECTS = msgspec.json.Decoder(dict[str, Any])
_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])
_VALUES = msgspec.json.Decoder(msgspec.Raw)
#: Python's recursion limit belongs to the whole process, and a server reads on several threads.
_RECURSION_LIMIT = threading.Lock()
#: An object with a key, or an array of objects or arrays, perhaps under lines of comment.
_JSON_START = re.compile(rb'(?:\s*+(?:#|//).*+)*+\s*+(?:\{\s*["}]|\[\s*[{\]\[])')
#: A line that is one object, under a few that are not JSON: a collector's greeting, or the end of a cut line.
_LATER_OBJECT = re.compile(rb'(?:.*+\n){1,5}?\{"[^"\n]++": ?[^\t\n]*\}\r?\n')


def is_json(head: bytes) -> bool:
    return bool(_JSON_START.match(head) or _LATER_OBJECT.match(head))


def record_decoder(record: type[Record]) -> msgspec.json.Decoder[Record]:
    """A decoder that takes 3.0 and "3" for a whole number, as pandas and R write them."""
    return msgspec.json.Decoder(record, strict=False)


def record_lines(head: bytes, rest: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Pieces of whole JSON lines. A document that is spread over lines becomes one line for each record."""
    blocks = chain([head], rest)
    first = head.lstrip().partition(b"\n")[0].rstrip()
    continues = first.endswith((b"{", b"[", b",")) or (first.startswith(b"[") and not first.endswith(b"]"))
    is_only_line = len(first) == len(head.strip())
    if not continues or is_only_line or not first.startswith((b"{", b"[")):
        yield from whole_lines(blocks, name)
        return
    data = gather(
        blocks, name, limits.RECORD_BYTES, "Save one post per line, as jq -c '.[]' does for an array."
    )
    try:
        values = _decode(_VALUES.decode_lines, data, name)
    except ValueError as error:
        line = getattr(error, "lineno", 1)
        raise InputError(
            f"{name} line {line} is not valid JSON ({getattr(error, 'msg', error)}). Export it again."
        ) from None
    for value in values:
        # A line feed is never inside a JSON string.
        yield bytes(value).replace(b"\n", b" ") + b"\n"


def records_on(line: bytes, decoder: msgspec.json.Decoder[Any], where: str) -> Iterator[Any]:
    """The record on a line, or each in its array, with None for a value that is no object.

    This is the slow way, which takes any line. It raises `ValueError` if the line is damaged.
    """
    # \x1e separates the records of RFC 7464, and a comma those of an array that has one to a line.
    line = line.strip(b" \t\r\n\0\x1e,").removeprefix(codecs.BOM_UTF8)
    items = map(bytes, _decode(_ITEMS.decode, line, where)) if line.startswith(b"[") else [line]
    for item in filter(None, items):
        is_record = item.startswith(b"{")
        value = _decode((decoder if is_record else _VALUES).decode, item, where)
        yield value if is_record else None


def document(file: File, decoder: msgspec.json.Decoder[Record]) -> Record:
    """The one record in a small file."""
    data = file.read().removeprefix(codecs.BOM_UTF8)
    try:
        record: Record = _decode(decoder.decode, data, file.name)
    except ValueError as error:
        raise InputError(f"{file.name} is damaged ({error}). Download it again.") from None
    return record


def decoded(field: msgspec.Raw) -> Any:
    """The value of a field that was left as JSON, or None if it cannot be decoded."""
    try:
        return msgspec.json.decode(field)
    except DECODE_ERRORS:
        with suppress(*DECODE_ERRORS):
            return _leniently(msgspec.json.decode, bytes(field))
    return None


def _decode(decode: Callable[[bytes], Any], data: bytes, where: str) -> Any:
    """Decode leniently, and again with a higher recursion limit if a deep thread needs it."""
    with suppress(RecursionError):
        return _leniently(decode, data)
    with _RECURSION_LIMIT:
        usual = sys.getrecursionlimit()
        sys.setrecursionlimit(usual + limits.NESTING)
        try:
            return _leniently(decode, data)
        except RecursionError:
            raise LimitError(
                f"{where} is nested past the limit of {limits.NESTING:,} levels. Save one post per line."
            ) from None
        finally:
            sys.setrecursionlimit(usual)


def _leniently(decode: Callable[[bytes], Any], data: bytes) -> Any:
    """Decode, even with what real exports hold and only the json module takes: NaN and lone surrogates."""
    with suppress(msgspec.MsgspecError, UnicodeError):
        return decode(data)
    value = json.loads(data.decode(errors="replace"), parse_constant=lambda _name: None, strict=False)
    try:
        return decode(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except msgspec.MsgspecError as error:
        raise ValueError(str(error)) from None


def is_cut(error: ValueError) -> bool:
    """Whether a damaged line is valid JSON that stops too early."""
    if not isinstance(error, json.JSONDecodeError):
        return False
    return error.msg.startswith("Unterminated") or "}" not in error.doc[error.pos :]


def damaged(where: str, line: bytes, error: Exception) -> str:
    shown = line[:60].decode(errors="replace").strip()
    return f"{where} is damaged ({getattr(error, 'msg', error)}): {shown!r}. Mend or delete that line"


def as_chunk(records: Sequence[dict[str, Any]], lines: Sequence[int], wanted: Sequence[str]) -> pl.DataFrame:
    columns = {name: from_objects([record.get(name) for record in records]) for name in wanted}
    return pl.DataFrame({**columns, LINE: pl.Series(lines, dtype=pl.UInt32)})


def as_table(
    records: Sequence[dict[str, Any]], lines: Sequence[int], keys: Iterable[str], name: str
) -> Table:
    return Table(name, "jsonl", list(keys), lambda wanted: iter([as_chunk(records, lines, wanted)]))


def numbered_objects(pieces: Iterator[bytes], name: str) -> Iterator[tuple[dict[str, Any], int]]:
    """Each object in a small file, with its line."""
    for number, line in enumerate(chain.from_iterable(map(io.BytesIO, pieces)), 1):
        where = f"{name} line {number}"
        try:
            records = list(filter(None, records_on(line, OBJECTS, where)))
        except ValueError as error:
            raise InputError(damaged(where, line, error) + ".") from None
        yield from ((record, number) for record in records)


def from_json(pieces: Iterator[bytes], name: str) -> Table:
    """A small table, such as labels, with one object for each row."""
    numbered = list(numbered_objects(pieces, name))
    records, lines = [record for record, _ in numbered], [line for _, line in numbered]
    return as_table(records, lines, dict.fromkeys(chain.from_iterable(records)), name)
