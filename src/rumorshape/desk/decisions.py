"""The log of what people decided. It only grows: an undo is a decision too."""

import sqlite3
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import polars as pl

from rumorshape.desk.database import insert, now, select
from rumorshape.errors import OptionError

View = Literal["cascade", "story"]

SUSPECT = "false"
#: Each label as `train` reads it, and as a checker does.
LABELS = {SUSPECT: "False", "true": "True", "unverified": "Unverified", "non-rumor": "Nothing to check"}
LONGEST_NAME, LONGEST_STORY, LONGEST_NOTE = 60, 200, 2000
#: Random rows that must have a label before they give the base rate.
FEWEST_SAMPLED = 20

DECISIONS = pl.Schema(
    {
        "id": pl.Int64(),
        "at": pl.Int64(),
        **dict.fromkeys(("who", "action", "view", "item", "value", "note"), pl.String()),
        "random": pl.Int64(),
        "probability": pl.Float64(),
        "model": pl.Int64(),
        "undoes": pl.Int64(),
    }
)
SUBJECTS = pl.Schema({"decision": pl.Int64, "role": pl.String, "cascade": pl.String, "seen": pl.Int64})
RENAMED = pl.Schema({"old": pl.String, "new": pl.String})


@dataclass(frozen=True)
class Log:
    """The decisions up to some moment. migrations/desk/001.sql explains the columns."""

    decisions: pl.DataFrame = field(default_factory=DECISIONS.to_frame)
    subjects: pl.DataFrame = field(default_factory=SUBJECTS.to_frame)
    #: A decision follows its cascade into the one that it turned out to be part of.
    renamed: pl.DataFrame = field(default_factory=RENAMED.to_frame)

    @property
    def last(self) -> int:
        return int(self.decisions["id"][-1]) if self.decisions.height else 0

    def caught_up(self, connection: sqlite3.Connection) -> "Log":
        decisions = select(connection, "decisions", DECISIONS, "WHERE id > ? ORDER BY id", self.last)
        if decisions.is_empty():
            return self
        subjects = select(connection, "subjects", SUBJECTS, "WHERE decision > ? ORDER BY decision", self.last)
        return replace(
            self,
            decisions=pl.concat([self.decisions, decisions], rechunk=True),
            subjects=pl.concat([self.subjects, subjects], rechunk=True),
        )

    @cached_property
    def standing(self) -> pl.DataFrame:
        """The decisions that have not been undone, oldest first."""
        undone = pl.col("id").is_in(pl.col("undoes").drop_nulls().implode())
        return self.decisions.filter(pl.col("action") != "undo", ~undone)

    @cached_property
    def bearing(self) -> pl.DataFrame:
        """A row for each cascade that a standing decision bears on. ``then`` is its id at that time."""
        present = pl.col("cascade").replace(self.renamed["old"], self.renamed["new"])
        subjects = self.subjects.with_columns(then="cascade", cascade=present)
        return subjects.join(self.standing, left_on="decision", right_on="id", maintain_order="left")

    @cached_property
    def labels(self) -> pl.DataFrame:
        """For each labelled cascade, the latest decision."""
        return self._latest("check", "import").rename({"value": "label"})

    @cached_property
    def joins(self) -> pl.DataFrame:
        """``cascade, story``. The story is null where a checker took the cascade out of one."""
        return self._latest("join").select("cascade", story="value")

    @cached_property
    def sample(self) -> pl.DataFrame:
        """The rows of `labels` that are a fair sample of the queue, in the order that they were drawn."""
        drawn = self.bearing.filter(role="sampled").select("cascade").unique(maintain_order=True)
        return drawn.join(self.labels, on="cascade", maintain_order="left")

    @property
    def base_rate(self) -> float | None:
        """The share of false ones in the sample. It moves with every tenth, since the whole queue is then
        scored again, and is never 0 or 1."""
        is_false = (self.sample["label"] == SUSPECT).head(self.sample.height // 10 * 10).tail(500)
        if len(is_false) < FEWEST_SAMPLED:
            return None
        return round((int(is_false.sum()) + 0.5) / (len(is_false) + 1), 3)

    def _latest(self, *actions: str) -> pl.DataFrame:
        decided = self.bearing.filter(pl.col("action").is_in(actions), role="decided")
        return decided.filter(pl.col("cascade").is_last_distinct())


def append(connection: sqlite3.Connection, subjects: pl.DataFrame | None = None, **decision: object) -> int:
    """Add one decision, made now, and return its number."""
    columns = {"at": now(), **decision}
    (number,) = connection.execute(
        f"INSERT INTO decisions ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) RETURNING id",
        list(columns.values()),
    ).fetchone()
    if subjects is not None:
        insert(connection, "subjects", subjects.with_columns(decision=pl.lit(number)))
    return int(number)


def checker(name: str) -> str:
    if not (name := typed(name, "The name", LONGEST_NAME) or ""):
        raise OptionError("The name is empty. Each decision is kept with who made it.")
    return " ".join(name.split())


def typed(text: str | None, what: str, longest: int) -> str | None:
    text = (text or "").strip()
    if len(text) > longest:
        raise OptionError(f"{what} has {len(text):,} characters. Shorten it to {longest:,}.")
    return text or None
