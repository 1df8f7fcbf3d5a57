"""Event rows with their ids reduced to fingerprints: the form that is linked, spilled and shuffled."""

from functools import cache

import polars as pl

from rumorshape.cascades.fingerprints import fingerprints


def compact(batch: pl.DataFrame) -> pl.DataFrame:
    """A reader's batch with `post`, `parent`, `ancestor` and `user` as fingerprints, zero for none.

    A row whose cascade is still unknown keeps the two ids that could come to name it: `own_id`, and
    `above_id`, the highest other post that it points at.
    """
    unlinked = pl.col("cascade").is_null()
    above = pl.coalesce(
        pl.when(pl.col(pointer) != pl.col("post")).then(pointer) for pointer in ("ancestor", "parent")
    )
    names: dict[str, pl.Expr] = {
        "own_id": pl.when(unlinked).then("post"),
        "above_id": pl.when(unlinked).then(above),
    }
    if not batch["cascade"].has_nulls():
        names = dict.fromkeys(names, pl.lit(None, pl.String))
    return batch.with_columns(
        *(pl.Series(name, fingerprints(batch[name])) for name in ("post", "parent", "ancestor", "user")),
        **names,
    )


@cache
def zero_id() -> int:
    """The fingerprint of the id 0, which many tables give as a root's parent."""
    return int(fingerprints(pl.Series(["0"]))[0])


def by_bucket(rows: pl.DataFrame, buckets: int, key: pl.Series) -> dict[int, pl.DataFrame]:
    """Rows split so that those with one `key` lie in one bucket, the same one on every machine."""
    # The high bits, because hash tables further on index by the low ones.
    bucket = (fingerprints(key) >> 32) % buckets
    parts = rows.with_columns(bucket=bucket).partition_by("bucket", as_dict=True, include_key=False)
    return {number: part for (number,), part in parts.items()}
