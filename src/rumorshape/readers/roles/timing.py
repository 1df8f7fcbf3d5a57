"""The column that holds each post's own time."""

import re

import polars as pl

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
#: Two clocks for one event may differ by a time zone, and by this much more in microseconds.
_SAME_CLOCK, _HOUR = 600_000_000, 3_600_000_000


def confirm_time(draft: Draft) -> None:
    """A column that is named for the time and holds none gives way to one that is and does."""
    if "time" in draft.stated or draft.named(["date"]) or not (others := draft.named(_STRONG_NAMES)):
        return
    holds_times = draft.evidence.times
    if not holds_times(draft.roles.get("time")) and (title := next(filter(holds_times, others), None)):
        draft.assign("time", title)


def time_like(draft: Draft) -> list[str]:
    """The unused columns that hold times. An id of 18 digits would pass for nanoseconds, and is left out."""
    evidence, spelling = draft.evidence, re.compile(r"\d.*[-/:.].*\d|^\d{9,16}$")
    firsts = {title: next(filter(None, evidence.ids(title)), "") for title in draft.unused}
    return [title for title, first in firsts.items() if spelling.search(first) and evidence.times(title)]


def time_by_trees(draft: Draft) -> None:
    """The time is a column by which posts follow their parents."""
    chosen = draft.roles.get("time")
    if "time" in draft.stated or not draft.unused or not (parents := draft.parents()):
        return

    def share_in_order(title: str | None) -> float:
        times = draft.evidence.times(title)
        # The time at which a table was collected is the same in every row.
        if not times or (len(set(times)) == 1 and len(parents) >= FEW):
            return 0
        later = sum((times[parent] or 0) > (times[row] or 2**63) for row, parent in parents.items())
        return 1 - later / len(parents)

    # A column of other posts' ids is never the time, though long ones pass for nanoseconds.
    is_plausible = chosen and not draft.links(chosen).certain
    if is_plausible and (not draft.evidence.times(chosen) or share_in_order(chosen) >= 0.75):
        return
    better = [title for title in time_like(draft) if share_in_order(title) > 0.95]
    if better and chosen:
        draft.ask(
            f"has posts that follow their parents by {better[0]!r}, and not by {chosen!r}. Say which is each "
            f"post's own time: {either('time', better[0], chosen)}.",
            ["time"],
        )
    if len(better) == 1 and not near_miss(draft.unused, EVENT_NAMES["time"]):
        draft.assign("time", better[0])


def refuse_other_times(draft: Draft) -> None:
    """Two columns that are named for the time must agree, but for their zones."""
    if "time" in draft.stated:
        return
    evidence, chosen = draft.evidence, draft.roles["time"]
    others = draft.named(_STRONG_NAMES)
    if key(chosen) == "date":  # it may hold only the day, with the rest in a column of any name
        others += [title for title in draft.unused if re.search("time(?!zone)|hour|delay", key(title))]

    def times(title: str) -> pl.Series:
        return pl.Series(evidence.times(title) or [None] * evidence.height, dtype=pl.Int64)

    for title in others:
        own = times(chosen)
        gaps = times(title) - own
        drift = (gaps - (gaps.median() or 0)).abs()
        # Neither the change to summer time nor a few stray rows make another clock.
        apart = (drift > _SAME_CLOCK) & (drift != _HOUR)
        only_days = own.count() and (own % (24 * _HOUR) == 0).all()
        if 10 * apart.sum() > apart.count() or (only_days and len(set(evidence.ids(title))) > own.n_unique()):
            draft.ask(
                f"which disagrees with {chosen!r}. Say which is each post's own time: "
                f"{either('time', title, chosen)}.",
                ["time"],
                (title, apart.arg_max() or 0),
            )
