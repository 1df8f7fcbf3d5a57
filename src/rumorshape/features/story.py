"""How a whole story spreads: how its original posts arrive, how reshares are shared among them, who returns.

A story here is one cascade of `Stories.posts`, into which its own cascades were merged. An original is the
root of one of those, and a response is any other post. Times are in whole seconds from the story's first
post. docs/features.md has the definitions.
"""

import numpy as np

from rumorshape.cascades.columns import POST, REPLY, UNKNOWN_KIND
from rumorshape.cascades.stories import NOTICED_POSTS
from rumorshape.features.family import Family, Row, Rows
from rumorshape.features.measures import Measure
from rumorshape.features.statistics import (
    HOUR,
    MINUTE,
    ZERO,
    busiest_window,
    correlation,
    count_returns,
    deviation,
    log_time,
    time_to,
    usual_time,
    whole_seconds,
)
from rumorshape.kernels import Bytes, Flags, Floats, Indices, Ints, kernel

MEASURES = (
    Measure("story_posts", "size", "the number of posts", "count", says="it reached {} post{s}"),
    Measure("originals", "size", "the number of original posts", "count", says="{} original post{s}"),
    Measure(
        "originals_1h",
        "start",
        "the originals in the first hour",
        "count",
        says="{} original post{s} in the first hour",
        needs_hours=1,
    ),
    Measure(
        "originals_4h",
        "start",
        "the originals in the first 4 hours",
        "count",
        says="{} original post{s} in the first 4 hours",
        needs_hours=4,
    ),
    Measure(
        "originals_once_noticed",
        "start",
        "the originals in the hour after it was noticed",
        "count",
        says="{} original post{s} in the hour after its tenth post",
    ),
    Measure(
        "time_to_noticed",
        "start",
        "the time to the first 10 posts",
        "seconds",
        says="the first 10 posts took {}",
    ),
    *(
        Measure(
            f"time_to_{count}_originals",
            "start",
            f"the time to {count} originals",
            "seconds",
            says=f"the first {count} original posts took {{}}",
        )
        for count in (5, 10, 20, 50)
    ),
    Measure(
        "time_to_half_originals",
        "lifetime",
        "the time to half of the originals",
        "seconds",
        says="half of the original posts came within {}",
    ),
    Measure(
        "time_to_most_originals",
        "lifetime",
        "the time to 90% of the originals",
        "seconds",
        says="90% of the original posts came within {}",
    ),
    Measure(
        "original_gap",
        "pace",
        "the usual gap between originals",
        "seconds",
        says="original posts usually came {} apart",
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
        says="{} of original posts came within 2 seconds of another",
    ),
    Measure(
        "within_1min_share",
        "bursts",
        "the share of originals within a minute of the last",
        "share",
        says="{} of original posts came within a minute of another",
    ),
    Measure(
        "within_10min_share",
        "pace",
        "the share of originals within 10 minutes of the last",
        "share",
        says="{} of original posts came within 10 minutes of another",
    ),
    Measure(
        "originals_peak_minute",
        "bursts",
        "the originals in the busiest minute",
        "count",
        says="{} original post{s} in the busiest minute",
    ),
    Measure(
        "original_share",
        "reshares",
        "the share of posts that are originals",
        "share",
        says="{} of posts were original posts, not reshares",
    ),
    Measure(
        "reshared_share",
        "reshares",
        "the share of originals that got a response",
        "share",
        says="{} of original posts were reshared or answered",
    ),
    Measure(
        "largest_cascade",
        "reshares",
        "the responses to the largest original",
        "count",
        says="its largest post got {} response{s}",
    ),
    Measure(
        "largest_share",
        "hubs",
        "the largest original's share of responses",
        "share",
        says="{} of responses went to one post",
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
        says="{} of responses were replies",
    ),
    Measure(
        "response_wait",
        "reshares",
        "the usual wait before a response",
        "seconds",
        says="responses usually came after {}",
    ),
    Measure(
        "story_returning_share",
        "accounts",
        "the share of posts by returning accounts",
        "share",
        says="{} of posts came from accounts that had already posted",
    ),
    Measure(
        "repeated_original_share",
        "accounts",
        "the share of originals by repeat posters",
        "share",
        says="{} of original posts came from accounts that had posted it before",
    ),
    Measure(
        "repeated_originals",
        "accounts",
        "the originals by repeat posters",
        "count",
        says="accounts that had posted it before posted it again {} time{s}",
    ),
)


