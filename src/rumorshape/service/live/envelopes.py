"""What Jetstream's frames say of the stream itself, whatever they carry."""

import re
from contextlib import suppress
from itertools import pairwise

import msgspec
import numpy as np
import polars as pl

from rumorshape.cascades.fingerprints import fingerprints
from rumorshape.durations import to_microseconds
from rumorshape.errors import OptionError
from rumorshape.kernels import Ints
from rumorshape.readers.formats.bluesky_thread import POSTS, REPOSTS
from rumorshape.readers.formats.jetstream import Event
from rumorshape.service.live.clock import MAJORITY, VOICES
from rumorshape.service.live.settings import SECOND

#: A cursor from here up is a time in microseconds, and below it a sequence number.
FIRST_TIME_CURSOR = 10**15
OUTDATED = "OutdatedCursor"

_decode = msgspec.json.Decoder(Event).decode


def split_at_gaps(lines: bytes) -> list[bytes]:
    """Cut before each notice of an outdated cursor, which a recording may hold anywhere."""
    starts = [lines.rfind(b"\n", 0, hit.start()) + 1 for hit in re.finditer(rb'"OutdatedCursor"', lines)]
    return [lines[first:last] for first, last in pairwise(sorted({0, *starts, len(lines)}))]


def heartbeats(lines: bytes) -> tuple[Ints, Ints]:
    """The times and accounts of the last few events that are not posts. A like, too, tells the time."""
    times, accounts = [], []
    for event in _events(lines[-(2**16) :].split(b"\n")[-VOICES - 1 :]):
        commit = event.payload or event.commit
        if commit and commit.operation == "create" and commit.collection in (POSTS, REPOSTS):
            continue
        if 0 < (time := _time(event)) <= to_microseconds("now", "time"):
            times.append(time)
            accounts.append(event.payload.did if event.payload else event.did)
    return np.array(times, np.int64), fingerprints(pl.Series(accounts, dtype=pl.String))


def skips_ahead(lines: bytes, cursor: int, latest: int) -> bool | None:
    """Whether a replay from `cursor` that begins with `lines` leaves events out; None if they do not show.

    A replay is inclusive, so a sound one begins with an event that was seen before. `latest` is the time
    of the latest such.
    """
    events = [event for event in _events(lines.split(b"\n", MAJORITY)[:MAJORITY]) if _time(event)]
    numbers = [event.payload.seq if event.payload else event.cursor for event in events]
    if cursor < FIRST_TIME_CURSOR and any(numbers):
        return min(filter(None, numbers)) > cursor + 1
    return min(map(_time, events)) > latest + SECOND if events else None


def _time(event: Event) -> int:
    """0 if it has none."""
    with suppress(OptionError):
        if event.payload and event.payload.time:
            return to_microseconds(event.payload.time, "time")
    return event.time_us or 0


def _events(lines: list[bytes]) -> list[Event]:
    events = []
    for line in lines:
        with suppress(msgspec.MsgspecError, ValueError, RecursionError):
            events.append(_decode(line))
    return events
