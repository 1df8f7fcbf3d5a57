"""A named, versioned group of features."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.kernels import Floats


@dataclass(frozen=True)
class Family:
    columns: tuple[str, ...]
    #: Raised with any change to a value, so that no detector is fed features that it did not learn from.
    version: int
    #: ``compute(cascades, hours, jobs)``: one row per cascade, cut at its hours; null where undefined.
    compute: Callable[[Cascades, Floats, int | None], pl.DataFrame]
