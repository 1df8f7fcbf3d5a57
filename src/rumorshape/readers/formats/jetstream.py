"""Bluesky's Jetstream, v1 and v2. Times are the server's, since a client can put any date on its post."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Annotated, Any

import msgspec
import polars as pl

from rumorshape.readers.formats.bluesky_thread import POSTS, REPOSTS, Link, Record, description, pointers
from rumorshape.readers.shapes import REPOST, Description, Notice, Posts, RecordFormat, text_at
from rumorshape.readers.times import from_numbers, from_text


class Commit(msgspec.Struct, gc=False):
    operation: str = ""
    collection: str = ""
    rkey: str = ""
    record: Record | None = None


class Payload(Commit, gc=False):
    did: str = ""
    seq: int | None = None
    time: str | None = None
    name: str | None = None
    message: str | None = None


class Event(msgspec.Struct, gc=False):
    did: str = ""
    time_us: Annotated[int, msgspec.Meta(ge=0, le=2**62)] | None = None
    cursor: int | None = None
    commit: Commit | None = None
    payload: Payload | None = None
    error: str | None = None
    message: str | None = None


#: Posts in each piece of the stream whose two clocks are compared.
_CLOCK_CHECKS = 4


def _recognises(record: dict[str, Any]) -> bool:
    if record.get("$type") in ("message", "error"):
        return "payload" in record or "error" in record
    return "did" in record and "time_us" in record


def _collect(events: Iterable[tuple[Event, int]], posts: Posts) -> None:
    cells, cursor, checks = posts.cells, posts.cursor, _CLOCK_CHECKS
    latest: int | str | None = posts.collected_at
    for event, line in events:
        commit: Commit | None
        if event.time_us:
            commit, did, latest = event.commit, event.did, event.time_us
            cursor = event.cursor or event.time_us
        elif (payload := event.payload) and payload.time:
            commit, did, latest = payload, payload.did, payload.time
            cursor = payload.seq or cursor
        else:
            posts.notices += _notices(event)
            continue
        if commit is None or (record := commit.record) is None:
            continue
        collection = commit.collection
        if collection == POSTS and commit.operation == "create":
            parent, top, kind = pointers(record)
        elif collection == REPOSTS and commit.operation == "create" and type(record.subject) is Link:
            top, kind = record.subject.uri, REPOST
            parent = (record.via and record.via.uri) or top
        else:
            continue
        cells += f"at://{did}/{collection}/{commit.rkey}", parent, top, did, latest, kind, None, False, line
        if checks and record.createdAt:
            checks -= 1
            posts.far_clocks[_hours_apart(record.createdAt, latest) > 2] += 1
    # Any event, a like too, shows that the stream was being watched.
    posts.cursor, posts.collected_at = cursor, latest


def _notices(event: Event) -> list[Notice]:
    if event.payload and event.payload.name:
        return [Notice("info", event.payload.name, event.payload.message or "")]
    return [Notice("error", event.error, event.message or "")] if event.error else []


def _hours_apart(client: str, server: str | int) -> float:
    try:
        seconds = server / 1e6 if isinstance(server, int) else datetime.fromisoformat(server).timestamp()
        return abs(datetime.fromisoformat(client).timestamp() - seconds) / 3600
    except (ValueError, OverflowError, OSError):
        return 0


def _finish(rows: pl.DataFrame) -> pl.DataFrame:
    """v1 gives microseconds and v2 gives ISO 8601."""
    times = from_numbers(rows["time"].cast(pl.Int64, strict=False), 1)
    return rows.with_columns(
        time=times.fill_null(from_text(rows["time"].cast(pl.String))) if times.has_nulls() else times
    )


def _describe(event: dict[str, Any]) -> Iterator[Description]:
    commit = event.get("commit") or event.get("payload")
    if type(commit) is dict:
        did = text_at(event, "did") or text_at(commit, "did")
        yield description(f"at://{did}/{POSTS}/{commit.get('rkey')}", did, commit.get("record"))


FORMAT = RecordFormat(
    "jetstream",
    "bluesky",
    "observed",
    _recognises,
    Event,
    _collect,
    _describe,
    searched=True,
    open_ended=True,
    finish=_finish,
)