@kernel
def _fill(
    starts: Ints, ends: Ints, parent: Indices, delay: Floats, account: Ints, kind: Bytes, rows: Rows
) -> None:
    for story in range(len(starts)):
        start, end, row = starts[story], ends[story], rows[story]
        seconds, is_original = whole_seconds(delay[start:end]), kind[start:end] == POST
        original_seconds = seconds[is_original]
        _measure_growth(seconds, original_seconds, row)
        _measure_gaps(original_seconds, row)
        _measure_responses(seconds, parent[start:end], kind[start:end], row)
        _measure_accounts(account[start:end], is_original, row)


@kernel
def _measure_growth(seconds: Floats, original_seconds: Floats, row: Row) -> None:
    noticed = time_to(seconds, NOTICED_POSTS - 1.0)
    by_1h = by_4h = once_noticed = ZERO
    for delay in original_seconds:
        by_1h += delay <= HOUR
        by_4h += delay <= 4 * HOUR
        once_noticed += noticed < delay <= noticed + HOUR
    row["story_posts"] = len(seconds)
    row["originals"] = len(original_seconds)
    row["originals_1h"] = by_1h
    row["originals_4h"] = by_4h
    row["originals_once_noticed"] = once_noticed
    row["time_to_noticed"] = noticed

    # `time_to` counts the originals after the first.
    later_originals = len(original_seconds) - 1
    row["time_to_5_originals"] = time_to(original_seconds, 4.0)
    row["time_to_10_originals"] = time_to(original_seconds, 9.0)
    row["time_to_20_originals"] = time_to(original_seconds, 19.0)
    row["time_to_50_originals"] = time_to(original_seconds, 49.0)
    row["time_to_half_originals"] = time_to(original_seconds, later_originals / 2)
    row["time_to_most_originals"] = time_to(original_seconds, later_originals * 9 / 10)


@kernel
def _measure_gaps(original_seconds: Floats, row: Row) -> None:
    gaps = np.float64(max(len(original_seconds) - 1, 0))
    gap_total = gap_squares = delay_total = delay_squares = gap_by_delay = ZERO  # all of logarithms
    within_2s = within_1min = within_10min = ZERO
    for post in range(1, len(original_seconds)):
        gap_seconds = original_seconds[post] - original_seconds[post - 1]
        log_gap, log_delay = log_time(gap_seconds), log_time(original_seconds[post])
        gap_total += log_gap
        gap_squares += log_gap * log_gap
        delay_total += log_delay
        delay_squares += log_delay * log_delay
        gap_by_delay += log_gap * log_delay
        within_2s += gap_seconds <= 2
        within_1min += gap_seconds <= MINUTE
        within_10min += gap_seconds <= 10 * MINUTE
    row["original_gap"] = usual_time(gaps, gap_total)
    row["original_gap_spread"] = deviation(gaps, gap_total, gap_squares)
    row["original_gap_trend"] = correlation(
        gaps, gap_total, delay_total, gap_squares, delay_squares, gap_by_delay
    )
    row["within_2s_share"] = within_2s / gaps
    row["within_1min_share"] = within_1min / gaps
    row["within_10min_share"] = within_10min / gaps
    row["originals_peak_minute"], _ = busiest_window(original_seconds, MINUTE)


@kernel
def _measure_responses(seconds: Floats, parent: Indices, kind: Bytes, row: Row) -> None:
    received = np.zeros(len(seconds))  # the responses to each post
    responses = of_known_kind = replies = log_wait_total = ZERO
    for post in range(1, len(seconds)):
        if kind[post] != POST:
            received[parent[post]] += 1
            responses += 1
            of_known_kind += kind[post] != UNKNOWN_KIND
            replies += kind[post] == REPLY
            log_wait_total += log_time(seconds[post] - seconds[parent[post]])
    originals = reshared = most_received = received_squares = ZERO
    for post in range(len(seconds)):
        originals += kind[post] == POST
        reshared += kind[post] == POST and received[post] > 0
        most_received = max(most_received, received[post])
        received_squares += received[post] ** 2
    row["original_share"] = originals / len(seconds)
    row["reshared_share"] = reshared / originals
    row["largest_cascade"] = most_received
    row["largest_share"] = most_received / responses
    row["response_concentration"] = received_squares / responses**2
    row["reply_share"] = replies / of_known_kind
    row["response_wait"] = usual_time(responses, log_wait_total)


@kernel
def _measure_accounts(account: Ints, is_original: Flags, row: Row) -> None:
    returning, known = count_returns(account)
    row["story_returning_share"] = returning / known
    repeated, known_originals = count_returns(account[is_original])
    row["repeated_original_share"] = repeated / known_originals
    row["repeated_originals"] = repeated if known_originals else np.nan


VERSIONS = (Family.from_kernel(MEASURES, _fill),)
