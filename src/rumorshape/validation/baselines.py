"""What a single fact about a cascade tells of its label or its growth. A model must be judged against these.

`by_size` and `by_date` take the training rows' fact and label codes, and give label probabilities for the
test rows.
"""

import numpy as np

from rumorshape.kernels import Floats, Ints


def by_size(sizes: Ints, truth: Ints, test_sizes: Ints, labels: int) -> Floats:
    """The mix of labels among the training cascades of about the same size.

    Those are the √n next smaller, the √n next larger, and any of a size that one of those has.
    """
    order = np.argsort(sizes)
    sizes, reach = sizes[order], round(np.sqrt(len(sizes)))
    below = np.vstack([np.zeros(labels), np.eye(labels)[truth[order]].cumsum(axis=0)])
    middle = (np.searchsorted(sizes, test_sizes, "left") + np.searchsorted(sizes, test_sizes, "right")) // 2
    smallest, largest = (sizes.take(middle + step, mode="clip") for step in (-reach, reach - 1))
    counts = below[np.searchsorted(sizes, largest, "right")] - below[np.searchsorted(sizes, smallest, "left")]
    return _mix(counts)


def by_date(times: Floats, truth: Ints, test_times: Floats, labels: int) -> Floats:
    """The label of the training cascade nearest in time, or the mix of several that are equally near.

    A time is NaN where unknown; such a test row gets the mix of all the training labels.
    """
    counts = np.tile(np.bincount(truth, minlength=labels).astype(np.float64), (len(test_times), 1))
    dated, asked = np.isfinite(times), np.isfinite(test_times)
    if dated.any():
        moments, moment = np.unique(times[dated], return_inverse=True)
        posted = np.zeros((len(moments), labels))
        np.add.at(posted, (moment, truth[dated]), 1)
        after = np.searchsorted(moments, test_times[asked])
        sides = np.clip([after - 1, after], 0, len(moments) - 1)
        distance = np.abs(moments[sides] - test_times[asked])
        counts[asked] = (posted[sides] * (distance == distance.min(axis=0))[..., None]).sum(axis=0)
    return _mix(counts)


def by_constant_factor(age_class: Ints, posts: Ints, later_posts: Ints) -> Floats:
    """Posts to come as a factor times the size so far (Szabo and Huberman 2010), with one for each age class.

    The factors are fitted to these very rows, by least squares on the logarithms, which favours the rule.
    """
    growth = np.log((1 + later_posts) / posts)
    factor = np.exp(np.bincount(age_class, growth) / np.maximum(np.bincount(age_class), 1))
    return np.asarray(np.maximum(factor[age_class] * posts - 1, 0))


def _mix(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))
