"""A desk's labels as the table that `train` reads, out and in."""

import sqlite3

import polars as pl

from rumorshape.desk import decisions
from rumorshape.desk.database import insert, now
from rumorshape.desk.decisions import LABELS, LONGEST_NAME, LONGEST_NOTE, LONGEST_STORY, Log
from rumorshape.desk.edition import Edition
from rumorshape.errors import LabelError
from rumorshape.events import TIME

_AS_SHOWN = {shown.lower(): label for label, shown in LABELS.items()}


def table(log: Log, edition: Edition | None) -> pl.DataFrame:
    """``cascade, label, story, who, when, note, random``, oldest first."""
    stories = log.joins
    if edition:
        shared = edition.cascades["cascade", "story"].filter(pl.col("story") != pl.col("cascade"))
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


def checked(given: pl.DataFrame, who: str) -> pl.DataFrame:
    """What `read_labels` gave, as `take_in` needs it. A label that the desk lacks refuses the table."""
    absent = [name for name in ("story", "who", "when", "note") if name not in given.columns]
    given = given.with_columns(
        pl.col("label").replace(_AS_SHOWN), **dict.fromkeys(absent, pl.lit(None, pl.String))
    )
    if (unknown := given.filter(~pl.col("label").is_in(list(LABELS)))).height:
        raise LabelError(
            f"Cascade {unknown['cascade'][0]!r} has the label {unknown['label'][0]!r}, and a desk knows only "
            f"{', '.join(LABELS)}. Rename it to one of those."
        )
    for name, longest in {"story": LONGEST_STORY, "who": LONGEST_NAME, "note": LONGEST_NOTE}.items():
        if (long := given.filter(pl.col(name).str.len_chars() > longest)).height:
            raise LabelError(f"The {name} of cascade {long['cascade'][0]!r} is over {longest:,} characters.")
    when = pl.col("when").str.to_datetime("%+", time_unit="us", time_zone="UTC", strict=False)
    return given.select(
        "label",
        "story",
        "note",
        item="cascade",
        who=pl.col("who").fill_null(decisions.checker(who)),
        at=when.to_physical().fill_null(now()),
    )


def take_in(connection: sqlite3.Connection, log: Log, given: pl.DataFrame) -> int:
    """Add the labels and stories that are news, each as a decision. Return how many labels were."""
    present = pl.col("item").replace(log.renamed["old"], log.renamed["new"])
    given = given.with_columns(cascade=present)
    labels = given.join(log.labels, on=["cascade", "label"], how="anti", maintain_order="left")
    joins = given.drop_nulls("story").join(log.joins, on=["cascade", "story"], how="anti")
    rows = pl.concat(
        [
            labels.select("item", "who", "at", "note", action=pl.lit("import"), value="label"),
            joins.select("item", "who", "at", action=pl.lit("join"), value="story"),
        ],
        how="diagonal",
    ).with_columns(id=pl.int_range(pl.len()) + log.last + 1, view=pl.lit("cascade"))
    insert(connection, "decisions", rows)
    insert(connection, "subjects", rows.select(decision="id", role=pl.lit("decided"), cascade="item"))
    return labels.height
