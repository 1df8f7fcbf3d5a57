"""What a checker does to a row: check it, take it, join it to a story, or undo."""

import sqlite3
from dataclasses import dataclass

import polars as pl

from rumorshape.desk import decisions
from rumorshape.desk.database import DeskError, insert, now, select
from rumorshape.desk.decisions import LABELS, LONGEST_NOTE, LONGEST_STORY, SUSPECT, View, typed
from rumorshape.desk.queue import Queue, Row
from rumorshape.errors import OptionError

#: A row that was taken and never checked is free again after this long.
TAKE_MINUTES = 60


@dataclass(frozen=True)
class Checker:
    """One person's hand on the queue, for the length of one transaction."""

    name: str
    queue: Queue
    connection: sqlite3.Connection

    def check(
        self, view: View, item: str, label: str, note: str | None = None, random: bool = False
    ) -> tuple[int, Row | None]:
        """Label a row. `random` says that it was offered as such.

        Return the decision's number, and the check that the row already had, if any.
        """
        if label not in LABELS:
            raise OptionError(f"The label is {label!r}. Give one of {', '.join(LABELS)}.")
        queue, row = self.queue, self.queue.row(view, item)
        members = queue.edition.members(view, row["item"]).select("cascade", "seen", role=pl.lit("decided"))
        subjects, sampled = [members], queue.sampled(view, row["item"]) if random else pl.Series()
        if row["open"]:
            # A cascade of the story that has a check of its own, such as a debunk, keeps it.
            subjects = [members.join(queue.log.labels, on="cascade", how="anti")]
            drawn = pl.DataFrame({"cascade": sampled}).with_columns(role=pl.lit("sampled"))
            subjects.append(drawn if len(sampled) else queue.plain_picks(view))
        self._release(members)
        number = decisions.append(
            self.connection,
            pl.concat(subjects, how="diagonal"),
            who=self.name,
            action="check",
            view=view,
            item=row["item"],
            value=label,
            note=typed(note, "The note", LONGEST_NOTE),
            random=len(sampled) > 0,
            probability=row[f"p_{SUSPECT}"],
            model=queue.edition.about.model,
        )
        return number, row["check"]

    def join(self, view: View, item: str, story: str | None) -> int:
        """Put a row's cascades into the story of this name or, with no name, each on its own."""
        item, story = self.queue.present(view, item), typed(story, "The story's name", LONGEST_STORY)
        if story:
            story = " ".join(story.split())
            known = self.queue.log.joins["story"].drop_nulls()
            story = next(iter(known.filter(known.str.to_lowercase() == story.lower())), story)
        members = self.queue.edition.members(view, item).select("cascade", role=pl.lit("decided"))
        return decisions.append(
            self.connection, members, who=self.name, action="join", view=view, item=item, value=story
        )

    def undo(self, number: int | None = None) -> dict[str, object]:
        """Take back a decision, by default this checker's latest, and return it."""
        standing = self.queue.log.standing
        own = standing.filter(pl.col("action") != "import", who=self.name)
        found = own if number is None else standing.filter(id=number)
        if found.is_empty():
            raise DeskError("You have nothing to undo." if number is None else "That was undone already.")
        undone = found.row(-1, named=True)
        about = {name: undone[name] for name in ("view", "item", "value")}
        decisions.append(self.connection, who=self.name, action="undo", undoes=undone["id"], **about)
        return undone

    def take(self, view: View, item: str) -> bool:
        """Take a row, or give it back if it is this checker's. Return whether it now is."""
        members = self.queue.edition.members(view, self.queue.present(view, item)).select("cascade")
        holders = takes(self.connection).join(members, on="cascade")["who"]
        if len(others := holders.filter(holders != self.name)):
            raise DeskError(f"{others[0]} has taken this row.")
        self._release(members)
        if holders.is_empty():
            insert(self.connection, "takes", members.with_columns(who=pl.lit(self.name), at=now()))
        return holders.is_empty()

    def _release(self, members: pl.DataFrame) -> None:
        self.connection.execute("DELETE FROM takes WHERE at < ?", [_oldest_take()])
        self.connection.executemany("DELETE FROM takes WHERE cascade = ?", members[["cascade"]].iter_rows())


def takes(connection: sqlite3.Connection) -> pl.DataFrame:
    """``cascade, who``"""
    return select(
        connection, "takes", {"cascade": pl.String, "who": pl.String}, "WHERE at >= ?", _oldest_take()
    )


def _oldest_take() -> int:
    return now() - TAKE_MINUTES * 60_000_000
