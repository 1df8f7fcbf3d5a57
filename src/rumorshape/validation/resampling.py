"""Statistics of rows, in all the resamples of a bootstrap over groups at once.

A statistic is an array with a value for each resample. Its first value is that of the rows as they are. All
the statistics of one `Resamples` are paired, so a difference between two is a plain subtraction.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from rumorshape.kernels import Bytes, Flags, Floats, Ints, kernel

#: More groups than this are merged at random into this many. Merged independent groups stay independent.
_MOST_UNITS = 2000


def share(part: ArrayLike, whole: ArrayLike) -> Floats:
    """`part` / `whole`, and NaN where `whole` is zero."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.divide(part, whole), np.float64)


@dataclass(frozen=True)
class Resamples:
    """How many times each row counts in each resample. In resample 0, every row counts once."""

    #: For each row, the unit that is drawn with replacement: its group, or a few groups merged.
    unit: Ints
    #: ``[unit, resample]``: how many times the unit was drawn.
    times: Bytes

    @classmethod
    def of(cls, groups: Ints, count: int, seed: int) -> "Resamples":
        """`count` resamples of whole `groups`."""
        names, group = np.unique(groups, return_inverse=True)
        units = min(len(names), _MOST_UNITS)
        unit_of_group = np.random.default_rng([seed, 1]).permutation(len(names)) % units
        return cls(unit_of_group[group], _times_drawn(units, count, seed))

    @classmethod
    def none(cls, rows: int) -> "Resamples":
        """The rows as they are, and no resample."""
        return cls(np.zeros(rows, np.int64), np.ones((1, 1), np.uint8))

    def __getitem__(self, rows: Flags | Ints) -> "Resamples":
        """The same resamples, for some of the rows."""
        return replace(self, unit=self.unit[rows])

    def total(self, values: ArrayLike) -> Floats:
        """The sum of `values` over the rows, in each resample."""
        return np.asarray(self.totals(np.zeros_like(self.unit), 1, values)[0])

    def totals(self, code: Ints, codes: int, values: ArrayLike = 1) -> Floats:
        """``[code, resample]``: the sum of `values` over the rows with each `code` below `codes`."""
        units = len(self.times)
        cell_of_row = code * units + self.unit  # in a flattened [code, unit] table
        weights = np.broadcast_to(values, len(code))
        sums = np.bincount(cell_of_row, weights, codes * units).astype(np.float64, copy=False)
        return _totals(sums.reshape(codes, units), self.times)

    def mean(self, values: Flags | Ints | Floats, weights: Flags | Floats | int = 1) -> Floats:
        """The weighted mean in each resample. Flags as `weights` choose the rows to average."""
        return share(self.total(values * weights), self.total(weights))

    def auc(
        self, positive: Flags, score: Floats, strata: Ints | None = None, matched: bool = False
    ) -> Floats:
        """The chance that a positive row outscores a negative one of its stratum. A tie counts half.

        Each pair weighs the same. With `matched`, a stratum weighs as the fewer of its positives and
        negatives, as it would if the larger side were sampled down to the smaller.
        """
        stratum = np.zeros(len(score), np.int64) if strata is None else np.asarray(strata, np.int64)
        order = np.lexsort((score, stratum))
        ordered = np.asarray(score, np.float64)[order]
        return _auc(stratum[order], ordered, positive[order], self.unit[order], self.times, matched)

    def top_totals(self, score: Floats, values: Floats, places: Floats) -> Floats:
        """``[column, resample]``: the sums of ``values[row, column]`` over the rows with the highest scores.

        `places` says how many rows those are in each resample. Tied rows share the last places equally.
        """
        order = np.argsort(-score, kind="stable")
        ordered = np.asarray(score, np.float64)[order]
        return _top_totals(ordered, values[order], self.unit[order], self.times, places.astype(np.float64))


@lru_cache(maxsize=8)
def _times_drawn(units: int, count: int, seed: int) -> Bytes:
    times = np.ones((units, count + 1), np.uint8)
    times[:, 1:] = np.random.default_rng(seed).multinomial(units, np.full(units, 1 / units), count).T
    return times


@kernel
def _add(sums: Floats, times: Bytes, value: float) -> None:
    for resample in range(len(sums)):
        sums[resample] += value * times[resample]


@kernel
def _totals(sums: Floats, times: Bytes) -> Floats:
    totals = np.zeros((len(sums), times.shape[1]))
    for code in range(len(sums)):
        for unit in range(len(times)):
            if sums[code, unit] != 0:
                _add(totals[code], times[unit], sums[code, unit])
    return totals


@kernel
def _auc(stratum: Ints, score: Floats, positive: Flags, unit: Ints, times: Bytes, matched: bool) -> Floats:
    """The rows are in order of stratum, then of score. Each run of tied scores is counted when it ends."""
    count = times.shape[1]
    wins, pairs = np.zeros(count), np.zeros(count)
    wins_here, positives, negatives = np.zeros(count), np.zeros(count), np.zeros(count)  # in this stratum
    tied_positives, tied_negatives = np.zeros(count), np.zeros(count)
    for row in range(len(score)):
        _add(tied_positives if positive[row] else tied_negatives, times[unit[row]], 1.0)
        ends_stratum = row + 1 == len(score) or stratum[row + 1] != stratum[row]
        if ends_stratum or score[row + 1] != score[row]:
            for resample in range(count):
                wins_here[resample] += tied_positives[resample] * (
                    negatives[resample] + tied_negatives[resample] / 2
                )
                positives[resample] += tied_positives[resample]
                negatives[resample] += tied_negatives[resample]
                tied_positives[resample] = tied_negatives[resample] = 0
        if ends_stratum:
            for resample in range(count):
                weight = 1 / max(positives[resample], negatives[resample], 1.0) if matched else 1.0
                wins[resample] += weight * wins_here[resample]
                pairs[resample] += weight * positives[resample] * negatives[resample]
                wins_here[resample] = positives[resample] = negatives[resample] = 0
    return wins / np.where(pairs > 0, pairs, np.nan)


@kernel
def _top_totals(score: Floats, values: Floats, unit: Ints, times: Bytes, room: Floats) -> Floats:
    """The rows are in order of falling score. `room` is the places left in each resample, and is used up."""
    columns, count = values.shape[1], times.shape[1]
    totals, tied_totals, tied = np.zeros((columns, count)), np.zeros((columns, count)), np.zeros(count)
    for row in range(len(score)):
        _add(tied, times[unit[row]], 1.0)
        for column in range(columns):
            _add(tied_totals[column], times[unit[row]], values[row, column])
        if row + 1 == len(score) or score[row + 1] != score[row]:
            any_room = False
            for resample in range(count):
                taken = min(tied[resample], room[resample])
                for column in range(columns):
                    totals[column, resample] += (
                        tied_totals[column, resample] * taken / max(tied[resample], 1.0)
                    )
                    tied_totals[column, resample] = 0
                room[resample] -= taken
                tied[resample] = 0
                any_room |= room[resample] > 0
            if not any_room:
                break
    return totals
