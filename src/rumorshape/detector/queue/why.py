"""The `why` column: what put a row where it is, in a desk's words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rumorshape.detector.models.scope import STATUSES
from rumorshape.kernels import Flags, Floats, Ints

_SIGNS = "Warning signs: {}."
_NO_SIGNS = "Its spread shows no warning sign."
_NO_SIGNAL = "On held-out data this detector did no better than the base rate here."
#: What is said of a row's suspicion: by its status, and then for the three outcomes of one in scope.
_JUDGEMENTS = [
    *(f"Not judged: {status.cause}." for status in STATUSES.values()),
    _NO_SIGNS,
    _NO_SIGNAL,
    _SIGNS,
]
NO_SIGNS, NO_SIGNAL, SIGNS = range(len(STATUSES), len(_JUDGEMENTS))


@dataclass(frozen=True)
class Spread:
    """How far each row has spread, and will."""

    posts: Ints
    last_hour: Ints
    #: By the platform's own count; 0 without one.
    counted: Ints
    to_come: Floats
    #: Whether this is what ranks the row, and so is said first.
    ranks: Flags


def why(spread: Spread, judgement: Ints, signs: Sequence[str], *, stories: bool) -> tuple[list[str], Ints]:
    """The different sentences, and each row's position among them. A million rows have few things to say.

    `judgement` is a status's code or one of the three above, and there are `signs` for each `SIGNS`.
    """
    sampled = spread.counted >= 2 * spread.posts
    last_hours = np.where(sampled, 0, spread.last_hour)
    facts = last_hours, spread.counted * sampled, _roughly(spread.to_come), spread.ranks, judgement
    key = np.zeros(len(judgement), np.int64)
    for fact in facts:
        if most := fact.max(initial=0):
            key = _numbered(key * (most + 1) + fact)
    example = np.empty(key.max(initial=-1) + 1, np.int64)
    example[key] = np.arange(len(key))

    noun, sentences = "post" if stories else "reshare", []
    for last_hour, counted, to_come, ranks, code in zip(
        *(fact[example].tolist() for fact in facts), strict=True
    ):
        clauses = _spread(last_hour, counted, to_come, noun), _JUDGEMENTS[code]
        sentences.append(" ".join(clauses if ranks else reversed(clauses)))
    signed = np.flatnonzero(judgement == SIGNS)
    told = [sentences[each].format(words) for each, words in zip(key[signed].tolist(), signs, strict=True)]
    key[signed] = len(sentences) + np.arange(len(signed))
    return sentences + told, key


def _numbered(values: Ints) -> Ints:
    """Each value's rank among the distinct ones."""
    ordered = np.sort(values)  # several times as fast as np.unique
    return np.searchsorted(ordered[np.diff(ordered, prepend=-1) > 0], values)


def _spread(last_hour: int, counted: int, to_come: int, noun: str) -> str:
    if counted:
        now = f"{_some(counted, 'reshare')} by the platform's count"
    elif last_hour:
        now = f"{_some(last_hour, noun)} in the last hour"
    else:
        now = f"No {noun}s in the last hour"
    return f"{now}; about {to_come:,} more expected." if to_come else f"{now}; no more expected."


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _roughly(counts: Floats) -> Ints:
    """Whole numbers, to two significant digits."""
    rounded = np.rint(counts).astype(np.int64)
    large = np.flatnonzero(rounded > 100)
    step = 10 ** (np.log10(rounded[large]).astype(np.int64) - 1)
    rounded[large] = (rounded[large] + step // 2) // step * step
    return rounded
