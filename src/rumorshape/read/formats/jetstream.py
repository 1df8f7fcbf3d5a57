"""Bluesky's Jetstream, v1 and v2. Times are the server's, since a client can put any date on its post."""

from typing import Any

import msgspec
import polars as pl

from rumorshape.read.formats.bluesky_thread import POSTS, REPOSTS, Link, Record, pointers
from rumorshape.read.shapes import REPOST, Notice, Posts, RecordFormat
from rumorshape.read.times import from_numbers, from_text


class Commit(msgspec.Struct, gc=False):
    operation: str = ""
    collection: str = ""
    rkey: str = ""
    #: Anyone may define a collection, with any types under these field names, so it is decoded only if ours.
    record: msgspec.Raw = msgspec.Raw(b"null")


class Payload(Commit, gc=False):
    did: str = ""
    seq: int | None = None
    time: str | None = None
    name: str | None = None
    message: str | None = None


class Event(msgspec.Struct, gc=False):
    did: str = ""
    time_us: int | None = None
    cursor: int | None = None
    commit: Commit | None = None
    payload: Payload | None = None
    error: str | None = None
    message: str | None = None


_decode_record = msgspec.json.Decoder(Record).decode


def _recognises(record: dict[str, Any]) -> bool:
    if record.get("$type") in ("message", "error"):
        return "payload" in record or "error" in record
    return "did" in record and "time_us" in record


def _collect(event: Event, posts: Posts, line: int) -> None:
    commit: Commit | None
    time: int | str | None
    if (payload := event.payload) is None:
        commit, did, time = event.commit, event.did, event.time_us
        if time is None and event.error:
            posts.notices.append(Notice("error", event.error, event.message or ""))
            return
        posts.cursor = event.cursor or time or posts.cursor
    else:
        commit, did, time = payload, payload.did, payload.time
        if time is None and payload.name:
            posts.notices.append(Notice("info", payload.name, payload.message or ""))
            return
        posts.cursor = payload.seq or posts.cursor
    # Any event, a like too, shows that the stream was being watched.
    posts.collected_at = time or posts.collected_at
    if (
        commit is None
        or (collection := commit.collection) not in (POSTS, REPOSTS)
        or commit.operation != "create"
    ):
        return
    try:
        record = _decode_record(commit.record)
    except (msgspec.MsgspecError, UnicodeError):
        # Clients write these, and the server passes on malformed ones.
        return
    if collection == POSTS:
        parent, top, kind = pointers(record)
    elif type(record.subject) is Link:
        top, kind = record.subject.uri, REPOST
        parent = (record.via and record.via.uri) or top
    else:
        return
    posts.cells += f"at://{did}/{collection}/{commit.rkey}", parent, top, did, time, kind, None, False, line
    if payload and record.createdAt and record.createdAt[:7] != (payload.time or "")[:7]:
        posts.far_clocks += 1


def _finish(rows: pl.DataFrame) -> pl.DataFrame:
    """v1 gives microseconds and v2 gives ISO 8601."""
    times = from_numbers(rows["time"].cast(pl.Int64, strict=False), 1)
    return rows.with_columns(time=times.fill_null(from_text(rows["time"])) if times.has_nulls() else times)


FORMAT = RecordFormat(
    "jetstream", "bluesky", "observed", _recognises, Event, _collect, searched=True, finish=_finish
)
