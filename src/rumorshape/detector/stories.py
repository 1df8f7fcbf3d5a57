"""One result for all the cascades that spread one claim."""

import numpy as np
import polars as pl

from rumorshape.detector.assessment import Scores
from rumorshape.detector.knowledge import Knowledge
from rumorshape.detector.part import story_means
from rumorshape.detector.scope import OK
from rumorshape.errors import LabelError
from rumorshape.progress import notes


def pool(knowledge: Knowledge, scores: Scores, stories: pl.DataFrame) -> Scores:
    """Pool each story's cascades that are in scope, or failing those the ones that were extrapolated.

    A story takes its status, its calibration and its reasons from its most representative cascade: the
    one whose score is nearest the mean, or the largest if none has a score.
    """
    slot = np.full(scores.table.height, -1)
    slot[scores.scored] = np.arange(len(scores.scored))
    standing = (pl.col("slot") >= 0).cast(pl.Int8) + (pl.col("status") == OK)
    members = (
        _with_stories(scores.table.with_columns(slot=slot), stories)
        .filter(standing == standing.max().over("story", "alone"))
        .sort("story", "alone", "cascade")
        .with_columns(number=pl.struct("story", "alone").rle_id())
    )
    slots, number = members["slot"].to_numpy(), members["number"].to_numpy().astype(np.int64)
    has_score = slots >= 0
    logs = np.zeros((members.height, len(knowledge.labels)))
    logs[has_score] = scores.logs[slots[has_score]]
    means = story_means(logs, number)

    stray = np.abs(logs - means[number])[:, knowledge.suspect].round(9)
    table = (
        members.with_columns(stray=stray)
        .sort("number", "stray", "posts", "cascade", descending=[False, False, True, False])
        .group_by("number", maintain_order=True)
        .agg(
            pl.col("story").first(),
            pl.len().cast(pl.Int64).alias("cascades"),
            pl.col("posts").sum(),
            pl.col("hours").min(),
            pl.col("flat").all(),
            pl.col("status", "slot", "cascade").first(),
            differ=pl.col("stray").max() > 0,
        )
    )
    scored = np.flatnonzero(table["slot"].to_numpy() >= 0)
    lead = table["slot"].to_numpy()[scored]
    # A story's calibration sharpens a mean from which noise has cancelled. Where there was nothing to
    # average, that would be false confidence, so the cascade's own probabilities and thresholds stand.
    head, logs, pooled = scores.head[lead], scores.logs[lead], table["differ"].to_numpy()[scored]
    for each in np.unique(head[pooled]).tolist():
        rows = pooled & (head == each)
        logs[rows] = knowledge.head(each).pooled(means[scored[rows]])
    why = scores.why.gather(lead) + " From cascade " + table["cascade"].gather(scored) + "."
    return Scores(table.drop("number", "slot", "cascade", "differ"), scored, logs, head, why, pooled)


def _with_stories(table: pl.DataFrame, stories: pl.DataFrame) -> pl.DataFrame:
    """A cascade without a story is one of its own, under its own id, and never joins a story of that name."""
    if not {"cascade", "story"} <= set(stories.columns):
        raise LabelError(f"The stories have the columns {stories.columns}. They need 'cascade' and 'story'.")
    stories = stories.select(pl.col("cascade", "story").cast(pl.String)).drop_nulls().unique()
    doubled = stories.filter(pl.col("cascade").is_duplicated())["cascade"]
    if len(doubled):
        raise LabelError(f"Cascade {doubled.min()!r} is in more than one story. Give each cascade one.")
    table = table.join(stories, on="cascade", how="left")
    alone = table["story"].null_count()
    if 0 < alone == table.height:
        raise LabelError(
            f"No story matches a cascade. The stories name cascades like {stories['cascade'].min()!r}, "
            f"and the input has cascades like {table['cascade'].min()!r}. Check that they belong together."
        )
    if alone:
        notes.info(f"{alone:,} cascades have no story. Each is scored as a story of its own.")
    return table.with_columns(story=pl.coalesce("story", "cascade"), alone=pl.col("story").is_null())
