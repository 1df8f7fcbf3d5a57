"""Measures of a classifier.

Labels are integer codes from 0. A measure that is undefined on the given rows is NaN.
"""

import numpy as np

from rumorshape.kernels import Flags, Floats, Ints
from rumorshape.validation.resampling import Resamples, share

_CALIBRATION_BINS = 10


def confusion(truth: Ints, predicted: Ints, labels: int) -> Ints:
    """Counts, with a row for each actual label and a column for each predicted one."""
    return np.bincount(truth * labels + predicted, minlength=labels**2).reshape(labels, labels)


def accuracy(matrix: Ints) -> float:
    return float(share(np.trace(matrix), matrix.sum()))


def precision(matrix: Ints | Floats) -> Floats:
    """For each label. Like `recall` and `f1`, it also takes matrices that are stacked along a third axis."""
    return share(_diagonal(matrix), matrix.sum(axis=0))


def recall(matrix: Ints | Floats) -> Floats:
    return share(_diagonal(matrix), matrix.sum(axis=1))


def f1(matrix: Ints | Floats) -> Floats:
    return share(2 * _diagonal(matrix), matrix.sum(axis=0) + matrix.sum(axis=1))


def macro_f1(matrix: Ints | Floats) -> Floats:
    """The mean F1 of the labels that occur among the actual ones."""
    present = matrix.sum(axis=1) > 0
    return share(np.where(present, f1(matrix), 0).sum(axis=0), present.sum(axis=0))


def _diagonal(matrix: Ints | Floats) -> Floats:
    return np.asarray(np.diagonal(matrix).T, np.float64)


def auc(positive: Flags, score: Floats, strata: Ints | None = None) -> float:
    """The chance that a positive row outscores a negative one, with a tie counting half.

    With `strata`, only pairs from the same stratum are compared.
    """
    return float(Resamples.none(len(score)).auc(positive, score, strata)[0])


def equal_mass_bins(values: Floats, bins: int) -> Ints:
    """A bin from 0 for each value, as equally filled as ties allow: equal values share a bin."""
    return np.searchsorted(np.sort(values), values) * bins // max(len(values), 1)


def calibration_error(truth: Ints, probabilities: Floats) -> float:
    """The mean gap between the top label's probability and how often it is right, in ten equal-mass bins."""
    return float(calibration_errors(Resamples.none(len(truth)), truth, probabilities)[0])


def calibration_errors(resamples: Resamples, truth: Ints, probabilities: Floats) -> Floats:
    """`calibration_error` in each resample."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    gaps = resamples.totals(
        equal_mass_bins(confidence, _CALIBRATION_BINS), _CALIBRATION_BINS, right - confidence
    )
    return share(np.abs(gaps).sum(axis=0), resamples.total(1))
