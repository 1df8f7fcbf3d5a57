"""`Desk`: what the commands and the pages ask of a desk."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.cascades.stories import story_of
from rumorshape.desk import decisions, labels, posts, updating
from rumorshape.desk.checking import Checker
from rumorshape.desk.database import DeskError, select
from rumorshape.desk.decisions import RENAMED, Log
from rumorshape.desk.edition import Edition
from rumorshape.desk.models import Models
from rumorshape.desk.queue import Queue, settled
from rumorshape.desk.store import Store
from rumorshape.detector import Detector
from rumorshape.kernels import Flags
from rumorshape.scoring import ScoreOptions

#: In place of a table of stories: those that the desk's checkers joined, and shared links.
OWN_STORIES = "desk"


class Desk:
    """A store, with the latest edition and the log held in memory. Threads may share one."""

    def __init__(self, folder: str | os.PathLike[str], *, create: bool = False) -> None:
        self.store = Store(folder, create=create)
        self._lock, self._loading = threading.Lock(), threading.Lock()
        self._edition: Edition | None = None
        self._log = Log()
        self._queue: Queue | None = None

    def queue(self) -> Queue | None:
        """The queue as it stands, or None while the desk has no posts."""
        self._load_edition()
        with self.store.decisions.reading() as connection:
            return self._caught_up(connection)[1]

    def log(self) -> Log:
        self._load_edition()
        with self.store.decisions.reading() as connection:
            return self._caught_up(connection)[0]

    @contextmanager
    def checker(self, name: str) -> Iterator[Checker]:
        """What the checker decides is on the disk when the block ends.

        It bears on the edition that `queue` last gave, which is the one that the checker saw.
        """
        if self._edition is None:
            self._load_edition()
        with self.store.decisions.writing() as connection:
            queue = self._caught_up(connection)[1]
            if queue is None:
                raise DeskError("The desk has no posts yet.")
            yield Checker(decisions.checker(name), queue, connection)

    def is_out_of_date(self) -> bool:
        """Whether scoring again would change the queue."""
        queue = self.queue()
        return queue is not None and queue.edition.about.basis != updating.basis(
            self.store.settings, Models(self.store), queue.log
        )

    def labels(self) -> pl.DataFrame:
        queue = self.queue()
        return labels.table(self.log(), queue.edition if queue else None)

    def import_labels(self, given: pl.DataFrame) -> int:
        """Take in what `labels.checked` gave, and return how many labels were news."""
        self._load_edition()
        with self.store.decisions.writing() as connection:
            return labels.take_in(connection, self._caught_up(connection)[0], given)

    def cascades(self) -> tuple[Cascades, Flags, Log]:
        """The cascades that are kept, which of them are recent, and the log that goes with them."""
        with self.store.posts.reading() as connection:
            collections, renamed = posts.load(connection), select(connection, "renamed", RENAMED)
        if not collections:
            raise DeskError(f"The desk in {self.store.folder} has no posts. `rumorshape desk add` adds some.")
        log, cascades = updating.read_log(self.store, renamed), posts.Linked.of(collections).cascades
        live, kept = updating.ages(cascades, self.store.settings, log.labels["cascade"])
        return cascades.take(np.flatnonzero(kept)), live[kept], log

    def absent(self, cascades: pl.Series) -> list[str]:
        """Those of `cascades` whose posts the desk does not have."""
        if queue := self.queue():
            held = pl.concat([queue.edition.cascades["cascade"], queue.edition.renamed["old"]])
            cascades = cascades.filter(~cascades.is_in(held.implode()))
        return cascades.to_list()

    def score(
        self,
        detector: Detector,
        options: ScoreOptions,
        *,
        stories: Any = None,
        jobs: int | None = None,
    ) -> pl.DataFrame:
        """What `score` would give for the desk's posts, less the rows that have been checked."""
        cascades, live, log = self.cascades()
        options = replace(options, base_rate=options.base_rate or log.base_rate)
        if stories is None:
            rows = detector.queue(cascades.take(np.flatnonzero(live)), options, jobs=jobs)
            return rows.filter(~pl.col("cascade").is_in(log.labels["cascade"].implode()))
        story = updating.stories(cascades, log) if stories == OWN_STORIES else story_of(cascades, stories)
        members = pl.DataFrame(
            {"cascade": cascades.ids, "story": story.fill_null(cascades.ids), "live": live}
        )
        table = members.filter(story.is_not_null()).drop("live")
        rows = detector.queue(
            cascades, options, stories=table if table.height else members.drop("live"), jobs=jobs
        )
        return rows.filter(
            pl.col("story").is_in(members.filter("live")["story"].implode()),
            ~pl.col("story").is_in(settled("story", members, log.labels).implode()),
        )

    def _load_edition(self) -> None:
        with self._loading, self.store.posts.reading() as connection:
            if Edition.latest_number(connection) != (self._edition.number if self._edition else 0):
                edition = Edition.load(connection)
                with self._lock:
                    self._edition, self._queue = edition, None
                    self._log = replace(self._log, renamed=edition.renamed)

    def _caught_up(self, connection: sqlite3.Connection) -> tuple[Log, Queue | None]:
        with self._lock:
            self._log = self._log.caught_up(connection)
            if self._edition and not (self._queue and self._queue.log is self._log):
                self._queue = Queue(self._edition, self._log)
            return self._log, self._queue
