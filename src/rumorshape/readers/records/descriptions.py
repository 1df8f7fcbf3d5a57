"""What a post says. It is looked for only on request, in a second reading of the records with roots."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from rumorshape.events import opening_words
from rumorshape.readers.options import ReadOptions


class Description(NamedTuple):
    post: str | None
    author: str | None
    text: str | None
    shared_link: str | None


def described(rows: pl.DataFrame, descriptions: Sequence[Description], options: ReadOptions) -> pl.DataFrame:
    """`rows` with as much of the `descriptions` as `options` ask for."""
    if not descriptions:
        return rows
    said = pl.DataFrame(descriptions, dict.fromkeys(Description._fields, pl.String), orient="row")
    wanted = [pl.col("shared_link")] if options.shared_links else []
    if options.show_text:
        wanted += [pl.col("author"), opening_words(pl.col("text"))]
    said = said.select("post", *wanted).group_by("post").max()
    return rows.join(said, on="post", how="left", maintain_order="left")


def objects(value: Any, *keys: str) -> Iterator[dict[str, Any]]:
    """Every object in a decoded record, however deep. Given `keys`, only those that they lead to."""
    pending = [value]
    while pending:
        value = pending.pop()
        if type(value) is dict:
            yield value
            pending += filter(None, map(value.get, keys)) if keys else reversed(value.values())
        elif type(value) is list:
            pending += reversed(value)


def text_at(value: Any, *path: str) -> str | None:
    """The text or whole number that `path` leads to through objects, or None."""
    for key in path:
        value = value.get(key) if type(value) is dict else None
    return str(value) or None if type(value) in (str, int) else None
