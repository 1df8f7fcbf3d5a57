"""How a whole story spreads: how its original posts arrive, how reshares are shared among them, who returns.

A story here is one of `Stories.posts`, and an original is the root of one of its cascades. Times are in
whole seconds from the onset. docs/features.md has the definitions.
"""

import numpy as np

from rumorshape.cascades.columns import POST, REPLY, UNKNOWN_KIND
from rumorshape.cascades.fingerprints import first_posts
from rumorshape.cascades.stories import NOTICED_POSTS
from rumorshape.features.family import Family
from rumorshape.features.measures import Measure
from rumorshape.features.statistics import ZERO, correlation, log_time, peak, spread, time_to, whole_seconds
from rumorshape.kernels import Bytes, Flags, Floats, Indices, Ints, kernel

MINUTE, HOUR = 60.0, 3600.0


MEASURES = (
    Measure("story_posts", "size", "the number of posts", "count", "it reached {} posts"),
    Measure("originals", "size", "the number of original posts", "count", "{} original posts"),
    Measure(
        "originals_1h",
        "start",
        "the originals in the first hour",
        "count",
        "{} original posts in the first hour",
        needs_hours=1,
    ),
    Measure(
        "originals_4h",
        "start",
        "the originals in the first 4 hours",
        "count",
        "{} original posts in the first 4 hours",
        needs_hours=4,
    ),
    Measure(
        "originals_once_noticed",
        "start",
        "the originals in the hour after it was noticed",
        "count",
        "{} original posts in the hour after its tenth post",
    ),
    Measure(
        "time_to_noticed", "start", "the time to the first 10 posts", "seconds", "the first 10 posts took {}"
    ),
    *(
        Measure(
            f"time_to_{count}_originals",
            "start",
            f"the time to {count} originals",
            "seconds",
            f"the first {count} original posts took {{}}",
        )
        for count in (5, 10, 20, 50)
    ),
    Measure(
        "time_to_half_originals",
        "lifetime",
        "the time to half of the originals",
        "seconds",
        "half of the original posts came within {}",
    ),
    Measure(
        "time_to_most_originals",
        "lifetime",
        "the time to 90% of the originals",
        "seconds",
        "90% of the original posts came within {}",
    ),
    Measure(
        "original_gap",
        "pace",
        "the usual gap between originals",
        "seconds",
        "original posts usually came {} apart",
    ),
    Measure(
        "original_gap_spread",
        "pace",
        "the spread of the gaps between originals",
        low_high=("original posts came at an even pace", "original posts came at an uneven pace"),
    ),
    Measure(
        "original_gap_trend",
        "lifetime",
        "the steadiness of the slowdown in originals",
        low_high=("new posts kept coming", "new posts tailed off steadily"),
    ),
    Measure(
        "within_2s_share",
        "bursts",
        "the share of originals within 2 seconds of the last",
        "share",
        "{} of original posts came within 2 seconds of another",
    ),
    Measure(
        "within_1min_share",
        "bursts",
        "the share of originals within a minute of the last",
        "share",
        "{} of original posts came within a minute of another",
    ),
    Measure(
        "within_10min_share",
        "pace",
        "the share of originals within 10 minutes of the last",
        "share",
        "{} of original posts came within 10 minutes of another",
    ),
    Measure(
        "originals_peak_minute",
        "bursts",
        "the originals in the busiest minute",
        "count",
        "{} original posts in the busiest minute",
    ),
    Measure(
        "original_share",
        "reshares",
        "the share of posts that are originals",
        "share",
        "{} of posts were original posts, not reshares",
    ),
    Measure(
        "reshared_share",
        "reshares",
        "the share of originals that got a response",
        "share",
        "{} of original posts were reshared or answered",
    ),
    Measure(
        "largest_cascade",
        "reshares",
        "the responses to the largest original",
        "count",
        "its largest post got {} responses",
    ),
    Measure(
        "largest_share",
        "hubs",
        "the largest original's share of responses",
        "share",
        "{} of responses went to one post",
    ),
    Measure(
        "response_concentration",
        "hubs",
        "the concentration of responses on a few originals",
        low_high=("responses were spread over many posts", "a few posts got most of the responses"),
    ),
    Measure(
        "reply_share",
        "reshares",
        "the share of responses that are replies",
        "share",
        "{} of responses were replies",
    ),
    Measure(
        "response_wait",
        "reshares",
        "the usual wait before a response",
        "seconds",
        "responses usually came after {}",
    ),
    Measure(
        "story_returning_share",
        "accounts",
        "the share of posts by returning accounts",
        "share",
        "{} of posts came from accounts that had already posted",
    ),
    Measure(
        "repeated_original_share",
        "accounts",
        "the share of originals by repeat posters",
        "share",
        "{} of original posts came from accounts that had posted it before",
    ),
    Measure(
        "repeated_originals",
        "accounts",
        "the originals by repeat posters",
        "count",
        "accounts that had posted it before posted it again {} times",
    ),
)


