"""4CAT's CSV, which names each post's thread and no parent. The star that results tells only of timing."""

import polars as pl

from rumorshape.events import KIND
from rumorshape.readers.shapes import Layout
from rumorshape.readers.tables import Column


def _finish(rows: pl.DataFrame, _extras: dict[str, Column]) -> pl.DataFrame:
    if "cascade" not in rows.columns:
        return rows
    is_reply = pl.col("post") != pl.col("cascade")
    kind = pl.when(is_reply).then(pl.lit("reply", KIND)).otherwise(pl.lit("post", KIND))
    return rows.with_columns(parent=pl.when(is_reply).then("cascade"), kind=kind).drop("cascade")


def _recognises(names: set[str], linked: bool) -> bool:
    return not linked and {"id", "threadid", "author", "body", "timestamp"} <= names


FORMAT = Layout("4cat", _recognises, _finish)
