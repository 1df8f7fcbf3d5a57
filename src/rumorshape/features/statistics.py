"""The arithmetic that the kernels of several families share."""

import numpy as np

from rumorshape.cascades.fingerprints import first_posts
from rumorshape.kernels import Floats, Ints, kernel

#: In seconds.
MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0

#: Where a sum starts. Dividing by it gives NaN with the JIT off too, where a Python float would raise.
ZERO: float = np.float64(0)

_LOG_GRID = 4096.0


@kernel
def whole_seconds(delay: Floats) -> Floats:
    """Delays as most platforms record them, so that a finer clock gives the same features."""
    seconds = np.empty(len(delay))
    for post in range(len(delay)):
        seconds[post] = np.rint(delay[post])
    return seconds


@kernel
def log_time(seconds: float) -> float:
    """ln(1 + seconds), rounded to a binary fraction so that sums of it are exact, in any order."""
    return float(np.rint(np.log(1.0 + seconds) * _LOG_GRID) / _LOG_GRID)


@kernel
def usual_time(count: float, log_total: float) -> float:
    """The mean of `count` values of `log_time`, turned back into seconds."""
    return float(np.expm1(log_total / count))


@kernel
def deviation(count: float, total: float, squares: float) -> float:
    """The standard deviation, from a count, a sum and a sum of squares."""
    if count < 2:
        return np.nan
    variance = squares / count - (total / count) ** 2
    return float(np.sqrt(max(variance, 0.0)))


@kernel
def correlation(count: float, x: float, y: float, xx: float, yy: float, xy: float) -> float:
    """Pearson's correlation, from the sums of x, y, x², y² and xy. NaN if x or y is almost constant."""
    deviations = deviation(count, x, xx) * deviation(count, y, yy)
    if count > 2 and deviations > 1e-6:
        return (xy / count - x * y / count**2) / deviations
    return np.nan


@kernel
def time_to(seconds: Floats, later_posts: float) -> float:
    """The time by which `later_posts`, rounded up, had followed the first post. NaN if there are fewer."""
    post = int(np.ceil(later_posts))
    return seconds[post] if 0 < post < len(seconds) else np.nan


@kernel
def busiest_window(seconds: Floats, window_seconds: float) -> tuple[float, float]:
    """The most posts in any window, the first post aside, and when the earliest such window opens."""
    most, opens, first = 0, np.nan, 1
    for post in range(1, len(seconds)):
        while seconds[post] - seconds[first] > window_seconds:
            first += 1
        if post - first + 1 > most:
            most, opens = post - first + 1, seconds[first]
    return float(most), opens


@kernel
def count_returns(account: Ints) -> tuple[float, float]:
    """The number of posts whose account had already posted, and the number whose account is known."""
    first = first_posts(account)
    returning = known = ZERO
    for post in range(len(account)):
        returning += not first[post]
        known += account[post] != 0
    return returning, known
