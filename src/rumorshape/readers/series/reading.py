"""Series of counts per bin: a table, a response of X's counts endpoint, or a Google Trends export."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import PurePath
from typing import Any
from urllib.parse import parse_qs, urlsplit

import polars as pl

from rumorshape.errors import InputError
from rumorshape.readers.containers import Text, unpack
from rumorshape.readers.files import File, UnrecognisedError, Upload, find
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.records.decoding import OBJECTS, as_chunk, damaged, record_lines, salvage
from rumorshape.readers.roles import names
from rumorshape.readers.series.bins import as_bins
from rumorshape.readers.series.names import SERIES_NAMES, is_x_counts, trends_terms
from rumorshape.readers.tables import LINE, Column, Table, TimeReader, as_numbers, column, from_frame

#: Google Trends writes this for an interest above zero that rounds to it.
_UNDER_ONE = {"<1": "0.5"}


def read_rows(inputs: Sequence[Any], options: ReadOptions, *, cumulative: bool) -> pl.DataFrame:
    """The bins of every series in `inputs`, as `as_bins` gives them."""
    tables = []
    with ExitStack() as stack:
        for item in inputs:
            if isinstance(item, str | os.PathLike | Upload):
                tables += [table for file in find(item) for table in _tables(file, stack, options)]
            else:
                tables.append(from_frame(item, "the table"))
        rows = [part for table in tables for part in _rows(table, options, cumulative)]
    if not sum(part.height for part in rows):
        raise InputError(f"There are no counts in {tables[0].name if tables else 'the input'}.")
    return as_bins(pl.concat(rows), cumulative=cumulative)


def _tables(file: File, stack: ExitStack, options: ReadOptions) -> Iterator[Table]:
    try:
        for part in unpack(file, stack, options):
            if isinstance(part, list):
                yield from (table for member in part for table in _tables(member, stack, options))
            elif isinstance(part, Text):
                yield _from_x_counts(part) if is_x_counts(part.head) else part.table(options.stated_names)
            else:
                yield part
    except UnrecognisedError:
        if file.named:
            raise


def _from_x_counts(text: Text) -> Table:
    """One response, or one to a line. twarc2 adds the request to each, which names its series."""
    records, lines = [], []
    pieces = record_lines(text.head, text.rest, text.name)
    for number, line in enumerate(chain.from_iterable(map(io.BytesIO, pieces)), 1):
        where = f"{text.name} line {number}"
        try:
            pages = [page for page in salvage(line, OBJECTS, where) if page]
            bins = [{**bin, "query": _query(page)} for page in pages for bin in page.get("data") or []]
        except (ValueError, TypeError) as error:
            raise InputError(damaged(where, line, error) + ".") from None
        records += bins
        lines += [number] * len(bins)
    header = list(dict.fromkeys(name for bin in records for name, value in bin.items() if value is not None))
    return Table(text.name, "jsonl", header, lambda wanted: iter([as_chunk(records, lines, wanted)]))


def _query(page: dict[str, Any]) -> str | None:
    request = page.get("__twarc")
    address = str(request.get("url")) if isinstance(request, dict) else ""
    return next(iter(parse_qs(urlsplit(address).query).get("query", [])), None)


def _rows(table: Table, options: ReadOptions, cumulative: bool) -> Iterator[pl.DataFrame]:
    """``cascade, start, end, count``, the count's ``cell`` and ``where`` it is, for each count column."""
    roles, counted = _plan(table, options, cumulative)
    chunks = list(table.chunks(list(dict.fromkeys([*roles.values(), *counted]))))
    if not chunks:
        return
    rows = pl.concat(chunks, how="vertical_relaxed")
    # Files joined end to end repeat their header, and a spreadsheet may end in a total.
    label = column(rows, roles["time"], table.name).words()
    if "cascade" in roles:
        label = label.fill_null(column(rows, roles["cascade"], table.name).words())
    rows = rows.filter(~label.is_in([roles["time"].lower(), "total"]).fill_null(False))
    cells = {role: column(rows, title, table.name) for role, title in roles.items()}
    clock = TimeReader(options.time_unit, options.date_order)
    start = _times(cells["time"], clock)
    end = _times(cells["end"], clock) if "end" in cells else start.clear(len(start))
    for title in counted:
        counts = column(rows, title, table.name)
        text = _plain(counts.text())
        cells["time"].refuse(start.is_null() & text.is_not_null(), "in a row with a count. Fill it in.")
        if "cascade" in cells:
            name: Any = cells["cascade"].ids()
            cells["cascade"].refuse(name.is_null() & start.is_not_null(), "in a row with a time. Fill it in.")
        else:
            name = pl.lit(title if "count" not in roles else PurePath(table.name).name.partition(".")[0])
        yield pl.select(
            cascade=name,
            start=start,
            end=end,
            count=as_numbers(text, counts).cast(pl.Float64),
            cell=text,
            where=f"{table.name} line " + rows[LINE].cast(pl.String),
        ).drop_nulls("start")


def _plan(table: Table, options: ReadOptions, cumulative: bool) -> tuple[dict[str, str], list[str]]:
    """The column of each role, and those that hold counts: without a count column, one for each series."""
    header = [title for title in table.header if title]
    if 0 < len(terms := trends_terms(header)) < len(header):  # the time's title is in the user's language
        return {"time": next(title for title in header if title not in terms)}, terms
    roles = names.match(header, SERIES_NAMES, table.name, options.columns)
    others = [title for title in header if title not in roles.values() and names.key(title) != "ispartial"]
    counted = [roles["count"]] if "count" in roles else [] if "cascade" in roles else others
    for role, found in {"time": "time" in roles, "count": counted}.items():
        if not found:
            raise InputError(
                f"{table.name} has no {role} column. {names.listing(header)} Give --column {role}=NAME."
            )
    if not cumulative and (totals := [title for title in counted if "cumul" in names.key(title)]):
        raise InputError(
            f"{table.name} has its counts in {totals[0]!r}. Give --cumulative if they are running totals, "
            "or rename the column to count."
        )
    return roles, counted


def _plain(counts: pl.Series) -> pl.Series:
    """Counts are whole, so among numbers like 980 both 1,246 and 1.246 are thousands."""
    text = counts.str.normalize("NFKC").replace(_UNDER_ONE)
    small, grouped = text.str.contains(r"^\d{1,3}$"), text.str.contains(r"^[1-9]\d{0,2}([.,]\d{3})+$")
    return text.str.replace_all("[.,]", "") if small.any() and (small | grouped).all() else text


def _times(cells: Column, clock: TimeReader) -> pl.Series:
    """Microseconds. Google Trends writes a month as 2024-05, and an hour as 2024-05-01T12."""
    if cells.values.dtype == pl.String:
        text = cells.text().str.replace(r"^(\d{4}-\d\d)$", "$1-01").str.replace(r"^(.{10}T\d\d)$", "$1:00")
        cells = Column(text.alias(cells.values.name), cells.lines, cells.file)
    clock.undecided(cells)  # lets the whole column settle whether dates are day-first
    return clock.read(cells).to_physical()
