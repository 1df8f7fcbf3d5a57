"""When a cascade's posts came, whatever their parents: all that a flat export can tell.

Times are in whole seconds. A reshare is any post but the root, and a gap is the time from one post to
the next. docs/features.md has the definitions.

Measures of rhythm over a few posts are left out on purpose. Twitter15 and Twitter16 fill in unknown times by
halving intervals, so such a feature learns how they were collected.
"""

from dataclasses import replace

import numpy as np

from rumorshape.cascades.fingerprints import first_posts
from rumorshape.features.family import Family
from rumorshape.features.measures import Measure
from rumorshape.features.statistics import ZERO, correlation, log_time, peak, spread, time_to, whole_seconds
from rumorshape.kernels import Bytes, Floats, Indices, Ints, kernel

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0

MEASURES = (
    Measure("posts", "size", "the number of posts", "count", says="it reached {} posts"),
    Measure(
        "reshares_5min",
        "start",
        "the number of reshares in the first 5 minutes",
        "count",
        says="{} reshares in the first 5 minutes",
        needs_hours=5 / 60,
    ),
    Measure(
        "reshares_1h",
        "size",
        "the number of reshares in the first hour",
        "count",
        says="{} reshares in the first hour",
        needs_hours=1,
    ),
    Measure(
        "reshares_4h",
        "size",
        "the number of reshares in the first 4 hours",
        "count",
        says="{} reshares in the first 4 hours",
        needs_hours=4,
    ),
    Measure(
        "growth_15min",
        "growth",
        "growth from minute 5 to minute 15",
        "share",
        says="it grew {} from minute 5 to minute 15",
        needs_hours=0.25,
    ),
    Measure(
        "growth_1h",
        "growth",
        "growth from minute 15 to minute 60",
        "share",
        says="it grew {} from minute 15 to minute 60",
        needs_hours=1,
    ),
    Measure(
        "growth_4h",
        "growth",
        "growth from hour 1 to hour 4",
        "share",
        says="it grew {} from hour 1 to hour 4",
        needs_hours=4,
    ),
    Measure(
        "growth_12h",
        "growth",
        "growth from hour 4 to hour 12",
        "share",
        says="it grew {} from hour 4 to hour 12",
        needs_hours=12,
    ),
    Measure(
        "growth_1d",
        "growth",
        "growth from hour 12 to hour 24",
        "share",
        says="it grew {} from hour 12 to hour 24",
        needs_hours=24,
    ),
    Measure(
        "growth_3d",
        "growth",
        "growth from day 1 to day 3",
        "share",
        says="it grew {} from day 1 to day 3",
        needs_hours=72,
    ),
    Measure(
        "time_to_1", "start", "the time to the first reshare", "seconds", says="the first reshare took {}"
    ),
    Measure(
        "time_to_5",
        "start",
        "the time to the first 5 reshares",
        "seconds",
        says="the first 5 reshares took {}",
    ),
    Measure(
        "time_to_10",
        "start",
        "the time to the first 10 reshares",
        "seconds",
        says="the first 10 reshares took {}",
    ),
    Measure(
        "time_to_50",
        "start",
        "the time to the first 50 reshares",
        "seconds",
        says="the first 50 reshares took {}",
    ),
    Measure(
        "time_to_100",
        "start",
        "the time to the first 100 reshares",
        "seconds",
        says="the first 100 reshares took {}",
    ),
    Measure(
        "time_to_quarter",
        "lifetime",
        "the time to a quarter of the reshares",
        "seconds",
        says="a quarter of the reshares came within {}",
    ),
    Measure(
        "time_to_half",
        "lifetime",
        "the time to half of the reshares",
        "seconds",
        says="half of the reshares came within {}",
    ),
    Measure(
        "time_to_most",
        "lifetime",
        "the time to 90% of the reshares",
        "seconds",
        says="90% of the reshares came within {}",
    ),
    Measure(
        "time_to_last",
        "lifetime",
        "the time to the latest reshare",
        "seconds",
        says="the latest reshare came after {}",
    ),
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
        says="{} reshares in the busiest minute",
    ),
    Measure(
        "peak_start",
        "peak",
        "the time to the busiest 10 minutes",
        "seconds",
        says="the busiest 10 minutes began after {}",
    ),
    Measure(
        "returning_share",
        "accounts",
        "the share of posts by returning accounts",
        "share",
        says="{} of posts came from accounts that had already posted",
    ),
    Measure(
        "author_share",
        "accounts",
        "the share of reshares by the root's own author",
        "share",
        says="{} of reshares came from the original's author",
    ),
)


