"""Pieces of JSON lines as rows: the posts, and among them the other events that tell the time, and gaps."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass

import numpy as np
import polars as pl

from rumorshape.cascades.fingerprints import fingerprints
from rumorshape.durations import to_microseconds
from rumorshape.events import BATCH, TIME
from rumorshape.progress import notes
from rumorshape.service.live.stream import frames
from rumorshape.service.live.stream.pieces import Piece, Position
from rumorshape.service.live.stream.reader import StreamReader

#: A row with no `post` is another event, such as a like, or else marks a gap.
ROWS = pl.Schema(
    {
        **BATCH,
        "embedded": pl.Boolean(),  # an original that came inside a reshare, and so may be of any age
        "account": pl.Int64(),  # the fingerprint of whoever tells the time by this row, or 0
        "gap": pl.String(),  # why events are missing here
    }
)
_NO_ROWS = ROWS.to_frame()


@dataclass(frozen=True)
class Delivery:
    """A `Piece` that has been read."""

    rows: pl.DataFrame
    #: Where to carry on after these rows.
    position: Position
    behind: bool = False
    last: bool = False
    resumed: bool = False


def rows_like(template: pl.DataFrame, some: pl.DataFrame) -> pl.DataFrame:
    """`some` with the columns of `template`, null where it lacks them."""
    return pl.concat([template.clear(), some], how="diagonal_relaxed").cast(template.schema)


def read_pieces(
    pieces: Iterator[Piece], reader: StreamReader, position: Position, *, had_posts: bool
) -> Iterator[Delivery]:
    """`position` is the one that `pieces` go by. `had_posts` is true if an earlier run read some."""
    for piece in pieces:
        parts = [_gap(piece.gap)] if piece.gap else []
        for unbroken in frames.split_at_gaps(piece.lines):
            for lines, batch in reader.batches(unbroken):
                if reader.source is None:
                    continue
                parts += [*_gaps_announced(reader), _posts(batch, reader.embedded)]
                if reader.source.format == "jetstream" and (last := frames.last_frames(lines)):
                    parts.append(_other_events(last))
                    position.cursor, position.cursor_time = reader.cursor, last[-1].time
        if not (had_posts or (reader.source and reader.source.rows)):
            reader.check(ended=piece.last)
        rows = pl.concat([_NO_ROWS, *parts])
        yield Delivery(rows, copy(position), piece.behind, piece.last, piece.resumed)


def _posts(batch: pl.DataFrame, embedded: pl.Series) -> pl.DataFrame:
    accounts = fingerprints(batch["user"].fill_null(batch["post"]))
    return batch.with_columns(
        embedded=embedded, account=np.where(embedded.to_numpy(), 0, accounts), gap=pl.lit(None, pl.String)
    )


def _other_events(last: list[frames.Frame]) -> pl.DataFrame:
    now = to_microseconds("now", "time")
    others = [frame for frame in last if not frame.is_post and 0 < frame.time <= now]
    if not others:
        return _NO_ROWS
    return _NO_ROWS.clear(len(others)).with_columns(
        time=pl.Series([frame.time for frame in others]).cast(TIME),
        account=fingerprints(pl.Series([frame.account for frame in others])),
    )


def _gaps_announced(reader: StreamReader) -> Iterator[pl.DataFrame]:
    for notice in reader.notices:
        if notice.name in (frames.OUTDATED, "CursorTooOld"):
            yield _gap(f"the server no longer has the events after the cursor ({notice.name})")
        else:
            notes.warning(f"{reader.name} says {notice.name}: {notice.message}"[:500])
    reader.notices.clear()


def _gap(cause: str) -> pl.DataFrame:
    return _NO_ROWS.clear(1).with_columns(
        time=pl.lit(0).cast(TIME), account=pl.lit(0, pl.Int64), gap=pl.lit(cause)
    )
