"""The `why` column: what put a row where it is, in a desk's words."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from rumorshape.cascades.stories import NOTICED_POSTS
from rumorshape.detector.models.scope import STATUS_CODES, STATUSES
from rumorshape.kernels import Bytes, Flags, Floats, Ints


class Outcome(IntEnum):
    """What came of judging a row. The first three are in scope."""

    NO_SIGNS = 0
    SIGNS = 1
    NO_SIGNAL = 2
    NOT_JUDGED = 3
    GUESSED = 4


_IN_SCOPE: dict[int, str] = {
    Outcome.NO_SIGNS: "Its spread shows no warning sign.",
    Outcome.SIGNS: "Warning signs: {}.",
    Outcome.NO_SIGNAL: "At this age the detector has not been shown to beat the base rate.",
}
# A row that is too small at its horizon, and has this many times the posts by now, took off late.
_GROWN = 4


@dataclass(frozen=True)
class Facts:
    """What there is to say of each row."""

    status: Bytes
    #: An `Outcome`.
    outcome: Ints
    judged_posts: Ints
    posts: Ints
    last_hour: Ints
    #: Whether that hour lies within what was observed of the row, so that a count of 0 can be believed.
    last_hour_seen: Flags
    #: 0 where the platform gives none.
    platform_count: Ints
    to_come: Floats
    #: Whether its responses are replies, and not reshares.
    replies: Flags
    #: Whether its spread is what ranks the row, and so is said first.
    ranked_by_spread: Flags


def sentences(facts: Facts, signs: Sequence[str], *, stories: bool) -> tuple[list[str], Ints]:
    """The different sentences, and each row's position among them. A million rows have few things to say.

    There are `signs` for each row whose outcome is `Outcome.SIGNS`.
    """
    is_sample = facts.platform_count >= 2 * facts.posts
    took_off_late = (facts.posts >= _GROWN * facts.judged_posts) & (facts.posts >= NOTICED_POSTS)
    flags = [took_off_late, facts.last_hour_seen, facts.replies, facts.ranked_by_spread]
    codes: list[Any] = [facts.status, facts.outcome, *flags]
    counts = [facts.last_hour * ~is_sample, facts.platform_count * is_sample, _roughly(facts.to_come)]

    # Rows that agree in all the codes and counts get one number, and one of them is put into words.
    number = np.asarray(np.ravel_multi_index(codes, (len(STATUSES), len(Outcome), 2, 2, 2, 2)), np.int64)
    for count in counts:
        number = _numbered(number * (count.max(initial=0) + 1) + count)
    example = np.empty(number.max(initial=-1) + 1, np.int64)
    example[number] = np.arange(len(number))

    shared = []
    for status, outcome, late, seen, replies, spread_first, last_hour, counted, to_come in zip(
        *(fact[example].tolist() for fact in codes + counts), strict=True
    ):
        nouns = ("post", "posts") if stories else ("reply", "replies") if replies else ("reshare", "reshares")
        spread = _spread(last_hour, seen, counted, to_come, nouns)
        judgement = _judgement(status, outcome, late, stories)
        shared.append(f"{spread} {judgement}" if spread_first else f"{judgement} {spread}")

    # A row with signs gets a sentence of its own.
    signed = np.flatnonzero(facts.outcome == Outcome.SIGNS)
    own = [shared[each].format(words) for each, words in zip(number[signed].tolist(), signs, strict=True)]
    number[signed] = len(shared) + np.arange(len(signed))
    return shared + own, number


def _judgement(status: int, outcome: int, late: bool, stories: bool) -> str:
    if outcome in _IN_SCOPE:
        return _IN_SCOPE[outcome]
    cause = list(STATUSES.values())[status].cause
    if status == STATUS_CODES["too small"] and stories:
        cause = "its posts are too few, or too far apart"
    elif status == STATUS_CODES["too small"] and late:
        cause = "it took off after the age at which it is judged"
    return (
        f"Not judged: {cause}." if outcome == Outcome.NOT_JUDGED else f"Its probability is a guess: {cause}."
    )


def _numbered(values: Ints) -> Ints:
    """Each value's rank among the distinct ones."""
    ordered = np.sort(values)  # several times as fast as np.unique
    return np.searchsorted(ordered[np.diff(ordered, prepend=-1) > 0], values)


def _spread(last_hour: int, seen: bool, counted: int, to_come: int, nouns: tuple[str, str]) -> str:
    expected = f"about {to_come:,} more expected." if to_come else "no more expected."
    if counted:
        return f"{counted:,} {nouns[counted != 1]} by the platform's count; {expected}"
    if last_hour:
        return f"{last_hour:,} {nouns[last_hour != 1]} in the last hour; {expected}"
    return f"No {nouns[1]} in the last hour; {expected}" if seen else expected.capitalize()


def _roughly(counts: Floats) -> Ints:
    """Whole numbers, to two significant digits."""
    rounded = np.rint(counts).astype(np.int64)
    large = np.flatnonzero(rounded > 100)
    step = 10 ** (np.log10(rounded[large]).astype(np.int64) - 1)
    rounded[large] = (rounded[large] + step // 2) // step * step
    return rounded
