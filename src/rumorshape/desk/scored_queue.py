"""`ScoredQueue`: the whole queue as it was last scored. Pages read it, and so never wait for scoring."""

import sqlite3
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.cascades.fingerprints import fingerprints
from rumorshape.desk.database import select, to_parquet
from rumorshape.desk.decisions import RENAMED, View
from rumorshape.desk.expiry import last_post_times
from rumorshape.detector import Detector
from rumorshape.events import MICROSECONDS_PER_HOUR
from rumorshape.kernels import Flags
from rumorshape.scoring import ScoreOptions

AHEAD_HOURS = ScoreOptions().ahead_hours
#: Random picks are drawn from cascades of this size or more. Smaller ones teach a detector nothing.
FEWEST_POSTS_TO_DRAW = 5
#: What a desk would sort by without a detector.
PLAIN_RULES = {
    "biggest": pl.max_horizontal("posts_now", "platform_count"),
    "fastest": pl.col("posts_last_hour"),
}
_CURVE_POINTS = 13


class ScoringSummary(msgspec.Struct, frozen=True):
    #: The `updating.basis` that the queue was scored on.
    basis: str
    #: The id of the detector's `ModelEntry`.
    model: int
    base_rate: float | None
    latest_post: int
    posts: int


@dataclass(frozen=True, eq=False)
class ScoredQueue:
    """The queue by cascade and by story. The table ``edition`` stores it.

    Both have the columns and order of `score`, with the row's id as ``item``, and:

    - ``live``: it has not expired. A cascade that has expired is here only if it has a label.
    - ``seen``: until when it was observed; null if it is known to be over.
    - ``curve``: its posts at even steps through its latest hours.
    - for each of `PLAIN_RULES`, its place from 1 among the live rows.
    """

    #: Rises by one each time that the queue is scored.
    number: int
    summary: ScoringSummary
    #: Also has ``cascade``, ``story``, ``shared_link``, and its ``turn`` in the lottery for random picks.
    cascades: pl.DataFrame
    #: Also has the number of ``members``. None if every cascade is a story of its own.
    stories: pl.DataFrame | None
    renamed: pl.DataFrame

    def rows(self, view: View) -> pl.DataFrame:
        return self.stories if view == "story" and self.stories is not None else self.cascades

    def members(self, view: View, item: str) -> pl.DataFrame:
        return self.cascades[(self.cascades[view] == item).arg_true()]

    def items(self, view: View, cascades: pl.Series) -> pl.Series:
        """The rows of `view` that hold these cascades."""
        if view == "cascade" or self.stories is None:
            return cascades
        return self.cascades["story"].filter(self.cascades["cascade"].is_in(cascades.implode()))

    @cached_property
    def lottery(self) -> pl.DataFrame:
        """The cascades that may be drawn as random picks, in the order of the draw."""
        return self.cascades["turn", "cascade", "story"].drop_nulls("turn").sort("turn")

    @staticmethod
    def latest_number(connection: sqlite3.Connection) -> int:
        return int(connection.execute("SELECT coalesce(max(number), 0) FROM edition").fetchone()[0])

    @classmethod
    def load(cls, connection: sqlite3.Connection) -> "ScoredQueue":
        number, summary, cascades, stories = connection.execute("SELECT * FROM edition").fetchone()
        return cls(
            number,
            msgspec.json.decode(summary, type=ScoringSummary),
            pl.read_parquet(cascades).rechunk(),
            None if stories is None else pl.read_parquet(stories).rechunk(),
            select(connection, "renamed", RENAMED),
        )


def score(
    cascades: Cascades, live: Flags, story: pl.Series, detector: Detector, options: ScoreOptions, seed: int
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """The two tables of a `ScoredQueue`. `live` and `story` are row for row with `cascades`."""
    start = pl.col("start").to_physical()
    hours = pl.col("observed_hours").replace(np.inf, None)
    facts = cascades.info.select(
        "cascade",
        "shared_link",
        story=story.fill_null(cascades.ids),
        live=pl.Series(live),
        ticket=pl.Series(fingerprints(cascades.ids + f" {seed}")),
        seen=start + (hours * MICROSECONDS_PER_HOUR).round().cast(pl.Int64),
        start=start,
        last=pl.Series(last_post_times(cascades)),
    )
    # Ties go by id, since the queue's own order would lend a plain rule the detector's judgement.
    places = {
        rule: pl.when("live").then(pl.struct(key=-key.fill_null(0), id="item")).rank("ordinal")
        for rule, key in PLAIN_RULES.items()
    }
    rows = detector.queue(cascades, options).with_columns(item="cascade")
    extra_columns = facts.drop("start", "last").with_columns(_curves(cascades, facts, "cascade"))
    may_be_drawn = pl.col("live") & (pl.col("posts_now") >= FEWEST_POSTS_TO_DRAW)
    rows = (
        rows.join(extra_columns, on="cascade", maintain_order="left")
        .with_columns(turn=pl.when(may_be_drawn).then("ticket").rank("ordinal") - 1, **places)
        .drop("ticket")
    )
    if not story.count():
        return rows, None
    table = pl.DataFrame({"cascade": cascades.ids, "story": story}).drop_nulls()
    summed_points = pl.col("curve").arr.to_struct().struct.unnest().sum()
    pooled = (
        facts.with_columns(_curves(cascades, facts, "story"))
        .group_by(item="story")
        .agg(summed_points, pl.max("live", "seen"), members=pl.len())
        .select("item", "live", "seen", "members", curve=pl.concat_arr(pl.col("^field_.*$")))
    )
    stories = detector.queue(cascades, options, stories=table).with_columns(item="story")
    return rows, stories.join(pooled, on="item", maintain_order="left").with_columns(**places)


def _curves(cascades: Cascades, facts: pl.DataFrame, view: View) -> pl.Series:
    """Each cascade's posts so far, at moments that are the same for all cascades in one row of `view`."""
    until = pl.coalesce("seen", "last").max().over(view)
    since = pl.max_horizontal(pl.min("start").over(view), until - AHEAD_HOURS * MICROSECONDS_PER_HOUR)
    spans = facts.select(since=since - pl.col("start"), until=until - pl.col("start")) / MICROSECONDS_PER_HOUR
    counts = [
        np.where(hours < 0, 0, cascades.sizes_at(hours)).astype(np.uint32)
        for hours in np.linspace(spans["since"].to_numpy(), spans["until"].to_numpy(), _CURVE_POINTS)
    ]
    return pl.Series("curve", np.column_stack(counts))


def save(
    connection: sqlite3.Connection,
    summary: ScoringSummary,
    cascades: pl.DataFrame,
    stories: pl.DataFrame | None,
) -> None:
    row = [
        ScoredQueue.latest_number(connection) + 1,
        msgspec.json.encode(summary).decode(),
        to_parquet(cascades),
        None if stories is None else to_parquet(stories),
    ]
    connection.execute("DELETE FROM edition")
    connection.execute("INSERT INTO edition VALUES (?, ?, ?, ?)", row)