@kernel
def _fill(
    starts: Ints, ends: Ints, parent: Indices, delay: Floats, account: Ints, kind: Bytes, rows: Floats
) -> None:
    for cascade in range(len(starts)):
        seconds = whole_seconds(delay[starts[cascade] : ends[cascade]])
        row = (
            *_growth(seconds),
            *_milestones(seconds),
            *_log_moments(seconds),
            _burstiness(seconds),
            _pace_changes(seconds, np.int64(5))[1],
            _pace_changes(seconds, np.int64(15))[0],
            peak(seconds, MINUTE)[0],
            peak(seconds, 10 * MINUTE)[1],
            *_returns(account[starts[cascade] : ends[cascade]]),
        )
        for column in range(len(row)):
            rows[cascade, column] = row[column]


@kernel
def _growth(seconds: Floats) -> tuple[float, ...]:
    by_5min = by_15min = by_1h = by_4h = by_12h = by_1d = by_3d = ZERO
    for delay in seconds:
        by_5min += delay <= 5 * MINUTE
        by_15min += delay <= 15 * MINUTE
        by_1h += delay <= HOUR
        by_4h += delay <= 4 * HOUR
        by_12h += delay <= 12 * HOUR
        by_1d += delay <= DAY
        by_3d += delay <= 3 * DAY
    return (
        float(len(seconds)),
        by_5min - 1,
        by_1h - 1,
        by_4h - 1,
        by_15min / by_5min - 1,
        by_1h / by_15min - 1,
        by_4h / by_1h - 1,
        by_12h / by_4h - 1,
        by_1d / by_12h - 1,
        by_3d / by_1d - 1,
    )


@kernel
def _milestones(seconds: Floats) -> tuple[float, ...]:
    reshares = len(seconds) - 1
    return (
        time_to(seconds, 1.0),
        time_to(seconds, 5.0),
        time_to(seconds, 10.0),
        time_to(seconds, 50.0),
        time_to(seconds, 100.0),
        time_to(seconds, reshares / 4),
        time_to(seconds, reshares / 2),
        time_to(seconds, reshares * 9 / 10),
        time_to(seconds, float(reshares)),
    )


@kernel
def _log_moments(seconds: Floats) -> tuple[float, ...]:
    """Moments of the log delays and the log gaps, in one pass since logarithms are most of the cost."""
    count = np.float64(len(seconds) - 1)
    delays = delays2 = delays3 = gaps = gaps2 = gaps_by_delays = gaps_by_previous = first = gap = ZERO
    for post in range(1, len(seconds)):
        delay, previous, gap = log_time(seconds[post]), gap, log_time(seconds[post] - seconds[post - 1])
        if post == 1:
            first = gap
        delays += delay
        delays2 += delay * delay
        delays3 += delay * delay * delay
        gaps += gap
        gaps2 += gap * gap
        gaps_by_delays += gap * delay
        gaps_by_previous += gap * previous
    mean, width = delays / count, spread(count, delays, delays2)
    third_moment = delays3 / count - 3 * mean * width * width - mean * mean * mean
    return (
        width,
        third_moment / (width * width * width) if width > 1e-3 else np.nan,
        np.expm1(gaps / count),
        spread(count, gaps, gaps2),
        correlation(count - 1, gaps - first, gaps - gap, gaps2 - first**2, gaps2 - gap**2, gaps_by_previous),
        correlation(count, gaps, delays, gaps2, delays2, gaps_by_delays),
    )


@kernel
def _burstiness(seconds: Floats) -> float:
    """Goh and Barabási's (2008): -1 for even gaps, 0 for a steady random stream, 1 for one burst."""
    count, squares = np.float64(len(seconds) - 1), 0.0
    for post in range(1, len(seconds)):
        squares += (seconds[post] - seconds[post - 1]) ** 2
    mean, width = seconds[-1] / count, spread(count, seconds[-1], squares)
    return float((width - mean) / (width + mean))


@kernel
def _pace_changes(seconds: Floats, block: int | np.int64) -> tuple[float, float]:
    """How the log time for `block` posts moves: its mean change, and its deepest fall from a high."""
    steps = change = deepest = slowest = span = ZERO
    for post in range(block, len(seconds), block):
        previous, span = span, log_time(seconds[post] - seconds[post - block])
        slowest = max(slowest, span)
        if post > block:
            steps += 1
            change += abs(span - previous)
            deepest = max(deepest, slowest - span)
    return change / steps, deepest if steps else np.nan


@kernel
def _returns(account: Ints) -> tuple[float, float]:
    first = first_posts(account)
    known = returning = by_author = ZERO
    for post in range(len(account)):
        known += account[post] != 0
        returning += not first[post]
        by_author += account[post] == account[0]
    return returning / known, (by_author - 1) / (len(account) - 1) if account[0] else np.nan


VERSIONS = (
    # Version 1 takes time that was not observed for a time without reshares.
    Family.from_kernel([replace(measure, needs_hours=0) for measure in MEASURES], _fill),
    Family.from_kernel(MEASURES, _fill),
)
