"""Which detector and forecaster a desk uses, and the record of each change."""

import secrets
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal

from rumorshape import write
from rumorshape.desk.database import DeskError, now
from rumorshape.desk.decisions import SUSPECT
from rumorshape.desk.store import Store
from rumorshape.detector import Detector
from rumorshape.forecasting import Forecaster

Kind = Literal["detector", "forecaster"]

#: Files of each kind that are kept, to go back to.
_KEPT = 5


@dataclass(frozen=True)
class Entry:
    """A row of the table of models, which migrations/desk/001.sql explains."""

    kind: Kind
    summary: str
    used: bool = True
    file: str | None = None
    examples: int = 0
    latest_post: int | None = None
    learned_until: int | None = None
    at: int = 0
    id: int = 0


_COLUMNS = [field.name for field in fields(Entry)]


class Models:
    """The record as it stood when this was made."""

    def __init__(self, store: Store) -> None:
        self._store = store
        with store.decisions.reading() as connection:
            rows = connection.execute(f"SELECT {', '.join(_COLUMNS)} FROM models ORDER BY id").fetchall()
        #: Oldest first, from the two that a desk begins with.
        self.entries = [
            Entry("detector", "The bundled detector.", id=-1),
            Entry("forecaster", "The forecaster that came with the detector.", id=-2),
            *(Entry(*row) for row in rows),
        ]

    def in_use(self, kind: Kind) -> Entry:
        return next(it for it in reversed(self.entries) if it.kind == kind and it.used)

    def last_try(self, kind: Kind) -> Entry:
        return next(it for it in reversed(self.entries) if it.kind == kind)

    def listed(self, kind: Kind) -> list[Entry]:
        """Newest first: the latest tries, and whatever is in use or can be gone back to."""
        entries = [it for it in reversed(self.entries) if it.kind == kind]
        kept = [it for it in entries if it == self.in_use(kind) or self.can_go_back_to(it)]
        return [it for place, it in enumerate(entries) if place < _KEPT or it in kept]

    def detector(self) -> Detector:
        """The detector in use, with the forecaster in use."""
        return _opened(self._path(self.in_use("detector")), self._path(self.in_use("forecaster")))

    def can_go_back_to(self, entry: Entry) -> bool:
        path = self._path(entry)
        is_other = entry.file != self.in_use(entry.kind).file
        return bool(entry.used) and is_other and (path is None or path.exists())

    def go_back_to(self, number: int, who: str) -> None:
        entry = next((it for it in self.entries if it.id == number and self.can_go_back_to(it)), None)
        if entry is None:
            raise DeskError(f"The desk cannot go back to {number}: that is in use, or is no longer kept.")
        last = self.last_try(entry.kind)  # so that the next try waits for more to learn from
        target = f"the {entry.kind} of {day(entry.at)}" if entry.file else f"the first {entry.kind}"
        self.add(
            Entry(
                entry.kind, f"{who} went back to {target}.", True, entry.file,
                last.examples, last.latest_post, entry.learned_until,
            )
        )  # fmt: skip

    def start_from(self, detector: Detector, name: str) -> None:
        """Use the user's own detector, unless the desk has been given this one before."""
        if detector.suspect != SUSPECT:
            raise DeskError(
                f"{name} looks for {detector.suspect!r}, and a desk for {SUSPECT!r}. Give another."
            )
        file = f"given-{detector.digest[:16]}.detector"
        if all(entry.file != file for entry in self.entries):
            self.add(Entry("detector", f"Given the detector {name}.", file=file), detector)

    def add(self, entry: Entry, model: Detector | Forecaster | None = None) -> None:
        """Record `entry`, whose file `model` becomes."""
        values = {name: getattr(entry, name) for name in _COLUMNS if name != "id"} | {"at": now()}
        with self._store.decisions.writing() as connection:
            if model is not None and (path := self._path(entry)):
                _save(model, path)
            connection.execute(
                f"INSERT INTO models ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})",
                list(values.values()),
            )
            stale = connection.execute(
                "SELECT file FROM models WHERE kind = ? AND file NOT LIKE 'given-%' "
                "GROUP BY file ORDER BY max(id) DESC LIMIT -1 OFFSET ?",
                [entry.kind, _KEPT],
            )
            for (file,) in stale.fetchall():
                for part in self._store.models.glob(f"{Path(file).stem}.*"):  # the history lies beside it
                    part.unlink()

    def _path(self, entry: Entry) -> Path | None:
        return None if entry.file is None else self._store.models / entry.file


def new_file(kind: Kind) -> str:
    return f"{day(now())}-{secrets.token_hex(4)}.{kind}"


def day(microseconds: int) -> str:
    return f"{datetime.fromtimestamp(microseconds / 1e6, UTC):%Y-%m-%d}"


def _save(model: Detector | Forecaster, path: Path) -> None:
    path.parent.mkdir(0o700, exist_ok=True)
    if isinstance(model, Detector):
        model.save(path)
    else:
        with write.atomic(path) as partial:
            partial.write_bytes(model.to_bytes())


@lru_cache(maxsize=2)  # a model's file never changes
def _opened(detector: Path | None, forecaster: Path | None) -> Detector:
    opened = Detector.load(detector) if detector else Detector.bundled()
    return opened.with_forecaster(Forecaster.from_bytes(forecaster.read_bytes())) if forecaster else opened
