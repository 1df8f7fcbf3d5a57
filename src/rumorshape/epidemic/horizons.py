"""The times that a fit may span."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
from numpy.typing import ArrayLike

from rumorshape.durations import Duration, to_hours
from rumorshape.errors import LimitError, OptionError
from rumorshape.kernels import Floats

#: Hours or durations.
Times = ArrayLike | Duration | Sequence[Duration | float]

#: The longest horizon that can be fitted: over a century.
MAX_HOURS = 1_000_000
#: The horizon of a cascade's fit when none is given: the paper's longest.
FIT_HOURS = 240.0


def in_hours(times: Times) -> Floats:
    if isinstance(times, str | timedelta):
        return np.asarray(to_hours(times, "A time"))
    if isinstance(times, list | tuple):
        return np.array([in_hours(time) for time in times], np.float64)
    return np.asarray(times, np.float64)


def checked_hours(hours: ArrayLike) -> Floats:
    values = np.asarray(hours, np.float64)
    if not np.all(values >= 0):
        raise OptionError(f"A time of {values.min()} hours cannot be used. Give zero or more.")
    if np.any(values > MAX_HOURS):
        raise LimitError(
            f"A horizon of {values.max():,.0f} hours is past an epidemic model's limit of {MAX_HOURS:,}. "
            "Give a shorter --horizon."
        )
    return values
