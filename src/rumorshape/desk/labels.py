"""Exporting and importing a desk's labels, as the table that `train` reads."""

import sqlite3
from dataclasses import dataclass

import polars as pl

from rumorshape.desk.database import insert
from rumorshape.desk.decisions import (
    LABELS,
    LONGEST_NAME,
    LONGEST_NOTE,
    DecisionLog,
    checker_name,
    present_id,
)
from rumorshape.desk.scored_queue import ScoredQueue
from rumorshape.desk.times import now
from rumorshape.errors import LabelError
from rumorshape.events import TIME
from rumorshape.plurals import counted

_FROM_SHOWN = {shown.lower(): label for label, shown in LABELS.items()}


@dataclass(frozen=True)
class Imported:
    """What became of a table's rows."""

    new: int
    #: The new labels that differ from one that the cascade had.
    replacing: int
    #: Rows that were left out, because a checker has changed that label since.
    outdated: int

    def __str__(self) -> str:
        sentences = [f"Took in {counted(self.new, 'new label')}."]
        if self.replacing:
            sentences.append(f"That changed the label of {counted(self.replacing, 'cascade')}.")
        if self.outdated:
            sentences.append(f"Left out {counted(self.outdated, 'label')} that a later check has changed.")
        return " ".join(sentences)


def table(log: DecisionLog, scored: ScoredQueue | None) -> pl.DataFrame:
    """``cascade, label, story, who, when, note, random``, oldest first."""
    stories = log.joins
    if scored:
        shared = scored.cascades["cascade", "story"].filter(pl.col("story") != pl.col("cascade"))
        stories = pl.concat([stories, shared]).unique("cascade", keep="first")
    return log.labels.join(stories, on="cascade", how="left", maintain_order="left").select(
        "cascade",
        "label",
        "story",
        "who",
        when=pl.col("at").cast(TIME),
        note="note",
        random=pl.col("cascade").is_in(log.sample["cascade"].implode()),
    )


def validated(given: pl.DataFrame, who: str) -> pl.DataFrame:
    """A table from `read_labels`, as `take_in` needs it. ``at`` is null in a row with no date."""
    absent = [name for name in ("story", "who", "when", "note") if name not in given.columns]
    given = given.with_columns(
        pl.col("label").replace(_FROM_SHOWN), **dict.fromkeys(absent, pl.lit(None, pl.String))
    )
    if (unknown := given.filter(~pl.col("label").is_in(list(LABELS)))).height:
        raise LabelError(
            f"Cascade {unknown['cascade'][0]!r} has the label {unknown['label'][0]!r}, and a desk knows only "
            f"{', '.join(LABELS)}. Rename it to one of those."
        )
    for name, longest in {"who": LONGEST_NAME, "note": LONGEST_NOTE}.items():
        if (long := given.filter(pl.col(name).str.len_chars() > longest)).height:
            raise LabelError(f"The {name} of cascade {long['cascade'][0]!r} is over {longest:,} characters.")
    when = pl.col("when").str.to_datetime("%+", time_unit="us", time_zone="UTC", strict=False)
    return given.select(
        "label",
        "story",
        "note",
        item="cascade",
        who=pl.col("who").fill_null(checker_name(who)),
        at=when.to_physical(),
    )


def take_in(connection: sqlite3.Connection, log: DecisionLog, given: pl.DataFrame) -> Imported:
    """Add a decision for each label and each story in `given` that the desk does not have."""
    given = given.with_columns(cascade=present_id("item", log.renamed))
    past_labels = log.per_cascade.filter(pl.col("action") != "join", role="decided").select(
        item="recorded_as", label="value", given_at="at"
    )
    latest_labels = past_labels.unique("item", keep="last")
    differing = given.join(latest_labels, on=["item", "label"], how="anti", maintain_order="left")
    outdated = _outdated(differing, past_labels, log)
    labels = differing.join(outdated, on="item", how="anti", maintain_order="left")
    joins = (
        given.drop_nulls("story")
        .join(outdated, on="item", how="anti")
        .join(log.joins, on=["cascade", "story"], how="anti")
    )
    rows = pl.concat(
        [
            labels.select("item", "who", "at", "note", action=pl.lit("import"), value="label"),
            joins.select("item", "who", "at", action=pl.lit("join"), value="story"),
        ],
        how="diagonal",
    ).with_columns(
        id=pl.int_range(pl.len()) + log.last_id + 1, view=pl.lit("cascade"), at=pl.col("at").fill_null(now())
    )
    insert(connection, "decisions", rows)
    insert(connection, "subjects", rows.select(decision="id", role=pl.lit("decided"), cascade="item"))
    return Imported(labels.height, labels.join(latest_labels, on="item", how="semi").height, outdated.height)


def _outdated(given: pl.DataFrame, past_labels: pl.DataFrame, log: DecisionLog) -> pl.DataFrame:
    """The rows that are older than their cascade's check, such as those of last week's export.

    A row with no date takes the time when the cascade last got that same label, if it ever did.
    """
    checks = log.labels.filter(action="check").select("cascade", checked_at="at")
    last_given = past_labels.unique(["item", "label"], keep="last")
    rows = given.join(checks, on="cascade").join(last_given, on=["item", "label"], how="left")
    return rows.filter(pl.coalesce("at", "given_at") < pl.col("checked_at"))
