"""Features that a person can be told about, and the arithmetic that their kernels share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rumorshape.features.family import Family, Fill
from rumorshape.kernels import Floats, kernel

Unit = Literal["count", "seconds", "minutes", "share", "number"]


@dataclass(frozen=True)
class Measure:
    name: str
    #: Measures of one topic move together, so a score's reasons name at most one of them.
    topic: str
    #: Plain words that fit before "is 9 h".
    title: str
    unit: Unit = "number"


def family_of(measures: Sequence[Measure], fill: Fill, version: int) -> Family:
    """The family whose columns are `measures`, in the order in which `fill` writes them."""
    return Family.from_kernel(tuple(measure.name for measure in measures), fill, version)


@kernel
def whole_seconds(delay: Floats) -> Floats:
    """Delays as most platforms record them, so that a finer clock gives the same features."""
    seconds = np.empty(len(delay))
    for post in range(len(delay)):
        seconds[post] = np.rint(delay[post])
    return seconds


@kernel
def log_time(seconds: float) -> float:
    """ln(1 + seconds) on a binary grid, where sums are exact and so the same in any order."""
    return float(np.rint(np.log(1.0 + seconds) * 4096.0) / 4096.0)


@kernel
def spread(count: float, total: float, squares: float) -> float:
    """The standard deviation, from a count, a sum and a sum of squares."""
    if count < 2:
        return np.nan
    return float(np.sqrt(max(squares / count - (total / count) ** 2, 0.0)))


@kernel
def correlation(count: float, x: float, y: float, xx: float, yy: float, xy: float) -> float:
    """Pearson's correlation, from sums. It is undefined where either side is all but constant."""
    spreads = spread(count, x, xx) * spread(count, y, yy)
    return (xy / count - x * y / count**2) / spreads if count > 2 and spreads > 1e-6 else np.nan
