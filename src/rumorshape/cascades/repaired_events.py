"""Event tables in which every cascade is a tree: what ``convert --repaired`` writes.

A post that stands in for a missing root would read back as a true root, so its cascade is marked incomplete.
"""

import numpy as np
import polars as pl

from rumorshape.cascades.columns import Cascades
from rumorshape.cascades.observation import EarlyPosts
from rumorshape.cascades.repair import repair
from rumorshape.cascades.rows import with_fingerprints
from rumorshape.events import DETAILS, EVENTS, FACTS, FOREVER, KINDS, MICROSECONDS_PER_HOUR, TIME, as_batch
from rumorshape.kernels import Indices, Ints


def repaired_events(stated: pl.DataFrame, early_posts: EarlyPosts = "clamp") -> pl.DataFrame:
    """`stated`, a table from `convert`, with the posts, parents and times that `read` would give it."""
    trees = repair(with_fingerprints(as_batch(stated)))
    sizes, events = np.diff(trees.offsets), stated[trees.row]
    time, is_root = pl.col("time"), pl.col("parent").is_null()
    start = (time.min() if early_posts == "shift" else time.first()).over("cascade")
    # Without a parent, a repost or a reply is taken for the root only if it has the cascade's id.
    disguised = is_root & (pl.col("post") != pl.col("cascade")) & pl.col("kind").is_in(["repost", "reply"])
    root_missing = pl.lit(pl.Series(np.repeat(trees.root_missing, sizes)))
    return (
        events.with_columns(
            parent=events["post"].gather(_parent_rows(trees.offsets, trees.parent)),
            incomplete=pl.col("incomplete") | root_missing,
        )
        .with_columns(
            time=pl.when(is_root).then(start).otherwise(pl.max_horizontal(time, start)),
            kind=pl.when(~disguised | root_missing).then("kind"),
        )
        .filter(time <= pl.max_horizontal("observed_until", start))
    )


def events_of(cascades: Cascades) -> pl.DataFrame:
    """The event table of cascades that are already read.

    They keep no ids of posts or accounts. So a root takes its cascade's id, any other post ``CASCADE/N``,
    and an account its fingerprint.
    """
    cascade = np.repeat(np.arange(len(cascades)), cascades.sizes)
    start = pl.col("start").dt.epoch("us").fill_null(0)

    def after_start(hours: str) -> pl.Expr:
        return start + (pl.col(hours) * MICROSECONDS_PER_HOUR).round().cast(pl.Int64, strict=False)

    facts = cascades.info.select(
        "cascade",
        start=start,
        observed_from=pl.when("start_missed").then(after_start("unobserved_hours")),
        observed_until=after_start("observed_hours").fill_null(FOREVER),
        edges=pl.when("flat").then(pl.lit("flat")).otherwise(pl.lit("observed")),
        incomplete=pl.col("incomplete") | pl.col("root_missing"),
        platform="platform",
        platform_count="counted",
        post_link="link",
        shared_link="shared_link",
    )[cascade]
    number = pl.lit(pl.Series(np.arange(len(cascade)) - cascades.offsets[cascade]))
    events = facts.with_columns(
        post=pl.when(number == 0).then("cascade").otherwise(pl.format("{}/{}", "cascade", number)),
        user=pl.Series(cascades.account.view(np.uint64)).replace(0, None),
        time=(pl.col("start") + pl.Series(np.rint(cascades.delay * 1e6).astype(np.int64))).cast(TIME),
        kind=pl.Series([*KINDS, None]).gather(cascades.kind),
    )
    parents = events["post"].gather(_parent_rows(cascades.offsets, cascades.parent))
    details = [name for name in DETAILS if events[name].count()]
    return as_batch(events.with_columns(parent=parents)).select(*EVENTS, *FACTS, *details)


def _parent_rows(offsets: Ints, parent: Indices) -> pl.Series:
    """Each post's parent as a row of the whole table; null for a root."""
    return pl.Series(parent + np.repeat(offsets[:-1], np.diff(offsets))).scatter(offsets[:-1], None)
