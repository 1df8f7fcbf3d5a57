"""Tables of labels and of stories."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import polars as pl

from rumorshape.errors import InputError, LabelError
from rumorshape.readers.containers import unpack
from rumorshape.readers.files import File, UnrecognisedError, Upload, find
from rumorshape.readers.labels.spelling import label_lines, merge, normalise
from rumorshape.readers.roles import names as headers
from rumorshape.readers.roles.names import EVENT_NAMES, LABEL_NAMES, POINTERS
from rumorshape.readers.tables import LINE, Table, column, from_frame, pick


def read_labels(source: Any) -> pl.DataFrame:
    """``cascade, label`` and any other columns as text, one row per cascade, from a file or a table."""
    return _read(source, "label")


def read_stories(source: Any) -> pl.DataFrame:
    """``cascade, story``, one row per cascade that has a story."""
    return _read(source, "story").select("cascade", "story")


def sort_out(table: Table) -> tuple[bool, Table]:
    """Whether a table among the inputs holds labels, and the table to read on from.

    Labels may be dated and posts may be labelled. Then it is labels if it has one row for each cascade.
    """
    names = {headers.key(name): name for name in table.header}

    def titles(usual: Sequence[str]) -> list[str]:
        return [names[name] for name in map(headers.key, usual) if name in names]

    ids, labels = titles(LABEL_NAMES["cascade"]), titles(LABEL_NAMES["label"])
    linked = any(titles(EVENT_NAMES[role]) for role in ("parent", *POINTERS))
    # A queue that `score` left in the folder has verdicts, which nobody has checked.
    if linked or not (ids and labels) or {"likely", "status"} <= names.keys():
        return False, table
    if not titles(EVENT_NAMES["time"]):
        return True, table
    chunks = table.chunks([title for title in dict.fromkeys(table.header) if title])
    first = list(islice(chunks, 1))
    cascades = [column(chunk, ids[0], table.name).text().drop_nulls() for chunk in first]
    blank = all(column(chunk, labels[0], table.name).text().count() == 0 for chunk in first)
    # A row of labels is easily there twice. A table with ids for both posts and cascades gets no such slack.
    share = 0.75 if len(ids) == 1 else 1

    def replay(wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        return (pick(chunk, chunk.columns, wanted, chunk[LINE]) for chunk in chain(first, chunks))

    one_each = all(values.n_unique() >= share * len(values) for values in cascades)
    return one_each and not blank, replace(table, chunks=replay)


def _read(source: Any, needed: str) -> pl.DataFrame:
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike | Upload):
            tables = [table for file in find(source) for table in _tables(file, stack)]
        else:
            tables = [from_frame(source, f"the table of {needed} names")]
        if not tables:
            raise InputError(f"{source} holds no table. Give one with the columns cascade and {needed}.")
        fitting = [
            table for table in tables if needed in headers.match(table.header, LABEL_NAMES, table.name)
        ]
        found = merge([from_table(table, needed) for table in fitting or tables[:1]], needed)
    if found.is_empty():
        raise LabelError(f"{tables[0].name} has no row with both a cascade and a {needed}. Fill it in.")
    return found


def _tables(file: File, stack: ExitStack) -> Iterator[Table]:
    try:
        for part in unpack(file, stack):
            if isinstance(part, list):
                yield from (table for member in part for table in _tables(member, stack))
            elif isinstance(part, Table):
                yield part
            elif re.match(rb"\s*[\w -]+:[^\s,;]+\s*(\n|$)(?![^\n:]*[,;\t])", part.head):
                yield label_lines(b"".join([part.head, *part.rest]), file.name)
            else:
                yield part.table()
    except UnrecognisedError:
        if file.named:
            raise InputError(
                f"{file.name} is empty, or is not a table with a header row. Begin it with cascade,label or "
                "cascade,story."
            ) from None


def from_table(table: Table, needed: str = "label") -> pl.DataFrame:
    """The table's rows, with `file` and `line` for `merge` to point at."""
    roles = headers.match(table.header, LABEL_NAMES, table.name)
    others = [title for title in dict.fromkeys(table.header) if title and title not in roles.values()]
    headers.refuse_near_misses(
        others, [role for role in LABEL_NAMES if role not in roles], LABEL_NAMES, table.name
    )
    for role in ("cascade", needed):
        if role not in roles:
            raise InputError(
                f"{table.name} has no {role} column. {headers.listing(table.header)} Rename one to {role}."
            )
    names = {title: role for role, title in roles.items()}
    names |= {title: title.strip().lower() for title in others if title.strip().lower() not in roles}
    names = {title: name for name, title in {name: title for title, name in names.items()}.items()}
    parts = [pl.DataFrame(schema={**dict.fromkeys(names.values(), pl.String), LINE: pl.UInt32})]
    for chunk in table.chunks(list(names)):
        found = {}
        for title, name in names.items():
            cells = column(chunk, title, table.name)
            if name == "label":
                found[name] = normalise(cells)
            elif name in roles:
                found[name] = cells.ids()
            elif not cells.values.dtype.is_nested():
                found[name] = cells.text()
        stated = column(chunk, roles[needed], table.name)
        orphan = found["cascade"].is_null() & found[needed].is_not_null()
        stated.refuse(orphan, "in a row with no cascade. Fill it in, or delete the row.")
        rows = pl.DataFrame(found).with_columns(chunk[LINE])
        parts.append(rows.filter(pl.col("cascade") != roles["cascade"]))
    rows = pl.concat(parts, how="diagonal")
    if "story" in rows:
        # One story typed in two ways would otherwise land on both sides of a split.
        rows = rows.with_columns(pl.col("story").min().over(column(rows, "story", table.name).words()))
    return rows.with_columns(pl.format("{} line {}", pl.lit(table.name), pl.col(LINE)).alias(LINE))
