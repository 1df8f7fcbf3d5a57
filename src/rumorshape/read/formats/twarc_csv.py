"""twarc-csv: X's API v2 as a table. Its three pointer columns are among the event table's usual names."""

import polars as pl

from rumorshape.read.cells import Column
from rumorshape.read.shapes import Layout
from rumorshape.read.times import from_text

_RETWEETS, _RETRIEVED = "public_metrics.retweet_count", "__twarc.retrieved_at"


def _finish(rows: pl.DataFrame, extras: dict[str, Column]) -> pl.DataFrame:
    if _RETWEETS in extras and "kind" in rows.columns:
        counts = extras[_RETWEETS].text().cast(pl.Float64, strict=False).cast(pl.UInt32, strict=False)
        # A retweet's count is a copy of the original's.
        rows = rows.with_columns(responses=pl.when(pl.col("kind") != "repost").then(counts))
    if _RETRIEVED in extras:
        rows = rows.with_columns(collected_at=from_text(extras[_RETRIEVED].text()))
    return rows


FORMAT = Layout(
    "twarc-csv",
    lambda names, _linked: "referencedtweetsretweetedid" in names,
    _finish,
    extras=(_RETWEETS, _RETRIEVED),
    platform="x",
    searched=True,
)
