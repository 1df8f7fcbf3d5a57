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
from rumorshape.events import DISPLAY
from rumorshape.ledger import Entry
from rumorshape.service.live import migration
from rumorshape.service.live.held.tracker import Tracker, from_journal, to_journal
from rumorshape.service.live.saving import Saved
from rumorshape.service.live.settings import NEVER
from rumorshape.service.live.stream import Bookmark

FORMAT_VERSION = 2
#: The journal may reach this many posts however few are held. An entry counts as `_ENTRY_POSTS` at least.
SHORTEST_JOURNAL = 200_000
_ENTRY_POSTS = 1000
_BLOB_ITEMS = 1 << 20
_START_OVER = "Give --state another folder, or delete this one to start over."


class Checkpoint(Bookmark, kw_only=True):
    """The small part of the state, which is written whole each time."""

    #: The digest and the horizons, in microseconds, of the detector that gave the latest results.
    detector: str = ""
    horizons: list[int] = msgspec.field(default_factory=list)
    counts: dict[str, Entry] = msgspec.field(default_factory=dict)
    saved: Saved | None = None
    watermark: int = NEVER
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
        self._version = version = self._db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise InputError(f"The state in {self._folder} is from a newer rumorshape. Upgrade to resume it.")
        if version == 0:
            self._db.executescript(
                "BEGIN; CREATE TABLE parts (name TEXT NOT NULL, data BLOB NOT NULL);"
                f"CREATE INDEX by_name ON parts (name); PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            )

    def restore(self, tracker: Tracker) -> Checkpoint:
        """Load the snapshot into `tracker`, set the journal's posts waiting, and return the rest."""
        with self._reporting():
            stored = next(map(msgspec.json.decode, self._parts("progress")), None)
            if stored is None:
                return Checkpoint()
            blocks = {
                name: [np.load(io.BytesIO(data), allow_pickle=False) for data in self._parts(name)]
                for name in tracker.store.snapshot()
            }
            snapshot = {name: np.concatenate(blocks.pop(name)) for name in list(blocks) if blocks[name]}
            journal = [pl.read_ipc(data) for data in self._parts("journal")]
            if self._version == 1:
                snapshot = snapshot and migration.snapshot_from_1(snapshot, stored)
                journal = [migration.journal_from_1(rows) for rows in journal]
                stored = migration.checkpoint_from_1(stored)
            if snapshot:
                tracker.store.restore(snapshot)
            for data in self._parts("details"):
                tracker.store.details.add(pl.read_ipc(data).with_columns(repeated=False))
            tracker.add(*map(from_journal, journal))
            self._journal_posts = sum(max(rows.height, _ENTRY_POSTS) for rows in journal)
            return msgspec.convert(stored, Checkpoint)

    def keep(self, checkpoint: Checkpoint, fresh: pl.DataFrame, tracker: Tracker) -> None:
        """Record that `fresh` has been added to `tracker`, and that every result so far is out."""
        self._journal_posts += max(fresh.height, _ENTRY_POSTS) if fresh.height else 0
        held = tracker.store.posts.count + 2 * tracker.waiting.height
        with self._reporting(), self._db:
            self._db.execute("DELETE FROM parts WHERE name = 'progress'")
            if self._version == 1 or self._journal_posts > max(held, SHORTEST_JOURNAL):
                self._write_snapshot(tracker)
                fresh, self._journal_posts = tracker.waiting, tracker.waiting.height
            self._add_rows("journal", to_journal(fresh))
            self._add("progress", msgspec.json.encode(checkpoint))
        self._version = FORMAT_VERSION

    def _write_snapshot(self, tracker: Tracker) -> None:
        self._db.execute("DELETE FROM parts")
        self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        for name, array in tracker.store.snapshot().items():
            for first in range(0, max(len(array), 1), _BLOB_ITEMS):
                blob = io.BytesIO()
                np.save(blob, array[first : first + _BLOB_ITEMS], allow_pickle=False)
                self._add(name, blob.getvalue())
        self._add_rows("details", tracker.store.details.rows.drop(*DISPLAY))

    def _add_rows(self, name: str, rows: pl.DataFrame) -> None:
        for some in rows.iter_slices(_BLOB_ITEMS):
            self._add(name, some.rechunk().write_ipc(None, compression="lz4").getvalue())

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
        except (sqlite3.DatabaseError, ValueError, KeyError, pl.exceptions.PolarsError) as error:
            raise InputError(f"The state in {self._folder} is damaged ({error}). {_START_OVER}") from None
