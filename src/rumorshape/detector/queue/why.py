"""The `why` column: what put a row where it is, in a desk's words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rumorshape.cascades.stories import NOTICED_POSTS
from rumorshape.detector.models.scope import CODE, STATUSES
from rumorshape.kernels import Bytes, Flags, Floats, Ints

#: What is said of a row in scope, for each of the first three outcomes.
_OF_OUTCOME = (
    "Its spread shows no warning sign.",
    "Warning signs: {}.",
    "At this age the detector has not been shown to beat the base rate.",
)
NO_SIGNS, SIGNS, NO_SIGNAL, NOT_JUDGED, GUESSED = range(5)
# A row that is too small at its horizon, and has this many times the posts by now, took off late.
_GROWN = 4


@dataclass(frozen=True)
class Facts:
    """What there is to say of each row."""

    status: Bytes
    #: One of the five outcomes above.
    outcome: Ints
    judged_posts: Ints
    posts: Ints
    last_hour: Ints
    #: Whether that hour lies within what was observed of the row, so that none means none.
    last_hour_seen: Flags
    #: By the platform's own count; 0 without one.
    counted: Ints
    to_come: Floats
    #: Whether its responses are replies, and not reshares.
    replies: Flags
    #: Whether its spread is what ranks the row, and so is said first.
    ranks: Flags


def why(facts: Facts, signs: Sequence[str], *, stories: bool) -> tuple[list[str], Ints]:
    """The different sentences, and each row's position among them. A million rows have few things to say.

    There are `signs` for each row whose outcome is `SIGNS`.
    """
    sampled = facts.counted >= 2 * facts.posts
    grown = (facts.posts >= _GROWN * facts.judged_posts) & (facts.posts >= NOTICED_POSTS)
    small: list[Any] = [facts.status, facts.outcome, grown, facts.last_hour_seen, facts.replies, facts.ranks]
    counts = [np.where(sampled, 0, facts.last_hour), facts.counted * sampled, _roughly(facts.to_come)]
    key = np.asarray(np.ravel_multi_index(small, (len(STATUSES), GUESSED + 1, 2, 2, 2, 2)), np.int64)
    for count in counts:
        key = _numbered(key * (count.max(initial=0) + 1) + count)
    example = np.empty(key.max(initial=-1) + 1, np.int64)
    example[key] = np.arange(len(key))

    sentences = []
    for status, outcome, late, seen, replies, ranks, last_hour, counted, to_come in zip(
        *(fact[example].tolist() for fact in small + counts), strict=True
    ):
        nouns = ("post", "posts") if stories else ("reply", "replies") if replies else ("reshare", "reshares")
        clauses = (
            _spread(last_hour, seen, counted, to_come, nouns),
            _judgement(status, outcome, late, stories),
        )
        sentences.append(" ".join(clauses if ranks else reversed(clauses)))
    signed = np.flatnonzero(facts.outcome == SIGNS)
    told = [sentences[each].format(words) for each, words in zip(key[signed].tolist(), signs, strict=True)]
    key[signed] = len(sentences) + np.arange(len(signed))
    return sentences + told, key


def _judgement(status: int, outcome: int, late: bool, stories: bool) -> str:
    if outcome < NOT_JUDGED:
        return _OF_OUTCOME[outcome]
    cause = list(STATUSES.values())[status].cause
    if status == CODE["too small"] and stories:
        cause = "its posts are too few, or too far apart"
    elif status == CODE["too small"] and late:
        cause = "it took off after the age at which it is judged"
    return f"Not judged: {cause}." if outcome == NOT_JUDGED else f"Its probability is a guess: {cause}."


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
