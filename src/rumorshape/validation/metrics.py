"""Measures of a classifier, and intervals for them that respect groups.

Labels are integer codes from 0. A measure that is undefined on the given rows is NaN.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from rumorshape.kernels import Flags, Floats, Ints


def share(part: ArrayLike, whole: ArrayLike) -> Floats:
    """`part` / `whole`, and NaN where `whole` is zero."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.divide(part, whole), np.float64)


def confusion(truth: Ints, predicted: Ints, labels: int) -> Ints:
    """Counts, with a row for each actual label and a column for each predicted one."""
    return np.bincount(truth * labels + predicted, minlength=labels**2).reshape(labels, labels)


def accuracy(matrix: Ints) -> float:
    return float(share(np.trace(matrix), matrix.sum()))


def precision(matrix: Ints) -> Floats:
    return share(np.diag(matrix), matrix.sum(axis=0))


def recall(matrix: Ints) -> Floats:
    return share(np.diag(matrix), matrix.sum(axis=1))


def f1(matrix: Ints) -> Floats:
    return share(2 * np.diag(matrix), matrix.sum(axis=0) + matrix.sum(axis=1))


def macro_f1(matrix: Ints) -> float:
    """The mean F1 of the labels that occur among the actual ones."""
    present = matrix.sum(axis=1) > 0
    return float(share(f1(matrix)[present].sum(), present.sum()))


def auc(positive: Flags, score: Floats, strata: Ints | None = None) -> float:
    """The chance that a positive row outscores a negative one, with a tie counting half.

    With `strata` (codes from 0), only pairs from the same stratum are compared.
    """
    return auc_of_rows(positive, score, strata)(np.arange(len(score)))


def auc_of_rows(positive: Flags, score: Floats, strata: Ints | None = None) -> Callable[[Ints], float]:
    """`auc` as a function of the rows to count. It sorts once, however many resamples follow."""
    stratum = np.zeros(len(score), np.int64) if strata is None else strata
    # A cell holds the tied rows of one stratum. Cells are in order of stratum, then of score.
    level = np.unique(score, return_inverse=True)[1]
    _, example, cell = np.unique(stratum * len(score) + level, return_index=True, return_inverse=True)
    first, last = (np.searchsorted(stratum[example], stratum[example], side) for side in ("left", "right"))
    slot = 2 * cell + positive

    def measure(rows: Ints) -> float:
        negatives, positives = np.bincount(slot[rows], minlength=2 * len(example)).reshape(-1, 2).T
        below = np.concatenate([[0], negatives.cumsum()])
        beaten = below[:-1] - below[first] + negatives / 2
        return float(share(positives @ beaten, positives @ (below[last] - below[first])))

    return measure


def equal_mass_bins(values: Floats, bins: int = 10) -> Ints:
    """A bin from 0 for each value, as equally filled as ties allow: equal values share a bin."""
    return np.searchsorted(np.sort(values), values) * bins // max(len(values), 1)


def calibration_error(truth: Ints, probabilities: Floats, bins: int = 10) -> float:
    """The mean gap between the top label's probability and how often it is right, over equal-mass bins."""
    confidence = probabilities.max(axis=1)
    right = probabilities.argmax(axis=1) == truth
    gaps = np.bincount(equal_mass_bins(confidence, bins), weights=right - confidence)
    return float(share(np.abs(gaps).sum(), len(truth)))


def group_bootstrap(
    statistic: Callable[[Ints], ArrayLike], groups: Ints, *, resamples: int = 1000, seed: int = 0
) -> Floats:
    """``statistic(rows)`` on resamples of whole groups, drawn with replacement: one result per row.

    The same groups and seed give the same resamples. For a paired comparison, let `statistic` return
    the difference.
    """
    names, group = np.unique(groups, return_inverse=True)
    rows, random = np.arange(len(group)), np.random.default_rng(seed)
    draws = []
    for _ in range(resamples):
        times_drawn = np.bincount(random.integers(len(names), size=len(names)), minlength=len(names))
        draws.append(statistic(np.repeat(rows, times_drawn[group])))
    return np.array(draws, np.float64)


def interval(draws: Floats, level: float = 0.95) -> tuple[float, float]:
    """The percentile interval of one measure's draws, over those in which it is defined."""
    defined = draws[np.isfinite(draws)]
    if len(defined) == 0:
        return np.nan, np.nan
    low, high = np.quantile(defined, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)


def widened_level(groups: Ints, level: float = 0.95, inflation: float = 1.0) -> float:
    """The percentile level that gives about `level` coverage with these groups (Hesterberg 2015).

    A percentile interval is too narrow when a few groups hold most of the rows. This widens it as
    Student's t widens a normal interval, for as many equal groups as would carry the same information.
    `inflation` is how many times the true variance exceeds the bootstrap's.
    """
    from scipy.special import ndtr, stdtrit

    count = max(effective_groups(groups), 2.0)
    reach = np.sqrt(inflation * count / (count - 1)) * stdtrit(count - 1, (1 + level) / 2)
    return float(2 * ndtr(reach) - 1)


def effective_groups(groups: Ints) -> float:
    """Kish's effective number of groups: the count itself if they are equal, and less if uneven."""
    sizes = np.unique(groups, return_counts=True)[1]
    return float(sizes.sum() ** 2 / (sizes @ sizes))
