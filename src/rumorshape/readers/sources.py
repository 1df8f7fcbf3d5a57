"""The log of a read: each source, what it observed, and what was skipped."""

import time
from dataclasses import dataclass, field

import polars as pl

from rumorshape.events import FOREVER, Source, as_batch
from rumorshape.ledger import Ledger

#: How far another machine's clock may run ahead of ours, in microseconds.
CLOCK_SKEW = 10 * 60 * 1_000_000
#: A search or a stream is taken to have begun this long before its earliest record.
LEAD_IN = 5 * 60 * 1_000_000


@dataclass
class ReadLog:
    """Fills while batches are read, and is final after the last one."""

    sources: list[Source] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)
    #: The labels that came with the input: a benchmark's own, or a table beside the events.
    labels: pl.DataFrame | None = None


class Gate:
    """The way in for one source's rows: drops and counts the unusable ones, and keeps `source` up to date.

    `complete` marks a benchmark. `searched` marks a search or a stream, which saw nothing before it began.
    """

    def __init__(self, log: ReadLog, source: Source, *, complete: bool = False, searched: bool = False):
        self.source = source
        self._searched = searched
        self._ledger = log.ledger
        self._position = len(log.sources)
        self._complete = complete
        self._latest: int | None = None
        log.sources.append(source)

    def admit(self, rows: pl.DataFrame, collected_at: int | None = None) -> pl.DataFrame:
        """`rows` as a batch. An `embedded` column marks the originals, and is kept as the last column."""
        now = time.time_ns() // 1000 + CLOCK_SKEW
        microseconds = pl.col("time").to_physical()
        if rows["post"].has_nulls():
            rows = self._drop(rows, pl.col("post").is_null(), "rows without a post id")
        if rows["time"].has_nulls():
            rows = self._drop(rows, pl.col("time").is_null(), "rows without a time")
        if (_extreme(rows["time"], latest=True) or 0) > now:
            rows = self._drop(rows, microseconds > now, "rows dated in the future")

        self.source.rows += rows.height
        if not self._complete:
            known = (self._latest, collected_at, _extreme(rows["time"], latest=True))
            self._latest = max((at for at in known if at is not None and at <= now), default=None)
            self.source.observed_until = FOREVER if self._latest is None else self._latest
        marked = "embedded" in rows.columns
        if self._searched:
            first = _extreme(rows["time"].filter(~rows["embedded"]) if marked else rows["time"], latest=False)
            if first is not None:
                self.source.observed_from = min(first - LEAD_IN, self.source.observed_from or FOREVER)
        batch = as_batch(rows.with_columns(source=pl.lit(self._position, pl.UInt32)))
        return batch.with_columns(rows["embedded"]) if marked else batch

    def _drop(self, rows: pl.DataFrame, unusable: pl.Expr, cause: str) -> pl.DataFrame:
        dropped = rows.filter(unusable)
        name = dropped["file"][0] if "file" in rows.columns else self.source.name
        self._ledger.add(cause, dropped.height, f"{name} line {dropped['line'][0]}")
        return rows.filter(~unusable)


def _extreme(times: pl.Series, *, latest: bool) -> int | None:
    microseconds = times.to_physical()
    extreme = microseconds.max() if latest else microseconds.min()
    return extreme if isinstance(extreme, int) else None
