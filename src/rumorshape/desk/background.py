"""What a served desk does unasked: keep the queue scored, learn, and follow a stream."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType

from rumorshape.cascades import Observation
from rumorshape.desk import adding, following, learning
from rumorshape.desk.desk import Desk
from rumorshape.desk.models import Kind
from rumorshape.desk.store import Store
from rumorshape.desk.updating import update
from rumorshape.desk.workers import run_apart
from rumorshape.errors import RumorshapeError
from rumorshape.progress import notes
from rumorshape.readers import ReadOptions, Upload

Stream = tuple[str, ReadOptions, Observation]

_SECONDS_AFTER_A_FAULT, _SECONDS_BETWEEN_READS = 60, 5


class Background:
    """Runs while it is entered."""

    def __init__(self, desk: Desk, stream: Stream | None = None, *, learns: bool = True) -> None:
        self._desk, self._stream, self._stop = desk, stream, threading.Event()
        self._held = ExitStack()
        self.learns = learns
        #: For each job that is at work or has failed, a sentence for the page.
        self.doing: dict[str, str] = {}
        self.faults: dict[str, str] = {}
        jobs = [
            ("Scoring", self._score, 0.5),
            *[("Learning", self._learn, 5.0)] * learns,
            *[("Following", self._follow, 1.0)] * bool(stream),
        ]
        self._threads = [threading.Thread(target=self._repeat, args=job, daemon=True) for job in jobs]

    def __enter__(self) -> "Background":
        # The last connection to close tidies SQLite's log away, which would cost each check several writes.
        self._held.enter_context(self._desk.store.decisions.connected()).execute(
            "PRAGMA user_version"
        ).fetchall()
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()
        self._held.close()

    def add(self, upload: Upload, reading: ReadOptions, observation: Observation) -> str:
        return run_apart(_add, self._desk.store.folder, upload, reading, observation, stop=self._stop)

    def _repeat(self, name: str, job: Callable[[], None], seconds: float) -> None:
        pause = 0.0
        while not self._stop.wait(pause):
            try:
                job()
                self.faults.pop(name, None)
                pause = seconds
            except RumorshapeError as error:
                if not self._stop.is_set():
                    self.faults[name] = f"{name} failed, and will be tried again. {error}"
                    notes.warning(self.faults[name])
                pause = _SECONDS_AFTER_A_FAULT
            finally:
                self.doing.pop(name, None)

    def _score(self) -> None:
        if self._desk.is_out_of_date():
            self.doing["Scoring"] = "Scoring the queue again."
            run_apart(_score, self._desk.store.folder, stop=self._stop)

    def _learn(self) -> None:
        if kinds := learning.due(self._desk):
            self.doing["Learning"] = f"Trying to learn a better {' and '.join(kinds)}."
            for summary in run_apart(_learn, self._desk.store.folder, kinds, stop=self._stop):
                notes.info(summary)

    def _follow(self) -> None:
        if self._stream:
            self.faults.pop("Following", None)
            self.doing["Following"] = "Following a stream."
            run_apart(_follow, self._desk.store.folder, *self._stream, stop=self._stop)
            notes.info(f"{self._stream[0]} has ended. The desk stays open.")
            self._stream = None


def _add(folder: Path, upload: Upload, reading: ReadOptions, observation: Observation) -> str:
    return adding.Exports.read([upload], reading, observation).add_to(Desk(folder))


def _score(folder: Path) -> None:
    update(Store(folder))


def _learn(folder: Path, kinds: list[Kind]) -> list[str]:
    notes.setLevel(logging.ERROR)  # training's notes advise options that a desk does not have
    return list(learning.learn(Desk(folder), kinds))


def _follow(folder: Path, source: str, reading: ReadOptions, observation: Observation) -> None:
    if source == "-":
        sys.stdin = os.fdopen(0)  # multiprocessing gives its processes an empty one
    while True:
        following.follow(Store(folder), source, reading, observation)
        if not Path(source).is_file():
            return
        time.sleep(_SECONDS_BETWEEN_READS)  # a file has no end, since more may be appended
