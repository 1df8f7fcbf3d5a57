"""The cascades behind the scored queue, stored in blocks so that a page can load one row's quickly."""

import sqlite3

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.cascades.columns import concatenate
from rumorshape.desk.database import select, to_parquet

_POSTS_IN_A_BLOCK = 50_000
_POST_ARRAYS = ("parent", "delay", "account", "kind")


def save(connection: sqlite3.Connection, cascades: Cascades) -> None:
    """Replace the stored cascades. `cascades` are in order of id, and a block's key is its first id."""
    offsets = cascades.offsets
    block_starts = np.unique(offsets[:-1] // _POSTS_IN_A_BLOCK, return_index=True)[1].tolist()
    info = cascades.info.with_columns(size=cascades.sizes)
    posts = pl.DataFrame({name: getattr(cascades, name) for name in _POST_ARRAYS})
    connection.execute("DELETE FROM trees")
    for start, end in zip(block_starts, [*block_starts[1:], len(cascades)], strict=True):
        blobs = to_parquet(info[start:end]), to_parquet(posts[offsets[start] : offsets[end]])
        connection.execute("INSERT INTO trees VALUES (?, ?, ?)", [cascades.ids[start], *blobs])


def load(connection: sqlite3.Connection, ids: pl.Series) -> Cascades:
    """The stored cascades that have these ids."""
    keys = select(connection, "trees", {"first": pl.String}, "ORDER BY first")["first"]
    block_numbers = keys.search_sorted(ids, side="right").clip(lower_bound=1) - 1
    found = []
    for key in keys.gather(block_numbers.unique().sort()):
        blobs = connection.execute("SELECT info, posts FROM trees WHERE first = ?", [key]).fetchone()
        info, posts = map(pl.read_parquet, blobs)
        offsets = np.concatenate([[0], np.cumsum(info["size"].to_numpy())])
        parent, delay, account, kind = (posts[name].to_numpy() for name in _POST_ARRAYS)
        block = Cascades(info.drop("size"), offsets, parent, delay, account, kind)
        found.append(block.take(np.flatnonzero(block.ids.is_in(ids.implode()))))
    return concatenate(found)
