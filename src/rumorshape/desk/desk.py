"""`Desk`: what the commands and the pages ask of a desk."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.cascades.stories import story_of
from rumorshape.desk import decisions, expiry, labels, posts, stories, updating
from rumorshape.desk.checking import Checker
from rumorshape.desk.database import DeskError, select
from rumorshape.desk.decisions import RENAMED, DecisionLog
from rumorshape.desk.labels import Imported
from rumorshape.desk.model_history import ModelHistory
from rumorshape.desk.open_queue import OpenQueue
from rumorshape.desk.scored_queue import ScoredQueue
from rumorshape.desk.store import DeskStore
from rumorshape.detector import Detector
from rumorshape.kernels import Flags
from rumorshape.scoring import ScoreOptions

#: In place of a table of stories: those that the desk's checkers joined, and shared links.
OWN_STORIES = "desk"


class Desk:
    """A desk's store, with its scored queue and its decisions cached in memory. Threads may share one."""

    def __init__(self, folder: str | os.PathLike[str], *, create: bool = False) -> None:
        self.store = DeskStore(folder, create=create)
        self._cache_lock = threading.Lock()
        self._loading_lock = threading.Lock()
        self._scored: ScoredQueue | None = None
        self._log = DecisionLog()
        self._queue: OpenQueue | None = None

    def queue(self) -> OpenQueue | None:
        """The queue as it stands, or None while the desk has no posts."""
        self._load_scored()
        with self.store.decisions.reading() as connection:
            return self._caught_up(connection)[1]

    def log(self) -> DecisionLog:
        self._load_scored()
        with self.store.decisions.reading() as connection:
            return self._caught_up(connection)[0]

    @contextmanager
    def checker(self, name: str) -> Iterator[Checker]:
        """What the checker decides is on the disk when the block ends.

        The checker acts on the scored queue that `queue` last gave, and so never waits for a newer one.
        """
        if self._scored is None:
            self._load_scored()
        with self.store.decisions.writing() as connection:
            queue = self._caught_up(connection)[1]
            if queue is None:
                raise DeskError("The desk has no posts yet.")
            yield Checker(decisions.checker_name(name), queue, connection)

    def is_out_of_date(self) -> bool:
        """Whether scoring again would change the queue."""
        queue = self.queue()
        return queue is not None and queue.scored.summary.basis != updating.basis(
            self.store.settings, ModelHistory(self.store), queue.log
        )

    def score_if_out_of_date(self) -> None:
        if self.is_out_of_date():
            updating.update(self.store)

    def labels(self) -> pl.DataFrame:
        queue = self.queue()
        return labels.table(self.log(), queue.scored if queue else None)

    def import_labels(self, given: pl.DataFrame) -> Imported:
        """Take in a table from `labels.validated`."""
        self._load_scored()
        with self.store.decisions.writing() as connection:
            return labels.take_in(connection, self._caught_up(connection)[0], given)

    def cascades(self) -> tuple[Cascades, Flags, DecisionLog]:
        """The cascades that are kept, which of them are live, and the log that goes with them."""
        with self.store.posts.reading() as connection:
            collections, renamed = posts.load(connection), select(connection, "renamed", RENAMED)
        if not collections:
            raise DeskError(f"The desk in {self.store.folder} has no posts. `rumorshape desk add` adds some.")
        log, cascades = updating.read_log(self.store, renamed), posts.LinkedPosts.of(collections).cascades
        live, kept = expiry.live_and_kept(cascades, self.store.settings, log.labels["cascade"])
        return cascades.take(np.flatnonzero(kept)), live[kept], log

    def absent(self, cascades: pl.Series) -> list[str]:
        """The ids among `cascades` for which the desk has no posts."""
        if queue := self.queue():
            held = pl.concat([queue.scored.cascades["cascade"], queue.scored.renamed["old"]])
            cascades = cascades.filter(~cascades.is_in(held.implode()))
        return cascades.to_list()

    def score(
        self,
        detector: Detector,
        options: ScoreOptions,
        *,
        by_story: str | None = None,
        jobs: int | None = None,
    ) -> pl.DataFrame:
        """What `score` would give for the desk's posts, without the rows that have been checked.

        `by_story` is `OWN_STORIES`, ``link`` or the path of a table of stories.
        """
        cascades, live, log = self.cascades()
        options = replace(options, base_rate=options.base_rate or log.base_rate)
        if by_story is None:
            rows = detector.queue(cascades.take(np.flatnonzero(live)), options, jobs=jobs)
            return rows.filter(~pl.col("cascade").is_in(log.labels["cascade"].implode()))
        story = (
            stories.assign(cascades.info, log) if by_story == OWN_STORIES else story_of(cascades, by_story)
        )
        members = pl.DataFrame({"cascade": cascades.ids, "story": story.fill_null(cascades.ids)})
        table = members.filter(story.is_not_null()) if story.count() else members
        return detector.queue(cascades, options, stories=table, jobs=jobs).filter(
            pl.col("story").is_in(members["story"].filter(live).implode()),
            ~pl.col("story").is_in(stories.checked(members, log).implode()),
        )

    def _load_scored(self) -> None:
        with self._loading_lock, self.store.posts.reading() as connection:
            if ScoredQueue.latest_number(connection) != (self._scored.number if self._scored else 0):
                scored = ScoredQueue.load(connection)
                with self._cache_lock:
                    self._scored, self._queue = scored, None
                    self._log = replace(self._log, renamed=scored.renamed)

    def _caught_up(self, connection: sqlite3.Connection) -> tuple[DecisionLog, OpenQueue | None]:
        """The cached log and queue, brought up to date with the decisions that `connection` sees."""
        with self._cache_lock:
            self._log = self._log.caught_up(connection)
            if self._scored and not (self._queue and self._queue.log is self._log):
                self._queue = OpenQueue(self._scored, self._log)
            return self._log, self._queue
