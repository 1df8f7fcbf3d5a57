"""A stream's posts into a desk."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from rumorshape.cascades import Observation
from rumorshape.desk import posts
from rumorshape.desk.adding import refuse_demo
from rumorshape.desk.posts import Collection
from rumorshape.desk.store import Store
from rumorshape.desk.updating import update
from rumorshape.events import Source
from rumorshape.readers import ReadOptions
from rumorshape.service import live

#: A stream's posts are added this often, in seconds, or less often if adding would take a fifth of the time.
_STREAM_SECONDS = 15
_MOST_WAITING_POSTS = 1_000_000


def follow(store: Store, source: str, reading: ReadOptions, observation: Observation) -> None:
    """Add a stream's posts until it ends, from where the desk last left it."""
    refuse_demo(store)
    stream = str(Path(source).resolve()) if Path(source).exists() else source
    with store.posts.reading() as connection:
        (after,) = connection.execute(
            "SELECT max(bookmark) FROM bookmarks WHERE stream = ?", [stream]
        ).fetchone()
    reading = replace(reading, show_text=True, shared_links=True)
    waiting: list[pl.DataFrame] = []
    due, batch = time.monotonic() + 1, None

    def add_waiting() -> None:
        if waiting and batch and batch.source:
            found = _stretches(stream, pl.concat(waiting), batch.source, batch.gaps)
            update(store, [posts.as_observed(each, observation) for each in found], (stream, batch.bookmark))
            waiting.clear()

    for batch in live.follow(source, reading, after=after):
        if batch.events.height:
            waiting.append(batch.events)
        began = time.monotonic()
        if waiting and (began >= due or sum(rows.height for rows in waiting) >= _MOST_WAITING_POSTS):
            add_waiting()
            due = began + max(_STREAM_SECONDS, 5 * (time.monotonic() - began))
    add_waiting()


def _stretches(
    stream: str, rows: pl.DataFrame, source: Source, gaps: Sequence[tuple[int, int]]
) -> list[Collection]:
    """A stream saw nothing during a gap, so each stretch between gaps is a collection of its own."""
    resumed = pl.Series([resumed for _, resumed in gaps], dtype=pl.Int64)
    numbers = resumed.search_sorted(rows["time"].to_physical(), side="right")
    starts = [source.observed_from, *resumed]
    ends = [*(ended for ended, _ in gaps), source.observed_until]
    parts = rows.with_columns(stretch=numbers).partition_by("stretch", as_dict=True, include_key=False)
    return [
        Collection(replace(source, observed_from=starts[n], observed_until=ends[n]), some, f"{stream} {n}")
        for (n,), some in parts.items()
    ]
