"""What came after each check and each sampled forecast. It is noted as posts arrive, before they expire."""

import sqlite3

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.desk.database import insert, select
from rumorshape.desk.decisions import DecisionLog, present_id
from rumorshape.desk.scored_queue import AHEAD_HOURS
from rumorshape.events import MICROSECONDS_PER_HOUR

OUTCOMES = pl.Schema({"cascade": pl.String, "seen": pl.Int64, "later": pl.Int64, "complete": pl.Int64})
FORECASTS = pl.Schema({**OUTCOMES, **dict.fromkeys(("expected", "low", "high"), pl.Float64())})

_FORECASTS_AT_ONCE, _HOURS_BETWEEN_FORECASTS, _FORECASTS_KEPT = 100, 6, 3000


def note_outcomes(connection: sqlite3.Connection, cascades: Cascades, log: DecisionLog) -> None:
    """Count again the later posts of every pick and forecast whose days ahead were not yet all observed."""
    complete = select(connection, "outcomes", OUTCOMES, "WHERE complete")
    picked = log.subjects.select("cascade", "seen").drop_nulls().unique()
    waiting = {
        "outcomes": picked.join(complete, on=["cascade", "seen"], how="anti"),
        "forecasts": select(connection, "forecasts", FORECASTS, "WHERE NOT complete"),
    }
    for table, rows in waiting.items():
        insert(connection, table, _with_later_posts(rows, cascades, log.renamed), replace=True)


def _with_later_posts(rows: pl.DataFrame, cascades: Cascades, renamed: pl.DataFrame) -> pl.DataFrame:
    """The `rows` whose cascade is still in the desk, with its ``later`` posts: those just after ``seen``."""
    found = rows.with_columns(present=present_id("cascade", renamed)).join(
        cascades.info.select(present="cascade", position=pl.int_range(pl.len())), on="present"
    )
    some = cascades.take(found["position"].to_numpy())
    hours = ((found["seen"] - some.info["start"].to_physical()) / MICROSECONDS_PER_HOUR).to_numpy()
    return found.drop("present", "position").with_columns(
        later=some.ends(hours + AHEAD_HOURS) - some.ends(hours),
        complete=(some.hours() >= hours + AHEAD_HOURS).astype(np.int64),
    )


def note_forecasts(connection: sqlite3.Connection, queue: pl.DataFrame) -> None:
    """Keep the forecasts of a few cascades that are still young, drawn at random."""
    (last,) = connection.execute("SELECT coalesce(max(seen), 0) FROM forecasts").fetchone()
    drawn = (
        queue.lazy()
        .filter(
            pl.col("seen") > last + _HOURS_BETWEEN_FORECASTS * MICROSECONDS_PER_HOUR,
            pl.col("turn").is_not_null(),
            pl.col("age_hours") <= AHEAD_HOURS,
            pl.col("status") != "incomplete",  # the posts that it goes on to get will not be here to count
        )
        .bottom_k(_FORECASTS_AT_ONCE, by="turn")
        .select("cascade", "seen", expected="to_come", low="to_come_low", high="to_come_high")
        .with_columns(later=0, complete=0)
    )
    insert(connection, "forecasts", drawn.collect())
    connection.execute(
        "DELETE FROM forecasts WHERE seen < (SELECT seen FROM forecasts ORDER BY seen DESC LIMIT 1 OFFSET ?)",
        [_FORECASTS_KEPT],
    )
