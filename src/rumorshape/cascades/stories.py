"""Several cascades that spread one claim, as one growth curve."""

import numpy as np
import polars as pl

from rumorshape.cascades.columns import INFO, Cascades
from rumorshape.errors import InputError, LabelError


def merge_stories(cascades: Cascades, stories: pl.DataFrame) -> Cascades:
    """One flat cascade per story, with the story's id, timed from its first root.

    A cascade with no story is its own. A story is observed for as long as all of its cascades are.
    """
    if cascades.info["start"].has_nulls():
        raise InputError("Merging a story's curves is unavailable: the input has no calendar, only delays.")
    info = cascades.info.join(stories.select("cascade", "story"), "cascade", "left", maintain_order="left")
    if info["story"].null_count() == info.height:
        raise LabelError(f"No story matches a cascade. The input has cascades like {cascades.ids[0]!r}.")
    info = info.with_columns(own=pl.col("story").is_null(), cascade=pl.coalesce("story", "cascade"))
    info = info.with_columns(number=pl.struct("cascade", "own").rank("dense") - 1).with_columns(
        lag=(pl.col("start") - pl.col("start").min().over("number")).dt.total_microseconds() / 1e6
    )
    merged = (
        info.group_by("number")
        .agg(
            pl.min("cascade", "start", "platform", "link", "shared_link", "author", "text"),
            pl.max("unobserved_hours", "counted"),
            pl.max("root_missing", "start_missed", "incomplete"),
            pl.sum("early_posts"),
            observed_hours=(pl.col("observed_hours") + pl.col("lag") / 3600).min(),
        )
        .sort("number")
        .with_columns(flat=True)
        .select(*INFO)
    )
    story = np.repeat(info["number"].to_numpy(), cascades.sizes)
    delay = cascades.delay + np.repeat(info["lag"].to_numpy(), cascades.sizes)
    order = np.lexsort((delay, story))
    offsets = np.concatenate([[0], np.cumsum(np.bincount(story))])
    parent = np.zeros(len(order), np.int32)
    parent[offsets[:-1]] = -1
    whole = Cascades(merged, offsets, parent, delay[order], cascades.account[order], cascades.kind[order])
    return whole.cut(np.inf)
