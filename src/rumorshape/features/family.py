"""A named, versioned group of features."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.kernels import Floats, Indices, Ints, run_in_slices

#: ``fill(starts, ends, parent, delay, account, rows)`` writes a row for each cascade, with NaN for undefined.
Fill = Callable[[Ints, Ints, Indices, Floats, Ints, Floats], None]

_POSTS_PER_SLICE = 50_000


@dataclass(frozen=True)
class Family:
    columns: tuple[str, ...]
    #: Raised with any change to a value, so that no detector is fed features that it did not learn from.
    version: int
    #: ``compute(cascades, hours, jobs)``: one row per cascade, cut at its hours; null where undefined.
    compute: Callable[[Cascades, Floats, int | None], pl.DataFrame]

    @classmethod
    def from_kernel(cls, columns: tuple[str, ...], fill: Fill, version: int) -> "Family":
        def compute(cascades: Cascades, hours: Floats, jobs: int | None) -> pl.DataFrame:
            starts, ends = cascades.offsets[:-1], cascades.ends(hours)
            by_column = np.empty((len(columns), len(cascades)))
            posts = cascades.parent, cascades.delay, cascades.account

            def work(first: int, last: int) -> None:
                rows = np.empty((last - first, len(columns)))
                fill(starts[first:last], ends[first:last], *posts, rows)
                by_column[:, first:last] = rows.T

            run_in_slices(work, cascades.offsets, grain=_POSTS_PER_SLICE, jobs=jobs, description="Measuring")
            return pl.DataFrame(dict(zip(columns, by_column, strict=True)), nan_to_null=True)

        return cls(columns, version, compute)
