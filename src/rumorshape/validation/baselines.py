"""Plain rules that predict a cascade's label or growth from one fact. A model has to beat these.

`by_size` and `by_date` take that fact for the training rows, their label codes (`truth`), the fact for the
test rows, and the number of `labels`. They return ``[test row, label]`` probabilities.
"""

import numpy as np

from rumorshape.kernels import Floats, Ints

#: Two distances in time that differ by less than this are equal but for rounding.
_ROUNDING_DAYS = 1e-10


def by_size(sizes: Ints, truth: Ints, test_sizes: Ints, labels: int) -> Floats:
    """The mix of labels among the training cascades of about the same size.

    With n training cascades, that is the √n next smaller, the √n next larger, and any that tie with one.
    """
    order = np.argsort(sizes)
    sizes, reach = sizes[order], round(np.sqrt(len(sizes)))
    # Row i counts the labels of the i smallest cascades.
    running_counts = np.vstack([np.zeros(labels), np.eye(labels)[truth[order]].cumsum(axis=0)])
    middle = (np.searchsorted(sizes, test_sizes, "left") + np.searchsorted(sizes, test_sizes, "right")) // 2
    smallest_size = sizes.take(middle - reach, mode="clip")
    largest_size = sizes.take(middle + reach - 1, mode="clip")
    start, end = np.searchsorted(sizes, smallest_size, "left"), np.searchsorted(sizes, largest_size, "right")
    return _as_shares(running_counts[end] - running_counts[start])


def by_date(times: Floats, truth: Ints, test_times: Floats, labels: int) -> Floats:
    """The label of the training cascade nearest in time, or the mix of several that are equally near.

    Times are in days. A test row whose time is NaN gets the mix of all the training labels.
    """
    counts = np.tile(np.bincount(truth, minlength=labels).astype(np.float64), (len(test_times), 1))
    dated, test_dated = np.isfinite(times), np.isfinite(test_times)
    if dated.any():
        distinct_times, time_of_row = np.unique(times[dated], return_inverse=True)
        counts_at_time = np.zeros((len(distinct_times), labels))
        np.add.at(counts_at_time, (time_of_row, truth[dated]), 1)
        later = np.searchsorted(distinct_times, test_times[test_dated])
        # These three are [earlier or later, test row].
        neighbours = np.clip([later - 1, later], 0, len(distinct_times) - 1)
        distance = np.abs(distinct_times[neighbours] - test_times[test_dated])
        is_nearest = distance <= distance.min(axis=0) + _ROUNDING_DAYS
        counts[test_dated] = (counts_at_time[neighbours] * is_nearest[..., None]).sum(axis=0)
    return _as_shares(counts)


def by_constant_factor(age_class: Ints, posts: Ints, later_posts: Ints) -> Floats:
    """Posts to come as a factor times the size so far (Szabo and Huberman 2010), with one for each age class.

    The factors are fitted to these very rows, by least squares on the logarithms, which favours the rule.
    """
    growth = np.log((1 + later_posts) / posts)
    factor = np.exp(np.bincount(age_class, growth) / np.maximum(np.bincount(age_class), 1))
    return np.asarray(np.maximum(factor[age_class] * posts - 1, 0))


def _as_shares(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))
