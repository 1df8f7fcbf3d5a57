"""The times that a fit may span."""

from collections.abc import Sequence
from datetime import timedelta
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from rumorshape.durations import Duration, to_hours
from rumorshape.errors import LimitError, OptionError
from rumorshape.kernels import Floats

#: One time or several, each as a number of hours or as a duration.
Times = ArrayLike | Duration | Sequence[Duration | float]

#: The longest horizon that can be fitted: over a century.
MAX_HOURS = 1_000_000
#: The horizon of a cascade's fit when none is given: the paper's longest.
FIT_HOURS = 240.0


def in_hours(times: Times) -> Floats:
    """One time or several as hours. A number is hours already.

    >>> in_hours([0.5, "90m", timedelta(days=1)]).tolist()
    [0.5, 1.5, 24.0]
    """
    if isinstance(times, list | tuple):
        return np.array([_one_in_hours(time) for time in times], np.float64)
    values = np.asarray(times)
    if values.dtype.kind == "m":  # a column of durations, from NumPy, pandas or Polars
        return np.asarray(values / np.timedelta64(1, "h"))
    if values.dtype.kind in "iuf":
        return np.asarray(values, np.float64)
    return in_hours(list(values.flat)).reshape(values.shape)


def _one_in_hours(time: object) -> float:
    if isinstance(time, timedelta | np.timedelta64):
        return float(np.timedelta64(time) / np.timedelta64(1, "h"))
    if isinstance(time, str):
        return to_hours(str(time), "A time")
    if isinstance(time, Real):
        return float(time)
    raise OptionError(f"A time is {time!r}. Give a number of hours, or a duration such as '4h'.")


def checked_hours(hours: ArrayLike) -> Floats:
    """`hours` as an array, if each is from zero to `MAX_HOURS`."""
    values = np.asarray(hours, np.float64)
    if not np.all(values >= 0):
        raise OptionError(f"A time of {values.min()} hours cannot be used. Give zero or more.")
    if np.any(values > MAX_HOURS):
        raise LimitError(
            f"A horizon of {values.max():,.0f} hours is past an epidemic model's limit of {MAX_HOURS:,}. "
            "Give a shorter --horizon."
        )
    return values
