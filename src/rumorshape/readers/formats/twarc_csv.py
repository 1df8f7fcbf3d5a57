"""twarc-csv: X's API v2 as a table. Its three pointer columns are among the event table's usual names."""

from datetime import timedelta

import polars as pl

from rumorshape.readers.shapes import Layout
from rumorshape.readers.tables import Column
from rumorshape.readers.times import from_text

_RETWEETS, _RETRIEVED = "public_metrics.retweet_count", "__twarc.retrieved_at"
_PROMPT = timedelta(hours=1)


def _finish(rows: pl.DataFrame, extras: dict[str, Column]) -> pl.DataFrame:
    if _RETWEETS in extras and "kind" in rows.columns:
        counts = extras[_RETWEETS].text().cast(pl.Float64, strict=False).cast(pl.UInt32, strict=False)
        # A retweet's count is a copy of the original's.
        rows = rows.with_columns(responses=pl.when(pl.col("kind") != "repost").then(counts))
    if _RETRIEVED in extras:
        rows = rows.with_columns(collected_at=from_text(extras[_RETRIEVED].text()))
    return rows.with_columns(embedded=_inlined(rows)) if "parent" in rows.columns else rows


def _inlined(rows: pl.DataFrame) -> pl.Series:
    """Which rows are originals that were copied in for a later tweet, and not found by the search.

    Nothing marks them. But a copy stands just above the tweet that embeds it, while a search's own result
    has a prompt response, and stands below its responses if the newest come first.
    """
    tweets = rows.select("post", "parent", "time", "line")
    responses = tweets.group_by(post="parent").agg(
        earliest=pl.min("time"), top_time=pl.col("time").first(), top_line=pl.min("line")
    )
    answered = pl.when(pl.col("line") < pl.col("top_line")).then("top_time").otherwise("earliest")
    joined = tweets.join(responses, on="post", how="left", maintain_order="left")
    return joined.select((answered - pl.col("time") > _PROMPT).fill_null(False)).to_series()


FORMAT = Layout(
    "twarc-csv",
    lambda names, _linked: "referencedtweetsretweetedid" in names,
    _finish,
    extras=(_RETWEETS, _RETRIEVED),
    platform="x",
    searched=True,
)
