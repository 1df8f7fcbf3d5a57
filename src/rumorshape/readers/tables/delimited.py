"""CSV and its relatives, as programs write them and as people save them."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain

import numpy as np
import polars as pl

from rumorshape.errors import InputError, LimitError
from rumorshape.readers import limits
from rumorshape.readers.files import UnrecognisedError, check_record, count_lines, reporting, whole_lines
from rumorshape.readers.roles import names as headers
from rumorshape.readers.tables.table import Table, numbered, pick

_DELIMITERS = ",;\t|"
_CHUNK_BYTES = 16 * limits.MEGABYTE
_SAMPLE_BYTES = 2**18


def from_delimited(head: bytes, rest: Iterator[bytes], name: str, stated: Collection[str] = ()) -> Table:
    """The table in UTF-8 text. Its header is the row with the most known names, `stated` ones included."""
    lines = head[:_SAMPLE_BYTES].split(b"\n", limits.TITLE_ROWS + 1)[: limits.TITLE_ROWS + 1]
    texts = [line.decode(errors="ignore") for line in lines]
    # Data rows are rarely known names, and scoring fifty wide ones would be most of a small file's time.
    cells = [re.split(f"[{_DELIMITERS}]", text) for text in texts]
    plain = len(headers.KNOWN.intersection(cells[0])) >= 3
    position = 0 if plain else headers.header_row(cells, stated)
    if position is None:
        position = headers.header_row((text.split() for text in texts[:1] if len(text.split()) < 9), stated)
    if position is None:
        first = next((text.strip() for text in texts if text.strip()), "")
        raise UnrecognisedError(
            f"{name} is not a format that rumorshape knows: it begins {first[:60]!r}. A table needs a header "
            "row with names like post, parent and time; give other names with --column post=NAME."
        )

    start = sum(len(line) + 1 for line in lines[:position])
    with reporting(name):
        delimiter, quote = _dialect(texts[position], head[start : start + 8192].decode(errors="ignore"))
    try:
        header = next(
            csv.reader(
                [texts[position].strip("\r")], delimiter=delimiter, quotechar=quote, skipinitialspace=True
            )
        )
    except csv.Error:
        raise InputError(
            f"{name} line {position + 1} is not a well-formed header. Save it again as CSV."
        ) from None
    if len(header) > limits.TABLE_COLUMNS:
        raise LimitError(f"{name} is past the limit of {limits.TABLE_COLUMNS:,} columns. Remove some.")
    header = [cell.strip() for cell in header]
    body = whole_lines(chain([head[start + len(lines[position]) + 1 :]], rest), name)
    parser = _Parser(name, header, delimiter, quote, line=position + 2)
    return Table(name, "csv", header, lambda wanted: parser.chunks(body, wanted))


def _dialect(header: str, sample: str) -> tuple[str, str]:
    candidates = [delimiter for delimiter in _DELIMITERS if delimiter in header]
    quote = "'" if header.startswith("'") else '"'
    if len(candidates) <= 1:
        return (candidates or [" " if " " in header.strip() else ","])[0], quote
    import clevercsv

    dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    return (dialect and dialect.delimiter) or candidates[0], quote


class _Parser:
    """Polars parses the regular chunks. The csv module takes the rest, and can name a faulty line."""

    def __init__(self, name: str, header: list[str], delimiter: str, quote: str, line: int) -> None:
        self._name, self._header, self._delimiter, self._quote = name, header, delimiter, quote
        self._schema = dict.fromkeys(map(str, range(len(header))), pl.String)
        self._line = line

    def chunks(self, pieces: Iterator[bytes], wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        held: list[bytes] = []
        lines, goal = 0, _CHUNK_BYTES
        for piece in chain(pieces, [b""]):
            if not held and piece.isspace():
                self._line += count_lines(piece)
                continue
            held.append(piece)
            lines += count_lines(piece)
            if (
                piece
                and sum(map(len, held)) < goal
                and lines * len(self._header) < 6 * limits.BATCH_ROWS
                and lines < limits.BATCH_ROWS
            ):
                continue
            data = b"".join(held)
            if not data:
                return
            rows, starts, used = self._regular(data, last=not piece) or self._irregular(data, last=not piece)
            chunk = pick(rows, self._header, wanted, starts + self._line)
            yield _unescaped(chunk) if b"'" in data or b"=" in data else chunk
            self._line += count_lines(data[:used])
            held, lines = [data[used:]] if used < len(data) else [], 0
            check_record(len(data) - used, f"{self._name} line {self._line}")
            goal = max(_CHUNK_BYTES, 2 * (len(data) - used))

    def _regular(self, data: bytes, *, last: bool) -> tuple[pl.DataFrame, pl.Series, int] | None:
        """The rows, the line that each starts on from zero, and the bytes used; None if irregular."""
        starts = None
        if self._delimiter == " ":
            return None
        if self._quote.encode() in data:
            codes = np.frombuffer(data + b"\n" * (not data.endswith(b"\n")), np.uint8)
            quotes, feeds = np.flatnonzero(codes == ord(self._quote)), np.flatnonzero(codes == ord("\n"))
            ends = np.flatnonzero(np.searchsorted(quotes, feeds) % 2 == 0)
            # An opening quote follows a delimiter, a line feed or, when doubled, another quote.
            openers = np.frombuffer(f"{self._delimiter}\n{self._quote}".encode(), np.uint8)
            if (
                not len(ends)
                or (last and len(quotes) % 2)
                or not np.isin(codes[quotes[::2] - 1], openers).all()
            ):
                return None
            data = data[: feeds[ends[-1]] + 1]
            starts = pl.Series(np.concatenate([[0], ends[:-1] + 1]))
        else:
            starts = numbered(0, count_lines(data) + (not data.endswith(b"\n")))
        try:
            # A header of our own keeps Polars from guessing the width, or a compression, from the first row.
            rows = pl.read_csv(
                (self._delimiter.join(self._schema) + "\n").encode() + data,
                schema=self._schema,
                separator=self._delimiter,
                quote_char=self._quote,
            )
        except pl.exceptions.PolarsError:
            return None
        return (rows, starts, len(data)) if rows.height == len(starts) else None

    def _irregular(self, data: bytes, *, last: bool) -> tuple[pl.DataFrame, pl.Series, int]:
        csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.RECORD_BYTES))
        lines = io.BytesIO(data).readlines()
        # A line after the end is a row of its own, unless a quote is still open.
        texts = chain((line.decode(errors="replace").replace("\r", "") for line in lines), ["."])
        reader = csv.reader(texts, delimiter=self._delimiter, quotechar=self._quote, skipinitialspace=True)
        width, start = len(self._header), 0
        rows, starts = [], []
        for row in reader:
            if reader.line_num > len(lines):
                break
            if any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"{self._name} line {self._line + start} has {len(row)} cells for {width} columns: "
                    f"{lines[start].decode(errors='replace').strip()[:80]!r}. "
                    f"Put quotes around a value that holds {self._delimiter!r}."
                )
            if row:
                rows.append(row[:width] + [""] * (width - len(row)))
                starts.append(start)
            start = reader.line_num
        if last and start < len(lines):
            raise InputError(
                f"{self._name} line {self._line + start} opens a quote that never closes. Remove it."
            )
        frame = pl.DataFrame(rows, schema=self._schema, orient="row")
        return frame, pl.Series(starts, dtype=pl.Int64), sum(map(len, lines[:start]))


def _unescaped(chunk: pl.DataFrame) -> pl.DataFrame:
    """Undo the two ways of keeping a spreadsheet's hands off a value: ``="123"``, and our leading ``'``."""
    text = pl.col(pl.String).str.replace(r'^="([^"]*)"$', "$1")
    return chunk.with_columns(text.str.replace(r"^'('*[=+\-@\t\r])", "$1"))
