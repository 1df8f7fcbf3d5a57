"""Which story each cascade of a desk is in, and which stories have been checked."""

import polars as pl

from rumorshape.desk.decisions import DecisionLog

#: A cascade with no story is listed under its own id. A story with the same name gets this before it.
_CLASH_PREFIX = "story "


def assign(cascades: pl.DataFrame, log: DecisionLog) -> pl.Series:
    """The story of each row of `cascades`, a table with ``cascade`` and ``shared_link``.

    It is the story that a checker chose, else a link that the cascade shares with another, else null.
    """
    link, story = pl.col("shared_link"), pl.col("story")
    table = cascades.select("cascade", "shared_link").join(
        log.joins.with_columns(chosen=True), on="cascade", how="left", maintain_order="left"
    )
    table = table.with_columns(story=pl.when("chosen").then(story).when(link.is_duplicated()).then(link))
    clashes = story.is_in(pl.col("cascade").implode())
    return table.select(story=pl.when(clashes).then(_CLASH_PREFIX + story).otherwise(story)).to_series()


def remaining(members: pl.DataFrame, story: str, log: DecisionLog) -> pl.DataFrame:
    """The `members` of `story`, without any that a checker has taken out since the queue was scored."""
    return members.filter(assign(members, log).is_in([story, story.removeprefix(_CLASH_PREFIX)]))


def checked(members: pl.DataFrame, log: DecisionLog) -> pl.Series:
    """The stories that need no check. `members` has each ``cascade`` and its ``story``.

    Such a story was checked as a whole, even if cascades have joined it since, or has a label on every
    cascade.
    """
    members = members.select("cascade", "story")
    labelled = members.join(log.labels.select("cascade", "view", "item"), on="cascade")
    is_check_of_this_story = (pl.col("view") == "story") & (pl.col("item") == pl.col("story"))
    counts = labelled.group_by("story").agg(labels=pl.len(), as_a_whole=is_check_of_this_story.any())
    sizes = members.join(counts, on="story", how="semi").group_by("story").agg(size=pl.len())
    is_checked = pl.col("as_a_whole") | (pl.col("labels") == pl.col("size"))
    return counts.join(sizes, on="story").filter(is_checked)["story"]
