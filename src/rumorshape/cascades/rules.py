"""The rules for roots and for flat edges, which a file and a live stream share."""

import numpy as np
import polars as pl

from rumorshape.cascades.columns import REPLY, REPOST
from rumorshape.kernels import Flags, kernel


@kernel
def may_be_root(has_parent: bool, kind: int) -> bool:
    """A repost or a reply answers something, even if its row does not say what."""
    return not has_parent and kind != REPOST and kind != REPLY


def is_counter(ids: pl.Series) -> pl.Series:
    """Which ids are small numbers. A post that shares one with its cascade may do so by chance."""
    short = ids.str.len_bytes() <= 7
    return short & ids.str.contains(r"^[0-9]+$") if short.any() else short


def shows_real_edges(any_repost: Flags, repost_of_repost: Flags, second_level: Flags) -> Flags:
    """Whether a table's edges were observed, from what its rows have shown.

    Replies and quotes give depth even where the platform hangs every repost from the original, so they
    count only in a table without reposts.
    """
    return np.where(any_repost, repost_of_repost, second_level)
