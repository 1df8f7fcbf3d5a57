"""How a state of format 1 becomes one of format 2."""

from typing import Any

import numpy as np
import polars as pl

from rumorshape.service.live.held import arrays
from rumorshape.service.live.held.arrays import StructArray
from rumorshape.service.live.settings import HOUR, NEVER, SECOND


def checkpoint_from_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 did not record its detector's horizons. The last was 240 hours unless the user chose one."""
    return stored | {"detector": stored["terms"]["detector"], "horizons": [240 * HOUR]}


def journal_from_1(rows: pl.DataFrame) -> pl.DataFrame:
    """Format 1 kept a post's ids both as text and as fingerprints, and its ancestor under another name."""
    has_ancestor = (pl.col("ancestor") != 0) & (pl.col("ancestor") != pl.col("post"))
    ancestor = pl.when(has_ancestor).then("above_id")
    as_text = rows.with_columns(post="post_id", parent="parent_id", user="user_id", ancestor=ancestor)
    return as_text.drop("own_id", "above_id", "post_id", "parent_id", "user_id")


def snapshot_from_1(snapshot: dict[str, StructArray], stored: dict[str, Any]) -> dict[str, StructArray]:
    old, posts = snapshot["cascades"], snapshot["posts"]
    cascades = np.zeros(len(old), arrays.CASCADE)
    for name in old.dtype.names or ():
        cascades[{"spoiled": "incomplete_after", "size": "post_count"}.get(name, name)] = old[name]
    cascades["observed_from"], cascades["baseline"] = NEVER, old["size"]
    cascades["closed"] = old["name_length"] == 0

    # Format 1 passed over posts without marking their cascades: the first reshare of a root older than
    # --keep-roots, and any post past the last horizon, which is at least the greatest age of a held post.
    keep_roots = int(stored["terms"]["--keep-roots"].removesuffix("s")) * SECOND
    newest = old["start"].copy()
    np.maximum.at(newest, posts["cascade"], posts["time"])
    age_at_latest, alone = old["latest"] - old["start"], (old["size"] <= 1) | ~old["rooted"]
    passed_over = age_at_latest > (newest - old["start"]).max(initial=0)
    passed_over = (passed_over | (alone & (age_at_latest > keep_roots))) & (old["latest"] > newest)
    cascades["incomplete_after"] = np.where(passed_over, np.minimum(old["spoiled"], newest), old["spoiled"])

    dropped_roots = stored["watermark"] - min(stored["clock"]["stretches"][0]["opening"]) > keep_roots
    return snapshot | {"cascades": cascades, "marks": np.append(snapshot["marks"], dropped_roots)}
