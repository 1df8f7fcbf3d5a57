"""The arithmetic that the kernels of several families share."""

import numpy as np

from rumorshape.kernels import Floats, kernel

#: Where a sum starts. Dividing by it gives NaN with the JIT off too, where a Python float would raise.
ZERO: float = np.float64(0)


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


@kernel
def time_to(seconds: Floats, reshares: float) -> float:
    """When this many posts had followed the first."""
    post = int(np.ceil(reshares))
    return seconds[post] if 0 < post < len(seconds) else np.nan


@kernel
def peak(seconds: Floats, window: float) -> tuple[float, float]:
    """The most reshares within `window` seconds, and when the first such window opens."""
    most, opens, first = 0, np.nan, 1
    for post in range(1, len(seconds)):
        while seconds[post] - seconds[first] > window:
            first += 1
        if post - first + 1 > most:
            most, opens = post - first + 1, seconds[first]
    return float(most), opens
