"""`Edition`: the whole queue as it was last scored. Pages read it, and so never wait for scoring."""

import sqlite3
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.cascades.fingerprints import fingerprints
from rumorshape.cascades.stories import joined
from rumorshape.desk.database import packed, select, unpacked
from rumorshape.desk.decisions import RENAMED, View
from rumorshape.detector import Detector
from rumorshape.kernels import Flags, Ints
from rumorshape.scoring import ScoreOptions

MICROSECONDS_PER_HOUR = 3_600_000_000
AHEAD_HOURS = ScoreOptions().ahead_hours
#: Random rows are drawn from cascades of this size or more. Smaller ones teach a detector nothing.
FEWEST_POSTS_TO_DRAW = 5
#: What a desk would sort by without a detector.
PLAIN_RULES = {
    "biggest": pl.max_horizontal("posts_now", "platform_count"),
    "fastest": pl.col("posts_last_hour"),
}
_CURVE_POINTS = 13
_POSTS_IN_A_BLOB = 50_000
_POST_ARRAYS = ("parent", "delay", "account", "kind")


class About(msgspec.Struct, frozen=True):
    #: All that it was made from, apart from the posts. When that changes, it is out of date.
    basis: str
    #: The entry of the detector that scored it.
    model: int
    base_rate: float | None
    latest_post: int
    posts: int


@dataclass(frozen=True, eq=False)
class Edition:
    """Both tables have the queue's columns and order, with the row's id as ``item``, and:

    - ``live``: it has not expired. A cascade that has expired is here only if it has a label.
    - ``seen``: until when it was observed; null if it is known to be over.
    - ``curve``: its posts at even steps through its latest hours.
    - for each of `PLAIN_RULES`, its place from 1 among the live rows.
    """

    number: int
    about: About
    #: Also has ``cascade``, ``story``, ``shared_link``, and its ``turn`` in the lottery.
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
        """The cascades that may be drawn as random rows, in the order of the draw."""
        return self.cascades["turn", "cascade", "story"].drop_nulls("turn").sort("turn")

    @staticmethod
    def latest_number(connection: sqlite3.Connection) -> int:
        return int(connection.execute("SELECT coalesce(max(number), 0) FROM edition").fetchone()[0])

    @classmethod
    def load(cls, connection: sqlite3.Connection) -> "Edition":
        number, about, cascades, stories = connection.execute("SELECT * FROM edition").fetchone()
        return cls(
            number,
            msgspec.json.decode(about, type=About),
            unpacked(cascades).rechunk(),
            stories and unpacked(stories).rechunk(),
            select(connection, "renamed", RENAMED),
        )


def score(
    cascades: Cascades, live: Flags, story: pl.Series, detector: Detector, options: ScoreOptions, seed: int
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """An edition's two tables. `live` and `story` are row for row with `cascades`."""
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
        last=pl.Series(last_posts(cascades)),
    )
    # Ties go by id, since the queue's own order would lend a plain rule the detector's judgement.
    places = {
        rule: pl.when("live").then(pl.struct(key=-key.fill_null(0), id="item")).rank("ordinal")
        for rule, key in PLAIN_RULES.items()
    }
    rows = detector.queue(cascades, options).with_columns(item="cascade")
    own = facts.drop("start", "last").with_columns(_curves(cascades, facts, "cascade"))
    may_be_drawn = pl.col("live") & (pl.col("posts_now") >= FEWEST_POSTS_TO_DRAW)
    rows = (
        rows.join(own, on="cascade", maintain_order="left")
        .with_columns(turn=pl.when(may_be_drawn).then("ticket").rank("ordinal") - 1, **places)
        .drop("ticket")
    )
    if not story.count():
        return rows, None
    table = pl.DataFrame({"cascade": cascades.ids, "story": story}).drop_nulls()
    counts = pl.col("curve").arr.to_struct().struct.unnest().sum()
    pooled = (
        facts.with_columns(_curves(cascades, facts, "story"))
        .group_by(item="story")
        .agg(counts, pl.max("live", "seen"), members=pl.len())
        .select("item", "live", "seen", "members", curve=pl.concat_arr(pl.col("^field_.*$")))
    )
    stories = detector.queue(cascades, options, stories=table).with_columns(item="story")
    return rows, stories.join(pooled, on="item", maintain_order="left").with_columns(**places)


def last_posts(cascades: Cascades) -> Ints:
    """When each cascade's latest post was made."""
    start: Ints = cascades.info["start"].to_physical().to_numpy()
    return start + np.rint(cascades.delay[cascades.offsets[1:] - 1] * 1e6).astype(np.int64)


def _curves(cascades: Cascades, facts: pl.DataFrame, together: str) -> pl.Series:
    """Each cascade's posts so far, at moments that it shares with the others of its story."""
    until = pl.coalesce("seen", "last").max().over(together)
    since = pl.max_horizontal(pl.min("start").over(together), until - AHEAD_HOURS * MICROSECONDS_PER_HOUR)
    spans = facts.select(since=since - pl.col("start"), until=until - pl.col("start")) / MICROSECONDS_PER_HOUR
    counts = [
        np.where(hours < 0, 0, cascades.sizes_at(hours)).astype(np.uint32)
        for hours in np.linspace(spans["since"].to_numpy(), spans["until"].to_numpy(), _CURVE_POINTS)
    ]
    return pl.Series("curve", np.column_stack(counts))


def save(
    connection: sqlite3.Connection,
    about: About,
    tables: tuple[pl.DataFrame, pl.DataFrame | None],
    cascades: Cascades,
) -> None:
    number = Edition.latest_number(connection) + 1
    blobs = [None if table is None else packed(table) for table in tables]
    connection.execute("DELETE FROM edition")
    connection.execute(
        "INSERT INTO edition VALUES (?, ?, ?, ?)", [number, msgspec.json.encode(about).decode(), *blobs]
    )
    firsts = np.unique(cascades.offsets[:-1] // _POSTS_IN_A_BLOB, return_index=True)[1].tolist()
    info = cascades.info.with_columns(size=cascades.sizes)
    posts = pl.DataFrame({name: getattr(cascades, name) for name in _POST_ARRAYS})
    connection.execute("DELETE FROM trees")
    for first, last in zip(firsts, [*firsts[1:], len(cascades)], strict=True):
        blobs = [packed(info[first:last]), packed(posts[cascades.offsets[first] : cascades.offsets[last]])]
        connection.execute("INSERT INTO trees VALUES (?, ?, ?)", [cascades.ids[first], *blobs])


def load_trees(connection: sqlite3.Connection, ids: pl.Series) -> Cascades:
    """The stored edition's cascades that have these ids."""
    firsts = select(connection, "trees", {"first": pl.String}, "ORDER BY first")["first"]
    holders = firsts.search_sorted(ids, side="right").clip(lower_bound=1) - 1
    parts = []
    for first in firsts.gather(holders.unique().sort()):
        blobs = connection.execute("SELECT info, posts FROM trees WHERE first = ?", [first]).fetchone()
        info, posts = map(unpacked, blobs)
        offsets = np.concatenate([[0], np.cumsum(info["size"].to_numpy())])
        parent, delay, account, kind = (posts[name].to_numpy() for name in _POST_ARRAYS)
        held = Cascades(info.drop("size"), offsets, parent, delay, account, kind)
        parts.append(held.take(np.flatnonzero(held.ids.is_in(ids.implode()))))
    return joined(parts)
