"""How evenly the posts came: their gaps, bursts, lulls and peaks.

Measures of rhythm over a few posts are left out on purpose. Twitter15 and Twitter16 fill in unknown times by
halving intervals, so such a feature learns how they were collected.
"""

import numpy as np

from rumorshape.features.family import Row
from rumorshape.features.measures import Measure
from rumorshape.features.statistics import (
    MINUTE,
    ZERO,
    busiest_window,
    correlation,
    deviation,
    log_time,
    usual_time,
)
from rumorshape.kernels import Floats, kernel

# The posts in a block, for the two measures that compare how long blocks took.
_REVIVAL_BLOCK, _ROUGHNESS_BLOCK = 5, 15

MEASURES = (
    Measure(
        "delay_spread",
        "lifetime",
        "the spread of reshares over time",
        low_high=("its reshares were bunched in time", "its reshares were strung out over time"),
    ),
    Measure(
        "delay_skew",
        "lifetime",
        "the skew toward late reshares",
        low_high=("few reshares came late", "some reshares came long after the rest"),
    ),
    Measure(
        "gap_usual", "pace", "the usual gap between posts", "seconds", says="posts usually came {} apart"
    ),
    Measure(
        "gap_spread",
        "pace",
        "the spread of the gaps between posts",
        low_high=("posts came at an even pace", "posts came at an uneven pace"),
    ),
    Measure(
        "gap_memory",
        "slowing",
        "the likeness of each gap to the next",
        low_high=("quick and slow posts alternated", "it had distinct quick and slow spells"),
    ),
    Measure(
        "gap_trend",
        "slowing",
        "the steadiness of the slowdown",
        low_high=("it did not slow down steadily", "it slowed down steadily"),
    ),
    Measure(
        "burstiness", "pace", "burstiness", low_high=("posts came without bursts", "posts came in bursts")
    ),
    Measure(
        "revival",
        "slowing",
        "the strongest revival after a lull",
        low_high=("it never picked up again after slowing", "it picked up again after slowing"),
    ),
    Measure(
        "roughness",
        "slowing",
        "the change of pace from 15 posts to the next 15",
        low_high=("its pace changed gradually", "its pace changed abruptly"),
    ),
    Measure(
        "peak_minute",
        "peak",
        "the number of reshares in the busiest minute",
        "count",
        says="{} reshare{s} in the busiest minute",
    ),
    Measure(
        "peak_start",
        "peak",
        "the time to the busiest 10 minutes",
        "seconds",
        says="the busiest 10 minutes began after {}",
    ),
)


@kernel
def measure(seconds: Floats, row: Row) -> None:
    _measure_log_moments(seconds, row)
    row["burstiness"] = _burstiness(seconds)
    row["revival"] = _revival(seconds)
    row["roughness"] = _roughness(seconds)
    row["peak_minute"], _ = busiest_window(seconds, MINUTE)
    _, row["peak_start"] = busiest_window(seconds, 10 * MINUTE)


@kernel
def _measure_log_moments(seconds: Floats, row: Row) -> None:
    """Every delay and gap here is a `log_time`. One pass does all, since logarithms are most of the cost."""
    reshares = np.float64(len(seconds) - 1)
    delay_total = delay_squares = delay_cubes = ZERO
    gap_total = gap_squares = gap_by_delay = gap_by_previous = first_gap = last_gap = ZERO
    for post in range(1, len(seconds)):
        delay, gap = log_time(seconds[post]), log_time(seconds[post] - seconds[post - 1])
        delay_total += delay
        delay_squares += delay * delay
        delay_cubes += delay * delay * delay
        gap_total += gap
        gap_squares += gap * gap
        gap_by_delay += gap * delay
        gap_by_previous += gap * last_gap
        if post == 1:
            first_gap = gap
        last_gap = gap

    mean, spread = delay_total / reshares, deviation(reshares, delay_total, delay_squares)
    third_moment = delay_cubes / reshares - 3 * mean * spread * spread - mean * mean * mean
    row["delay_spread"] = spread
    row["delay_skew"] = third_moment / (spread * spread * spread) if spread > 1e-3 else np.nan
    row["gap_usual"] = usual_time(reshares, gap_total)
    row["gap_spread"] = deviation(reshares, gap_total, gap_squares)
    row["gap_trend"] = correlation(reshares, gap_total, delay_total, gap_squares, delay_squares, gap_by_delay)

    # Of each pair of neighbouring gaps, the later is never the first gap, and the earlier never the last.
    later_total, later_squares = gap_total - first_gap, gap_squares - first_gap**2
    earlier_total, earlier_squares = gap_total - last_gap, gap_squares - last_gap**2
    row["gap_memory"] = correlation(
        reshares - 1, later_total, earlier_total, later_squares, earlier_squares, gap_by_previous
    )


@kernel
def _burstiness(seconds: Floats) -> float:
    """Goh and Barabási's (2008): -1 for even gaps, 0 for a steady random stream, 1 for one burst."""
    gaps, gap_total, gap_squares = np.float64(len(seconds) - 1), seconds[-1], 0.0
    for post in range(1, len(seconds)):
        gap_squares += (seconds[post] - seconds[post - 1]) ** 2
    mu, sigma = gap_total / gaps, deviation(gaps, gap_total, gap_squares)
    return float((sigma - mu) / (sigma + mu))


@kernel
def _revival(seconds: Floats) -> float:
    """The most by which a block's log duration falls short of an earlier block's."""
    longest = largest_fall = ZERO
    for post in range(_REVIVAL_BLOCK, len(seconds), _REVIVAL_BLOCK):
        duration = log_time(seconds[post] - seconds[post - _REVIVAL_BLOCK])
        longest = max(longest, duration)
        largest_fall = max(largest_fall, longest - duration)
    return largest_fall if len(seconds) > 2 * _REVIVAL_BLOCK else np.nan


@kernel
def _roughness(seconds: Floats) -> float:
    """The mean absolute change in log duration from one block to the next."""
    pairs = total_change = previous = ZERO
    for post in range(_ROUGHNESS_BLOCK, len(seconds), _ROUGHNESS_BLOCK):
        duration = log_time(seconds[post] - seconds[post - _ROUGHNESS_BLOCK])
        if post > _ROUGHNESS_BLOCK:
            pairs += 1
            total_change += abs(duration - previous)
        previous = duration
    return total_change / pairs
