"""The column that holds each post's own time."""

import math
import re

import polars as pl

from rumorshape.events import MICROSECONDS_PER_HOUR
from rumorshape.readers.roles.draft import FEW, Draft, either
from rumorshape.readers.roles.names import EVENT_NAMES, key, near_miss

#: Names that claim the time as strongly as any other. A `date` or a `delay` is expected beside a time.
_STRONG_NAMES = (
    "timestamp",
    "created_at",
    "created_utc",
    "datetime",
    "posted_at",
    "published_at",
    "post_time",
)
#: Two columns that time the same event may differ by a time zone, and by this much more.
_SAME_EVENT = MICROSECONDS_PER_HOUR // 6
#: The share of posts that must follow their parents for a named column to be kept, and for another to win.
_ORDERED_ENOUGH, _WELL_ORDERED = 0.75, 0.95
#: A date, or a number that is long enough for a Unix time. An id of 18 digits would pass for nanoseconds.
_TIME_SPELLING = re.compile(r"\d.*[-/:.].*\d|^\d{9,16}$")


def confirm_time(draft: Draft) -> None:
    """If the time column holds no times, take another column that is named for the time and holds some."""
    if "time" in draft.stated or draft.named(["date"]) or not (others := draft.named(_STRONG_NAMES)):
        return
    holds_times = draft.sample.times
    if not holds_times(draft.roles.get("time")) and (title := next(filter(holds_times, others), None)):
        draft.assign("time", title)


def time_like(draft: Draft) -> list[str]:
    """The unused columns that hold times."""
    sample = draft.sample
    return [
        title for title in draft.unused if _TIME_SPELLING.search(sample.first(title)) and sample.times(title)
    ]


def time_by_trees(draft: Draft) -> None:
    """Check that posts follow their parents by the time column, or find the column by which they do."""
    chosen = draft.roles.get("time")
    if "time" in draft.stated or not draft.unused or not (parents := draft.parents()):
        return

    def share_in_order(title: str | None) -> float:
        times = draft.sample.times(title)
        # The time at which a table was collected is the same in every row.
        if not times or (len(set(times)) == 1 and len(parents) >= FEW):
            return 0
        backward = sum((times[parent] or 0) > (times[row] or math.inf) for row, parent in parents.items())
        return 1 - backward / len(parents)

    # A column of other posts' ids is never the time, though long ones pass for nanoseconds.
    is_plausible = chosen and not draft.links(chosen).certain
    if is_plausible and (not draft.sample.times(chosen) or share_in_order(chosen) >= _ORDERED_ENOUGH):
        return
    better = [title for title in time_like(draft) if share_in_order(title) > _WELL_ORDERED]
    if better and chosen:
        draft.refuse(
            f"has posts that follow their parents by {better[0]!r}, and not by {chosen!r}. Say which is each "
            f"post's own time: {either('time', better[0], chosen)}.",
        )
    if len(better) == 1 and not near_miss(draft.unused, EVENT_NAMES["time"]):
        draft.assign("time", better[0])


def refuse_other_times(draft: Draft) -> None:
    """Refuse two columns that are named for the time and differ by more than their zones."""
    if "time" in draft.stated:
        return
    sample, chosen = draft.sample, draft.roles["time"]
    others = draft.named(_STRONG_NAMES)
    if key(chosen) == "date":  # it may hold only the day, with the rest in a column of any name
        others += [title for title in draft.unused if re.search("time(?!zone)|hour|delay", key(title))]

    def times(title: str) -> pl.Series:
        return pl.Series(sample.times(title) or [None] * sample.height, dtype=pl.Int64)

    for title in others:
        own = times(chosen)
        gaps = times(title) - own
        drift = (gaps - (gaps.median() or 0)).abs()
        # The change to summer time is no disagreement, and neither is one row in ten.
        apart = (drift > _SAME_EVENT) & (drift != MICROSECONDS_PER_HOUR)
        only_days = own.count() and (own % (24 * MICROSECONDS_PER_HOUR) == 0).all()
        other_is_finer = only_days and len(set(sample.ids(title))) > own.n_unique()
        if 10 * apart.sum() > apart.count() or other_is_finer:
            draft.refuse(
                f"which disagrees with {chosen!r}. Say which is each post's own time: "
                f"{either('time', title, chosen)}.",
                (title, apart.arg_max() or 0),
            )
