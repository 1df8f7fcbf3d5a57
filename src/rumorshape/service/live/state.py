"""`State`: what a watch needs to carry on, in one SQLite file, which also gives atomicity and the lock.

It holds a snapshot and a journal of the posts since. A checkpoint adds to the journal, and a new snapshot
is taken only when the journal has outgrown what is held, so the cost follows the new posts.
"""

import io
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from rumorshape.errors import InputError, OptionError, OutputError
from rumorshape.events import Source
from rumorshape.ledger import Entry
from rumorshape.service.live.clock import Clock
from rumorshape.service.live.feeds import Position
from rumorshape.service.live.saving import Saved
from rumorshape.service.live.settings import NEVER
from rumorshape.service.live.tracker import Tracker, rows_like

FORMAT_VERSION = 1
#: The journal may reach this many posts however few are held. An entry counts as `_ENTRY_POSTS` at least.
SHORTEST_JOURNAL = 200_000
_ENTRY_POSTS = 1000
_BLOB_ITEMS = 1 << 20
_START_OVER = "Give --state another folder, or delete this one to start over."


class Progress(msgspec.Struct):
    """The small part of the state, which each checkpoint writes whole."""

    #: The detector and the options that the held posts and the results so far depend on.
    terms: dict[str, str]
    clock: Clock = msgspec.field(default_factory=Clock)
    position: Position = msgspec.field(default_factory=Position)
    counts: dict[str, Entry] = {}
    source: Source | None = None
    saved: Saved | None = None
    watermark: int = NEVER
    posts: int = 0
    results: int = 0


class State:
    def __init__(self, folder: Path) -> None:
        self._folder, self._journal_posts = folder, 0
        with self._reporting():
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._db = sqlite3.connect(folder / "watch.sqlite", timeout=0)
            try:
                self._prepare()
            except BaseException:
                self._db.close()
                raise

    def close(self) -> None:
        self._db.close()

    def _prepare(self) -> None:
        self._db.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "PRAGMA journal_size_limit = 67108864; BEGIN EXCLUSIVE; COMMIT;"
        )
        version = self._db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise InputError(f"The state in {self._folder} is from a newer rumorshape. Upgrade to resume it.")
        if version == 0:
            self._db.executescript(
                "BEGIN; CREATE TABLE parts (name TEXT NOT NULL, data BLOB NOT NULL);"
                f"CREATE INDEX by_name ON parts (name); PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            )

    def progress(self, terms: dict[str, str]) -> Progress:
        """What the last checkpoint recorded, if it was taken on the same `terms`."""
        with self._reporting():
            stored = [msgspec.json.decode(data, type=Progress) for data in self._parts("progress")]
        for name, value in terms.items():
            if stored and (before := stored[0].terms.get(name)) != value:
                raise OptionError(
                    f"The state in {self._folder} was made with another {name} ({before}, now {value}). "
                    f"Use that one again. Or else: {_START_OVER}"
                )
        return stored[0] if stored else Progress(terms)

    def restore(self, tracker: Tracker) -> None:
        """Load the snapshot, and set the journal's posts waiting."""
        with self._reporting():
            arrays = {
                name: [np.load(io.BytesIO(data), allow_pickle=False) for data in self._parts(name)]
                for name in tracker.store.arrays()
            }
            if all(arrays.values()):
                tracker.store.restore({name: np.concatenate(arrays.pop(name)) for name in list(arrays)})
            journal = [rows_like(tracker.waiting, pl.read_ipc(data)) for data in self._parts("journal")]
            tracker.add(*journal)
        self._journal_posts = sum(max(rows.height, _ENTRY_POSTS) for rows in journal)

    def checkpoint(self, progress: Progress, fresh: pl.DataFrame, tracker: Tracker) -> None:
        """Record that `fresh` has been added to `tracker`, and that every result so far is out."""
        self._journal_posts += max(fresh.height, _ENTRY_POSTS) if fresh.height else 0
        held = tracker.store.posts.count + 2 * tracker.waiting.height
        with self._reporting(), self._db:
            if self._journal_posts > max(held, SHORTEST_JOURNAL):
                self._db.execute("DELETE FROM parts")
                for name, array in tracker.store.arrays().items():
                    for first in range(0, max(len(array), 1), _BLOB_ITEMS):
                        blob = io.BytesIO()
                        np.save(blob, array[first : first + _BLOB_ITEMS], allow_pickle=False)
                        self._add(name, blob.getvalue())
                fresh, self._journal_posts = tracker.waiting, tracker.waiting.height
            for rows in fresh.iter_slices(_BLOB_ITEMS):
                self._add("journal", rows.rechunk().write_ipc(None, compression="lz4").getvalue())
            self._db.execute("DELETE FROM parts WHERE name = 'progress'")
            self._add("progress", msgspec.json.encode(progress))

    def _add(self, name: str, data: bytes) -> None:
        self._db.execute("INSERT INTO parts VALUES (?, ?)", (name, data))

    def _parts(self, name: str) -> Iterator[bytes]:
        for (data,) in self._db.execute("SELECT data FROM parts WHERE name = ? ORDER BY rowid", (name,)):
            yield data

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                raise OptionError(
                    f"Another watch is using {self._folder}. Stop it, or give --state another folder."
                ) from None
            raise OutputError(f"Cannot keep state in {self._folder}: {error}.") from None
        except (sqlite3.DatabaseError, ValueError, msgspec.DecodeError, pl.exceptions.PolarsError) as error:
            raise InputError(f"The state in {self._folder} is damaged ({error}). {_START_OVER}") from None