@kernel
def _fill(
    starts: Ints, ends: Ints, parent: Indices, delay: Floats, account: Ints, kind: Bytes, rows: Floats
) -> None:
    for story in range(len(starts)):
        first, last = starts[story], ends[story]
        seconds, original = whole_seconds(delay[first:last]), kind[first:last] == POST
        arrivals = seconds[original]
        row = (
            *_arrivals(seconds, arrivals),
            *_gaps(arrivals),
            *_responses(seconds, parent[first:last], kind[first:last]),
            *_returns(account[first:last], original),
        )
        for column in range(len(row)):
            rows[story, column] = row[column]


@kernel
def _arrivals(seconds: Floats, arrivals: Floats) -> tuple[float, ...]:
    noticed = time_to(seconds, NOTICED_POSTS - 1.0)
    by_1h = by_4h = once_noticed = ZERO
    for arrival in arrivals:
        by_1h += arrival <= HOUR
        by_4h += arrival <= 4 * HOUR
        once_noticed += noticed < arrival <= noticed + HOUR
    return (
        float(len(seconds)),
        float(len(arrivals)),
        by_1h,
        by_4h,
        once_noticed,
        noticed,
        time_to(arrivals, 4.0),
        time_to(arrivals, 9.0),
        time_to(arrivals, 19.0),
        time_to(arrivals, 49.0),
        time_to(arrivals, (len(arrivals) - 1) / 2),
        time_to(arrivals, (len(arrivals) - 1) * 9 / 10),
    )


@kernel
def _gaps(arrivals: Floats) -> tuple[float, ...]:
    count = np.float64(max(len(arrivals) - 1, 0))
    gaps = gaps2 = times = times2 = gaps_by_times = within_2s = within_1min = within_10min = ZERO
    for post in range(1, len(arrivals)):
        apart = arrivals[post] - arrivals[post - 1]
        gap, time = log_time(apart), log_time(arrivals[post])
        gaps += gap
        gaps2 += gap * gap
        times += time
        times2 += time * time
        gaps_by_times += gap * time
        within_2s += apart <= 2
        within_1min += apart <= MINUTE
        within_10min += apart <= 10 * MINUTE
    return (
        np.expm1(gaps / count),
        spread(count, gaps, gaps2),
        correlation(count, gaps, times, gaps2, times2, gaps_by_times),
        within_2s / count,
        within_1min / count,
        within_10min / count,
        peak(arrivals, MINUTE)[0],
    )


@kernel
def _responses(seconds: Floats, parent: Indices, kind: Bytes) -> tuple[float, ...]:
    received = np.zeros(len(seconds))
    responses = of_known_kind = replies = waits = ZERO
    for post in range(1, len(seconds)):
        if kind[post] != POST:
            received[parent[post]] += 1
            responses += 1
            of_known_kind += kind[post] != UNKNOWN_KIND
            replies += kind[post] == REPLY
            waits += log_time(seconds[post] - seconds[parent[post]])
    originals = reshared = largest = squares = ZERO
    for post in range(len(seconds)):
        originals += kind[post] == POST
        reshared += kind[post] == POST and received[post] > 0
        largest = max(largest, received[post])
        squares += received[post] ** 2
    return (
        originals / len(seconds),
        reshared / originals,
        largest,
        largest / responses,
        squares / responses**2,
        replies / of_known_kind,
        np.expm1(waits / responses),
    )


@kernel
def _returns(account: Ints, original: Flags) -> tuple[float, float, float]:
    authors = account[original]
    returning, repeated = float((~first_posts(account)).sum()), float((~first_posts(authors)).sum())
    known_authors = np.float64((authors != 0).sum())
    return returning / (account != 0).sum(), repeated / known_authors, repeated if known_authors else np.nan


VERSIONS = (Family.from_kernel(MEASURES, _fill),)
