"""Values that stand where an id should and are none, and ids for rows that have none."""

import numpy as np
import polars as pl

from rumorshape.readers import limits
from rumorshape.readers.roles.names import POINTERS

_NO_PARENT = ("-1", "none", "NONE", "ROOT")
#: Whether a `parent` of 0 is a post shows only in the whole input, so linking and repair settle that.
USUAL_PLACEHOLDERS = {
    "parent": _NO_PARENT,
    **dict.fromkeys(POINTERS, (*_NO_PARENT, "0")),
    "user": ("[deleted]",),
}
#: A table has a word for "no parent" and perhaps one for "unknown". More are the names of absent posts.
_MOST_PLACEHOLDERS = 2


def placeholders_in(rows: pl.DataFrame, role: str) -> list[str]:
    """The words, in any language, that several rows give in the column `role` for having no parent."""
    # Where some parents are empty, that is how the table says it, and its first rows show any other word.
    some = rows.head(limits.SAMPLE_ROWS) if rows[role].has_nulls() else rows
    word, posts = pl.col(role), rows["post"]
    sharing = some.filter(word.str.contains(r"^(?:-\d+|\D+)$"))
    if sharing.height < 2:
        return []
    is_root = pl.col("kind").eq_missing("post").all() if "kind" in rows else pl.lit(False)
    cascades = pl.col("cascade") if "cascade" in rows else pl.lit(None, pl.String)
    words = (
        sharing.filter(~word.is_in(posts.implode()))
        .with_columns(answered=pl.col("post").is_in(some[role].implode()))
        .group_by(role)
        .agg(
            shared=(pl.len() > 1) & ~(cascades == word).any(),
            of_roots=is_root | (cascades.drop_nulls().n_unique() > 1),
            answered=pl.any("answered"),
        )
        .filter("shared")
    )
    if not 0 < words.height <= _MOST_PLACEHOLDERS:
        return []
    lengths = set(posts.filter(~posts.str.contains(r"\d")).str.len_chars())

    def could_be_id(text: str, answered: bool) -> bool:
        # Where ids are words too, it takes posts with trees of their own to tell roots from reshares.
        among_words = bool(lengths) and not answered
        return among_words or len(text) in lengths or posts.str.starts_with(text).any()

    found = words.drop("shared").rows()
    return [text for text, of_roots, answered in found if of_roots or not could_be_id(text, answered)]


class RowNames:
    """Ids for rows that have none, from what they say, so that a row in two overlapping exports is one post.

    Equal rows of one table are different posts, and are numbered.
    """

    def __init__(self) -> None:
        #: A hash of each row so far, in order of value.
        self._seen = np.empty(0, np.uint64)

    def __call__(self, rows: pl.DataFrame) -> pl.Series:
        parts = [pl.col(role).fill_null("") for role in ("cascade", "user") if role in rows]
        names = rows.select(
            pl.concat_str(*parts, pl.col("time").to_physical().fill_null(0), separator=":")
        ).to_series()
        hashes, earlier = names.hash(), self._seen
        # A stable sort merges two sorted runs in one pass.
        self._seen = seen = np.sort(np.concatenate([earlier, np.sort(hashes.to_numpy())]), kind="stable")
        repeated = pl.Series(seen[1:][seen[1:] == seen[:-1]])
        if repeated.is_empty():
            return names
        equal = hashes.is_in(repeated.implode()).arg_true()
        some = hashes.gather(equal).alias("hash")
        copies = some.to_frame().select(pl.int_range(pl.len()).over("hash")).to_series()
        copies += pl.Series(np.searchsorted(earlier, some, "right") - np.searchsorted(earlier, some))
        later = equal.filter(copies > 0)
        return names.scatter(later, names.gather(later) + ":" + copies.filter(copies > 0).cast(pl.String))
