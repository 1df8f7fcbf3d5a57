"""Reddit's submissions and comments, as Pushshift and Arctic Shift dump them."""

from collections.abc import Iterable, Iterator
from html import unescape
from typing import Any

import msgspec
import numpy as np
import polars as pl

from rumorshape.readers.shapes import POST, REPLY, REPOST, Description, Posts, RecordFormat, objects, text_at
from rumorshape.readers.times import from_numbers


class Item(msgspec.Struct, gc=False):
    id: str | None = None
    author: str | None = None
    created_utc: float | str | None = None
    link_id: str | None = None
    parent_id: str | int | None = None
    num_comments: int | None = None
    crosspost_parent: str | None = None
    crosspost_parent_list: "list[Item] | None" = None
    #: The archives' APIs wrap their answers in this.
    data: "list[Item] | None" = None


def _recognises(record: dict[str, Any]) -> bool:
    if isinstance(items := record.get("data"), list) and items and isinstance(items[0], dict):
        record = items[0]
    marks = ("link_id", "subreddit", "title", "num_comments")
    return "id" in record and "created_utc" in record and any(name in record for name in marks)


def _collect(items: Iterable[tuple[Item, int]], posts: Posts, embedded: bool = False) -> None:
    cells = posts.cells
    for item, line in items:
        parent: str | int | None
        if item.id is None:
            _collect(((inner, line) for inner in item.data or ()), posts)
        elif thread := item.link_id:
            parent = item.parent_id or thread
            if type(parent) is int:
                parent = "t1_" + np.base_repr(parent, 36).lower()
            cells += (
                "t1_" + item.id,
                parent,
                thread,
                item.author,
                item.created_utc,
                REPLY,
                None,
                embedded,
                line,
            )
        else:
            if item.crosspost_parent_list:
                _collect(((original, line) for original in item.crosspost_parent_list), posts, True)
            parent, time = item.crosspost_parent or None, item.created_utc
            kind = REPOST if parent else POST
            cells += "t3_" + item.id, parent, None, item.author, time, kind, item.num_comments, embedded, line


def _finish(rows: pl.DataFrame) -> pl.DataFrame:
    # Every deleted account has this one name.
    known = pl.when(pl.col("user") != "[deleted]").then("user")
    return rows.with_columns(user=known, time=from_numbers(rows["time"].cast(pl.Float64, strict=False), 1e6))


def _describe(record: dict[str, Any]) -> Iterator[Description]:
    for item in objects(record):
        if "title" in item and (id := text_at(item, "id")):
            # A text post gives its own address.
            link = None if item.get("is_self") else text_at(item, "url")
            yield Description(
                "t3_" + id, text_at(item, "author"), unescape(text_at(item, "title") or ""), link
            )


FORMAT = RecordFormat("reddit", "reddit", "observed", _recognises, Item, _collect, _describe, finish=_finish)
