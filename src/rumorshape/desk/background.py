"""What a served desk does in the background: keep the queue scored, learn, and follow a stream."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from rumorshape.cascades import Observation
from rumorshape.desk import adding, following, learning
from rumorshape.desk.desk import Desk
from rumorshape.desk.following import Stream
from rumorshape.desk.model_history import ModelKind
from rumorshape.desk.store import DeskStore
from rumorshape.desk.updating import update
from rumorshape.desk.workers import run_in_process
from rumorshape.errors import RumorshapeError
from rumorshape.progress import notes
from rumorshape.readers import ReadOptions, Upload

_SECONDS_AFTER_A_FAULT, _SECONDS_BETWEEN_READS = 60, 5


class Background:
    """A thread for each job, from entering the ``with`` block to leaving it."""

    def __init__(self, desk: Desk, stream: Stream | None = None, *, learns: bool = True) -> None:
        self._desk, self._stream, self._stop = desk, stream, threading.Event()
        self._open_connections = ExitStack()
        self.learns = learns
        #: For each job that is at work or has failed, a sentence for the page.
        self.doing: dict[str, str] = {}
        self.faults: dict[str, str] = {}
        self._threads = [self._thread("Scoring", self._score, every_seconds=0.5)]
        if learns:
            self._threads.append(self._thread("Learning", self._learn, every_seconds=5))
        if stream:
            self._threads.append(self._thread("Following", self._follow, every_seconds=1))

    def __enter__(self) -> "Background":
        # One connection stays open. The last one to close folds SQLite's log into the database, which would
        # cost each check several writes. A connection counts only once it has read something.
        connection = self._open_connections.enter_context(self._desk.store.decisions.connected())
        connection.execute("PRAGMA user_version").fetchall()
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()
        self._open_connections.close()

    def add(self, upload: Upload, reading: ReadOptions, observation: Observation) -> str:
        return run_in_process(_add, self._desk.store.folder, upload, reading, observation, stop=self._stop)

    def _thread(self, name: str, job: Callable[[], None], every_seconds: float) -> threading.Thread:
        return threading.Thread(target=self._repeat, args=(name, job, every_seconds), daemon=True)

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
            run_in_process(_score, self._desk.store.folder, stop=self._stop)

    def _learn(self) -> None:
        if kinds := learning.due(self._desk):
            self.doing["Learning"] = f"Trying to learn a better {' and '.join(kinds)}."
            for summary in run_in_process(_learn, self._desk.store.folder, kinds, stop=self._stop):
                notes.info(summary)

    def _follow(self) -> None:
        if self._stream:
            self.faults.pop("Following", None)
            self.doing["Following"] = "Following a stream."
            run_in_process(_follow, self._desk.store.folder, self._stream, stop=self._stop)
            notes.info(f"{self._stream.source} has ended. The desk stays open.")
            self._stream = None


def _add(folder: Path, upload: Upload, reading: ReadOptions, observation: Observation) -> str:
    return adding.Exports.read([upload], reading, observation).add_to(Desk(folder))


def _score(folder: Path) -> None:
    update(DeskStore(folder))


def _learn(folder: Path, kinds: list[ModelKind]) -> list[str]:
    notes.setLevel(logging.ERROR)  # training's notes advise options that a desk does not have
    return list(learning.learn(Desk(folder), kinds))


def _follow(folder: Path, stream: Stream) -> None:
    if stream.source == "-":
        sys.stdin = os.fdopen(0)  # multiprocessing gives its processes an empty one
    while True:
        following.follow(DeskStore(folder), stream)
        if not Path(stream.source).is_file():
            return
        time.sleep(_SECONDS_BETWEEN_READS)  # a file has no end, since more may be appended
