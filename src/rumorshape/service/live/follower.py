"""`watch`: from a source of lines to results, a micro-batch at a time."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from rumorshape.detector import Detector
from rumorshape.errors import OptionError
from rumorshape.events import FOREVER, Source
from rumorshape.ledger import Ledger
from rumorshape.progress import notes
from rumorshape.readers.sources import LEAD_IN
from rumorshape.service import extra
from rumorshape.service.live import envelopes, feeds
from rumorshape.service.live.clock import MAJORITY
from rumorshape.service.live.feeds import Piece
from rumorshape.service.live.foresight import Foresight, look_ahead
from rumorshape.service.live.reader import StreamReader
from rumorshape.service.live.results import Outlook, Scorer
from rumorshape.service.live.saving import Saver
from rumorshape.service.live.settings import NEVER, SECOND, Settings
from rumorshape.service.live.state import Progress, State
from rumorshape.service.live.tracker import LATE, SHED, Tracker

GAPS = "gaps in the stream, which make the cascades open then incomplete"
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
    source: str,
    detector: Detector,
    settings: Settings = _DEFAULTS,
    *,
    state: Path | None = None,
    save: Path | None = None,
    stop: threading.Event | None = None,
) -> Iterator[Update]:
    """Follow a file, a pipe, ``-`` or a Jetstream URL until it ends or `stop` is set.

    Deliver an update's results before asking for the next: only then does `state` count them as out.
    """
    with ExitStack() as stack:
        follower = Follower(detector, settings, stack.enter_context(closing(State(state))) if state else None)
        pieces = follower.open(source, save)
        stack.callback(follower.summarise)
        for piece in pieces:
            yield from follower.take(piece)
            if piece.last or (stop and stop.is_set()):
                yield from follower.finish(piece.last)
                return


class Follower:
    def __init__(self, detector: Detector, settings: Settings, state: State | None) -> None:
        self._settings, self._state = settings, state
        self._scorer = Scorer(detector, settings)
        self._tracker = Tracker(settings, int(self._scorer.horizons[-1]), int(self._scorer.fewest.min()))
        terms = {"detector": detector.digest[:16], "--keep-roots": f"{settings.keep_roots_us / SECOND:.0f}s"}
        self._progress = progress = state.progress(terms) if state else Progress(terms)
        self._clock, self._ledger = progress.clock, Ledger(progress.counts)
        #: Posts since the last checkpoint.
        self._fresh: list[pl.DataFrame] = []
        self._saver: Saver | None = None
        self._foresight = Foresight()
        self._unchecked = False
        self._noted_at, self._warned = time.monotonic(), set[str]()
        if state and progress.source:
            state.restore(self._tracker)
            self._tracker.advance(progress.watermark, progress.source, self._began(), Ledger())
            notes.info(f"Resuming after {progress.posts:,} posts and {progress.results:,} results.")

    def open(self, source: str, save: Path | None) -> Iterator[Piece]:
        reading, position = self._settings.reading, self._progress.position
        self._is_socket = source.lower().startswith(("ws://", "wss://"))
        if self._is_socket:
            extra.require("Watching a WebSocket", "websockets")
            from rumorshape.service.live import jetstream

            name, reading = jetstream.public_name(source), replace(reading, format="jetstream")
            # Each server numbers its events for itself, so on another only a time means anything.
            if position.cursor and position.server != name:
                position.cursor = max(self._clock.now, envelopes.FIRST_TIME_CURSOR)
            position.server = name
            pieces = jetstream.from_jetstream(source, position, lambda: self._clock.now)
        elif "://" in source:
            raise OptionError("watch follows a ws:// or wss:// URL, a file or -. Pipe anything else into it.")
        elif file := feeds.regular_file(source):
            name, pieces = file.name, feeds.from_file(file, position)
            self._foresight = look_ahead(file, reading)
            if position.bytes_read:
                name += f" (resumed at byte {position.bytes_read})"
        else:
            name, pieces = "standard input" if source == "-" else source, feeds.from_pipe(source)
        self._reader = StreamReader(name, self._ledger, reading)
        if save:
            self._saver = Saver(save, self._progress.saved)
        self._progress.saved = self._saver.saved if self._saver else None
        self._checkpoint()
        return pieces

    def take(self, piece: Piece) -> Iterator[Update]:
        if piece.gap:
            self._gap(piece.gap)
        self._unchecked |= piece.resumed and self._clock.now > NEVER
        for lines in envelopes.split_at_gaps(piece.lines):
            for some, batch in self._reader.batches(lines):
                self._read(some, batch)
        if not self._progress.posts:
            self._reader.check(ended=piece.last, recognised=self._progress.source is not None)
        # A step links all that is waiting, so a backlog is taken in steps that are large beside it.
        if piece.behind and 4 * sum(map(len, self._fresh)) < self._tracker.waiting.height:
            return
        if self._fresh:
            yield self._advance(self._clock.now - self._tracker.lag)
            self._checkpoint()
        else:
            yield self._update(pl.DataFrame())
        self._tell()

    def finish(self, ended: bool) -> Iterator[Update]:
        """Stop waiting for late posts. No checkpoint follows, so a resumed watch still waits for them."""
        if self._progress.source is None or (self._state and not ended):
            return
        claimed = self._reader.source.observed_until if self._reader.source else NEVER
        stated = self._settings.observation.overrides().get("observed_until") if ended else None
        end = stated or self._clock.latest(self._settings.lateness_us, claimed)
        yield self._advance(FOREVER, end, last=ended)
        if self._ledger.count(AHEAD) and not stated:
            notes.warning(
                f"The stream is taken to end at {_shown(end)}, as no other post bears out a later time. If "
                "it ended later, give --as-of."
            )

    def summarise(self) -> None:
        counts = "".join(f"\n  {entry.count:,} {cause}" for cause, entry in self._ledger.entries.items())
        if self._progress.source:
            notes.info(
                f"Read {self._progress.posts:,} posts and gave {self._progress.results:,} results.{counts}"
            )

    def _read(self, lines: bytes, batch: pl.DataFrame) -> None:
        reader, clock, progress = self._reader, self._clock, self._progress
        if reader.source is None:
            return
        progress.source = reader.source
        for notice in reader.notices:
            if notice.name in (envelopes.OUTDATED, "CursorTooOld"):
                self._gap(f"the server no longer has the events after the cursor ({notice.name})")
            else:
                notes.warning(f"{reader.name} says {notice.name}: {notice.message}"[:500])
        reader.notices.clear()
        if self._unchecked:
            self._check_continuity(lines, batch)
        rows = self._tracker.stamp(batch, reader.embedded, clock)
        if reader.source.format == "jetstream":
            clock.hear(*envelopes.heartbeats(lines))
            progress.position.cursor = reader.cursor or progress.position.cursor
        self._tracker.add(rows)
        self._fresh.append(rows)
        progress.posts += rows.height

    def _check_continuity(self, lines: bytes, batch: pl.DataFrame) -> None:
        latest, cursor = self._clock.latest(0), self._progress.position.cursor
        if self._is_socket and cursor:
            skipped = envelopes.skips_ahead(lines, cursor, latest)
        else:
            times = batch["time"].filter(~self._reader.embedded).head(MAJORITY).to_physical().to_list()
            skipped = min(times) - latest > max(self._clock.usual_pause(), SECOND) if times else None
        self._unchecked = skipped is None
        if skipped:
            self._gap("it resumed later than it had stopped")

    def _gap(self, cause: str) -> None:
        self._unchecked, stretch = False, self._clock.stretches[-1]
        if stretch.opening:
            self._clock.interrupt()
            after = f"after {_shown(stretch.ended)}"
            self._ledger.add(GAPS, 1, after)
            notes.warning(f"The stream has a gap {after}: {cause}. Cascades open then are incomplete.")

    def _began(self) -> int:
        stated = self._settings.observation.overrides().get("observed_from")
        return self._clock.stretches[0].began - LEAD_IN if stated is None else stated

    def _advance(self, watermark: int, end: int = FOREVER, *, last: bool = False) -> Update:
        """Let the posts up to `watermark` in, and score what falls due by then and by `end`."""
        tracker, source = self._tracker, self._progress.source
        assert source is not None
        after = tracker.watermark
        taken = tracker.advance(watermark, source, self._began(), self._ledger)
        if taken.height:
            ahead = (taken["turn"] > end) & taken["observed_until"].is_null()
            self._ledger.add(AHEAD, int(ahead.sum()), f"post {taken['post_id'].filter(ahead).first()!s}")
            self._save(taken.filter(~ahead), source)
        edges = source.edges if source.export else self._foresight.edges
        outlook = Outlook(source, edges, self._clock.gaps(), self._foresight.mostly_absent)
        results = self._scorer.results(tracker.store, after, min(tracker.watermark, end), outlook, last=last)
        self._progress.results += results.height
        guessed = edges is None and self._settings.observation.edges is None
        if guessed and results.height and "flat" in results["edges"]:
            self._warn_once(
                "Edges count as flat until a reshare has a reshare as its parent. If this table's parents "
                "are real, give --edges observed."
            )
        return self._update(results)

    def _save(self, taken: pl.DataFrame, source: Source) -> None:
        if self._saver and taken.height:
            stated = self._settings.observation
            since = self._began() if source.export or stated.since else None
            edges = stated.edges or (source.edges if source.export else None)
            self._saver.save(taken, self._clock.stretches, since, edges)

    def _update(self, results: pl.DataFrame) -> Update:
        now, tracker = self._clock.now, self._tracker
        held = tracker.store.posts.count + tracker.waiting.height
        return Update(results, now if now > NEVER else None, self._progress.posts, held, self._ledger)

    def _checkpoint(self) -> None:
        if self._state:
            self._progress.watermark = self._tracker.watermark
            fresh = pl.concat([self._tracker.waiting.clear(), *self._fresh])
            self._state.checkpoint(self._progress, fresh, self._tracker)
        self._fresh.clear()

    def _tell(self) -> None:
        if self._ledger.count(LATE):
            self._warn_once(
                "Posts have come later than --lateness, which makes their cascades incomplete. Allow longer, "
                "or sort a file by time."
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


def _shown(microseconds: int) -> str:
    return f"{np.datetime64(microseconds // SECOND, 's')}Z"
