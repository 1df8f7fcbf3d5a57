"""`watch`: from a source of lines to results, a batch at a time."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from rumorshape.detector import Detector
from rumorshape.events import FOREVER, Source
from rumorshape.ledger import Ledger
from rumorshape.progress import notes
from rumorshape.readers.sources import LEAD_IN
from rumorshape.service.live.file_facts import FileFacts, read_ahead
from rumorshape.service.live.held.tracker import LATE, SHED, Tracker
from rumorshape.service.live.results import Scorer, StreamFacts
from rumorshape.service.live.saving import Saver
from rumorshape.service.live.settings import NEVER, Settings
from rumorshape.service.live.state import Checkpoint, State
from rumorshape.service.live.stream import Stream
from rumorshape.service.live.stream.deliveries import Delivery
from rumorshape.service.live.stream.ordering import in_time_order
from rumorshape.service.live.stream.stream_time import as_text

AHEAD = "posts dated past the end of the stream"

_SECONDS_BETWEEN_NOTES = 600
_DEFAULTS = Settings()


@dataclass(frozen=True)
class Update:
    #: ``id`` and ``at``, then the columns of `score`. It has no columns if it has no rows.
    results: pl.DataFrame
    #: The stream's time in microseconds since 1970, once it is known.
    now: int | None
    posts_read: int
    posts_held: int
    ledger: Ledger


def watch(
    source: str | os.PathLike[str],
    detector: Detector,
    settings: Settings = _DEFAULTS,
    *,
    state: str | os.PathLike[str] | None = None,
    save: str | os.PathLike[str] | None = None,
    stop: threading.Event | None = None,
) -> Iterator[Update]:
    """Follow a file, a pipe, ``-`` or a Jetstream URL until it ends or `stop` is set.

    `state` is a folder for checkpoints, and `save` one for the events. Deliver an update's results before
    asking for the next: only then does `state` count them as out.

    >>> rs.simulate(1, 300).write_ndjson("stream.jsonl")
    >>> updates = watch("stream.jsonl", rs.Detector.bundled())
    >>> next(update.results for update in updates if update.results.height)["id"][0]
    'c1@1h'
    """
    stop = stop or threading.Event()
    with ExitStack() as stack:
        stored = stack.enter_context(closing(State(Path(state)))) if state else None
        watcher = Watcher(os.fspath(source), detector, settings, stored, Path(save) if save else None)
        stack.callback(watcher.summarise)
        yield from watcher.begin()
        for delivery in watcher.deliveries(stop):
            yield from watcher.take(delivery)
            if delivery.last or stop.is_set():
                yield from watcher.finish(delivery.last)
                return


class Watcher:
    def __init__(
        self, source: str, detector: Detector, settings: Settings, state: State | None, save: Path | None
    ) -> None:
        self._settings, self._state, self._digest = settings, state, detector.digest
        self._scorer = Scorer(detector, settings)
        self._tracker = Tracker(settings, self._scorer.horizons, int(self._scorer.fewest.min()))
        self._checkpoint = checkpoint = state.restore(self._tracker) if state else Checkpoint()
        self._time, self._ledger = checkpoint.time, Ledger(checkpoint.counts)
        reading = replace(settings.reading, show_text=settings.scoring.show_text)
        self._stream = Stream(source, reading, checkpoint, self._ledger)
        self._file_facts = (
            read_ahead(self._stream.file, settings.reading) if self._stream.file else FileFacts()
        )
        self._saver = Saver(save, checkpoint.saved) if save else None
        checkpoint.saved = self._saver.saved if self._saver else None
        #: Posts since the last checkpoint.
        self._fresh: list[pl.DataFrame] = []
        self._noted_at, self._warned = time.monotonic(), set[str]()

    def begin(self) -> Iterator[Update]:
        """Take up the cascades that were open, whichever detector they were held for."""
        checkpoint, tracker, horizons = self._checkpoint, self._tracker, self._scorer.horizons.tolist()
        if checkpoint.origin:
            tracker.advance(checkpoint.watermark, self._source(), self._began(), Ledger())
            other = "" if self._digest.startswith(checkpoint.detector) else ", with another detector"
            notes.info(
                f"Resuming after {checkpoint.posts:,} posts and {checkpoint.results:,} results{other}."
            )
            if horizons[-1] not in checkpoint.horizons:
                overdue = self._scorer.overdue(tracker.store, tracker.watermark, self._facts())
                checkpoint.results += overdue.height
                yield self._update(overdue)
        checkpoint.detector, checkpoint.horizons = self._digest, horizons
        self._keep_checkpoint()

    def deliveries(self, stop: threading.Event) -> Iterator[Delivery]:
        stream, start = self._stream, self._checkpoint.position
        if stream.file is None:
            return stream.deliveries
        return in_time_order(stream.deliveries, start, self._time, self._tracker.lag, stop)

    def take(self, delivery: Delivery) -> Iterator[Update]:
        posts = self._stream.take(delivery)
        if delivery.rows.height:
            self._fresh.append(self._tracker.stamp(posts))
            self._tracker.add(self._fresh[-1])
        # A step links all that is waiting, so a backlog is taken in steps that are large beside it.
        if delivery.behind and 4 * sum(map(len, self._fresh)) < self._tracker.waiting.height:
            return
        if self._fresh and self._checkpoint.origin:
            yield self._advance(self._time.now - self._tracker.lag)
        else:
            yield self._update(pl.DataFrame())
        if self._fresh or delivery.last:
            self._keep_checkpoint()
        self._tell()

    def finish(self, ended: bool) -> Iterator[Update]:
        """Stop waiting for late posts. No checkpoint follows, so a resumed watch still waits for them."""
        if self._checkpoint.origin is None or (self._state and not ended):
            return
        stated = self._settings.observation.overrides().get("observed_until") if ended else None
        end = stated or self._stream.end(self._settings.lateness_us)
        yield self._advance(FOREVER, end, last=ended)
        self._tell()
        if self._ledger.count(AHEAD) and not stated:
            notes.warning(
                f"The stream is taken to end at {as_text(end)}, as no other post bears out a later time. If "
                "it ended later, give --as-of."
            )

    def summarise(self) -> None:
        done = self._checkpoint
        counts = "".join(f"\n  {entry.count:,} {cause}" for cause, entry in self._ledger.entries.items())
        if done.origin:
            notes.info(f"Read {done.posts:,} posts and gave {done.results:,} results.{counts}")

    def _source(self) -> Source:
        assert self._checkpoint.origin is not None
        return self._checkpoint.origin.source()

    def _facts(self) -> StreamFacts:
        source = self._source()
        edges = source.edges if source.export else self._file_facts.edges
        return StreamFacts(source, edges, self._stream.gaps(), self._file_facts.mostly_absent)

    def _began(self) -> int:
        stated = self._settings.observation.overrides().get("observed_from")
        return self._time.stretches[0].began - LEAD_IN if stated is None else stated

    def _advance(self, watermark: int, end: int = FOREVER, *, last: bool = False) -> Update:
        """Let the posts up to `watermark` in, and score what falls due by then and by `end`."""
        tracker, facts = self._tracker, self._facts()
        after = tracker.watermark
        taken = tracker.advance(watermark, facts.source, self._began(), self._ledger)
        surges = pl.DataFrame(schema={"home": pl.Int64, "turn": pl.Int64})
        if taken.height:
            ahead = (taken["turn"] > end) & taken["observed_until"].is_null()
            self._ledger.add(AHEAD, int(ahead.sum()), f"post {taken['post_id'].filter(ahead).first()!s}")
            self._save(taken, ~ahead, facts.source)
            surges = taken.select("home", "turn").filter(taken["surge"])
        results = self._scorer.results(
            tracker.store, after, min(tracker.watermark, end), surges, facts, last=last
        )
        self._checkpoint.results += results.height
        guessed = facts.edges is None and self._settings.observation.edges is None
        if guessed and results.height and "flat" in results["edges"]:
            self._warn_once(
                "Edges count as flat until a reshare has a reshare as its parent. If this table's parents "
                "are real, give --edges observed."
            )
        return self._update(results)

    def _save(self, taken: pl.DataFrame, wanted: pl.Series, source: Source) -> None:
        if self._saver and wanted.any():
            stated = self._settings.observation
            since = self._began() if source.export or stated.since else None
            edges = stated.edges or (source.edges if source.export else None)
            self._saver.save(taken.filter(wanted), self._time.stretches, since, edges, source.platform)

    def _update(self, results: pl.DataFrame) -> Update:
        now, tracker = self._time.now, self._tracker
        held = tracker.store.posts.count + tracker.waiting.height
        return Update(results, now if now > NEVER else None, self._checkpoint.posts, held, self._ledger)

    def _keep_checkpoint(self) -> None:
        if self._state:
            self._checkpoint.watermark = self._tracker.watermark
            fresh = pl.concat([self._tracker.waiting.clear(), *self._fresh])
            self._state.keep(self._checkpoint, fresh, self._tracker)
        self._fresh.clear()

    def _tell(self) -> None:
        if self._ledger.count(LATE):
            self._warn_once(
                "Posts have come out of order by more than --lateness, so their cascades are incomplete or "
                "have no result. Allow longer. If this is a file, name it instead of piping it, and it is "
                "sorted by time."
            )
        if self._ledger.count(SHED):
            self._warn_once(
                "Memory has reached --max-posts, so the slowest cascades lose their posts and are "
                "incomplete. Allow more, or give a shorter --keep-roots."
            )
        if time.monotonic() - self._noted_at > _SECONDS_BETWEEN_NOTES:
            self._noted_at = time.monotonic()
            self.summarise()

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            notes.warning(warning)
