"""Adding exports and labels to a desk, or the simulated posts of a demo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import polars as pl

from rumorshape.cascades import Observation
from rumorshape.cascades.simulation import in_progress
from rumorshape.desk import labels, posts
from rumorshape.desk.database import DeskError
from rumorshape.desk.desk import Desk
from rumorshape.desk.posts import Collection
from rumorshape.desk.store import DeskStore
from rumorshape.desk.updating import update
from rumorshape.detector import STATUSES
from rumorshape.ledger import Ledger
from rumorshape.plurals import counted
from rumorshape.readers import ReadOptions, read_labels

_DEMO_CASCADES = 60


@dataclass(frozen=True)
class Exports:
    """Files that have been read whole without a fault. Reading them does not touch the desk."""

    collections: list[Collection]
    labels: pl.DataFrame | None
    ledger: Ledger

    @classmethod
    def read(
        cls,
        inputs: Sequence[Any],
        reading: ReadOptions,
        observation: Observation,
        labels_file: Any = None,
        who: str = "import",
    ) -> "Exports":
        collections, log = posts.read_exports(inputs, reading, observation)
        given = log.labels if labels_file is None else read_labels(labels_file)
        return cls(collections, None if given is None else labels.validated(given, who), log.ledger)

    def add_to(self, desk: Desk) -> str:
        """Add the posts and the labels, and return sentences that say what changed."""
        refuse_demo(desk.store)
        labelled = None if self.labels is None else self.labels["item"]
        said = [str(update(desk.store, self.collections, to_be_labelled=labelled))]
        if self.labels is not None:
            said.append(add_labels(desk, self.labels))
        said += _why_nothing_is_judged(desk)
        if note := self.ledger.note():
            said.append(note)
        return " ".join(said)


def _why_nothing_is_judged(desk: Desk) -> list[str]:
    """If no cascade in the queue has a score, a sentence with the commonest cause and its remedy."""
    queue = desk.queue()
    if queue is None:
        return []
    statuses = queue.scored.cascades["status", "live"].filter("live")["status"]
    if (statuses == "ok").any():
        return []
    commonest = statuses.mode().sort()[0]
    return [f"No cascade has a score. The commonest cause is “{commonest}”. {STATUSES[commonest].remedy}"]


def add_labels(desk: Desk, given: pl.DataFrame) -> str:
    """Take in a table from `labels.validated`, and return sentences that say what changed."""
    said = str(desk.import_labels(given))
    desk.score_if_out_of_date()
    if absent := desk.absent(given["item"]):
        said += (
            f" The desk has no posts for {counted(len(absent), 'labelled cascade')}, such as {absent[0]!r}."
        )
    return said


def refuse_demo(store: DeskStore) -> None:
    if store.settings.demo:
        raise DeskError(
            "This desk holds simulated posts, and would learn from checks of them. "
            "Give real posts a desk of their own, in another folder."
        )


def fill_demo(store: DeskStore) -> None:
    if store.settings.demo:
        return
    with store.posts.reading() as connection:
        if connection.execute("SELECT count(*) FROM collections").fetchone()[0]:
            raise DeskError(f"The desk in {store.folder} has real posts. Give --demo a new folder.")
    events = in_progress(_DEMO_CASCADES, now=datetime.now(UTC))
    (collection,), _ = posts.read_exports([events], ReadOptions(), Observation())
    words = pl.format("Simulated post {}. A real post's opening words would be here.", "cascade")
    store.configure(demo=True)
    update(store, [replace(collection, rows=collection.rows.with_columns(text=words))])
