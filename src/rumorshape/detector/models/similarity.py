"""Cascades as points: features become ranks, and a cascade is judged by the training cascades near it.

Ranks make every feature count alike whatever its unit and tail, and make distances exact integers.
The *knots* are the quantiles by which a feature is ranked. A *landmark* is a training cascade that is kept.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rumorshape.arrays import require
from rumorshape.kernels import Bytes, Floats, Ints, fast_kernel, kernel

KNOTS = 63
#: Ranks run from 0 to twice this. It is the rank of a median, and of a feature that is undefined.
MIDDLE = KNOTS

# The mean squared difference between two independent ranks.
_UNRELATED = (2 * MIDDLE) ** 2 / 6
# Similarity falls to a quarter at this multiple of the squared distance between unrelated cascades.
_REACH = 1.5
_RIDGE = 1.0
# Added to the diagonal, so that the regression can be solved even if two landmarks are equal.
_JITTER = 1e-6
# A value that overshoots the training range by the width of that range counts as this many unrelated ranks.
_BEYOND = 5.0
# Added to each range, so that a feature that was constant in training may still vary a little.
_NARROWEST = 0.1
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Landmarks:
    """The training cascades' quantiles, and the ranks of some or all of those cascades."""

    #: ``[feature, knot]``; all NaN for a feature that was never defined.
    knots: NDArray[np.float32]
    #: ``[landmark, feature]``: ranks.
    points: Bytes

    def __post_init__(self) -> None:
        require(self.knots, np.float32, None, KNOTS, finite=False)
        require(self.points, np.uint8, None, len(self.knots))
        if self.points.size == 0:
            raise ValueError("there are no landmarks")

    @classmethod
    def fit(cls, features: Floats, seed: int, most: int) -> "Landmarks":
        """The knots come from all the rows, and the landmarks are up to `most` of them, drawn at random."""
        knots = quantiles(features, np.arange(1, KNOTS + 1) / (KNOTS + 1))
        chosen = np.random.default_rng(seed).permutation(len(features))[:most]
        return cls(knots, _ranks(features[chosen], knots))

    @property
    def medians(self) -> Floats:
        return self.knots[:, KNOTS // 2].astype(np.float64)

    def ranks(self, features: Floats) -> Bytes:
        return _ranks(features, self.knots)

    def centred_ranks(self, features: Floats) -> Floats:
        """Ranks on a scale from -1 to 1, on which a median is 0."""
        return self.ranks(features) / MIDDLE - 1

    def distance(self, features: Floats) -> Floats:
        """Each row's distance to the nearest landmark. Cascades with unrelated ranks are 1 apart.

        Ranks stop at the outermost knots, so how far a value lies beyond them is added: as a share of the
        range between them, on a scale that is linear for shares and logarithmic for counts and times.
        """
        low, high = np.arcsinh(self.knots[:, [0, -1]].T.astype(np.float64))
        scaled = np.arcsinh(features)
        overshoot = np.fmax(np.maximum(low - scaled, scaled - high), 0)
        beyond = overshoot / np.fmax(high - low + _NARROWEST, _NARROWEST)
        squares = _squared_distance_to_nearest(self.ranks(features), self.points) / _UNRELATED
        # A landmark is at no distance from itself, however extreme it is.
        squares += (squares > 0) * _BEYOND * (beyond**2).sum(axis=1)
        return np.asarray(np.sqrt(squares / len(self.knots)))

    def fit_votes(self, features: Floats, targets: Floats, weights: Floats) -> NDArray[np.float32]:
        """Each landmark's vote for each label: kernel ridge regression, in Nyström's form.

        Time and memory are linear in the number of cascades. Where each is a landmark, it is exact.
        """
        from scipy.linalg import cho_factor, cho_solve  # too slow to import for scoring

        # The matrices are large, so they are changed in place.
        system = _similarities(self.points, self.points)
        system *= _RIDGE
        system[np.diag_indices_from(system)] += _JITTER
        right_side = np.zeros((len(self.points), targets.shape[1]))
        for first in range(0, len(features), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            root_weights = np.sqrt(weights[rows, None])
            similarities = _similarities(self.ranks(features[rows]), self.points)
            similarities *= root_weights
            system += similarities.T @ similarities
            right_side += similarities.T @ (targets[rows] * root_weights)
        # The system is symmetric, and its transpose has the layout that LAPACK takes without a copy.
        factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
        return np.ascontiguousarray(cho_solve(factor, right_side, check_finite=False), np.float32)

    def scores(self, features: Floats, votes: NDArray[np.float32]) -> Floats:
        """``[row, label]``: the landmarks' `votes`, each weighted by its similarity to the row."""
        return _tally(self.ranks(features), self.points, np.ascontiguousarray(votes.T, np.float64))

    def linear_scores(self, features: Floats, slopes: NDArray[np.float32]) -> Floats:
        """``[row, label]``: the `centred_ranks` times `slopes`."""
        return _weighted_ranks(self.ranks(features), slopes)


def quantiles(features: Floats, levels: Floats) -> NDArray[np.float32]:
    """``[feature, level]``, over the rows in which each feature is defined."""
    ordered = np.sort(features.T)  # NaN goes last
    defined = np.maximum(np.sum(~np.isnan(ordered), axis=1, keepdims=True), 1)
    places = np.rint((defined - 1) * levels).astype(np.int64)
    return np.ascontiguousarray(np.take_along_axis(ordered, places, axis=1), np.float32)


@kernel
def _ranks(features: Floats, knots: NDArray[np.float32]) -> Bytes:
    """The knots below each value plus those not above it, so that tied values rank at their middle."""
    ranks = np.empty(features.shape, np.uint8)
    for row in range(len(features)):
        for feature in range(len(knots)):
            value, rank = np.float32(features[row, feature]), np.int32(MIDDLE)
            for knot in range(KNOTS):
                rank += np.int32(knots[feature, knot] < value) - np.int32(knots[feature, knot] > value)
            ranks[row, feature] = rank
    return ranks


@kernel
def _weighted_ranks(ranks: Bytes, slopes: NDArray[np.float32]) -> Floats:
    scores = np.zeros((len(ranks), slopes.shape[1]))
    for row in range(len(ranks)):
        for label in range(slopes.shape[1]):
            total = 0.0
            for feature in range(len(slopes)):
                total += (float(ranks[row, feature]) - MIDDLE) * slopes[feature, label]
            scores[row, label] = total / MIDDLE
    return scores


@kernel
def _squared_distances(point: Bytes, by_feature: Bytes, squares: NDArray[np.float32]) -> None:
    """Fill `squares` with the squared distance from `point` to each landmark.

    They are whole numbers, exact in single precision. Landmarks are the inner loop, which LLVM vectorises.
    """
    for landmark in range(len(squares)):
        squares[landmark] = 0
    for feature in range(len(point)):
        rank = np.float32(point[feature])
        for landmark in range(len(squares)):
            difference = np.float32(by_feature[feature, landmark]) - rank
            squares[landmark] += difference * difference


@kernel
def _transposed(points: Bytes) -> Bytes:
    by_feature = np.empty((points.shape[1], len(points)), np.uint8)
    for landmark in range(len(points)):
        for feature in range(points.shape[1]):
            by_feature[feature, landmark] = points[landmark, feature]
    return by_feature


@kernel
def _similarity(square: np.float32, features: int) -> float:
    """The rational quadratic kernel: as accurate here as the Gaussian, with no exponential to take."""
    reach = _REACH * _UNRELATED * features
    closeness = reach / (reach + float(square))
    return closeness * closeness


@kernel
def _similarities(ranks: Bytes, points: Bytes) -> Floats:
    by_feature, squares = _transposed(points), np.empty(len(points), np.float32)
    near = np.empty((len(ranks), len(points)))
    for row in range(len(ranks)):
        _squared_distances(ranks[row], by_feature, squares)
        for landmark in range(len(points)):
            near[row, landmark] = _similarity(squares[landmark], len(by_feature))
    return near


@fast_kernel
def _tally(ranks: Bytes, points: Bytes, votes: Floats) -> Floats:
    """Similarities times ``votes[label, landmark]``. Unlike BLAS, it sums a row in one order in any batch."""
    by_feature, squares = _transposed(points), np.empty(len(points), np.float32)
    near, scores = np.empty(len(points)), np.empty((len(ranks), len(votes)))
    for row in range(len(ranks)):
        _squared_distances(ranks[row], by_feature, squares)
        for landmark in range(len(points)):
            near[landmark] = _similarity(squares[landmark], len(by_feature))
        for label in range(len(votes)):
            total = 0.0
            for landmark in range(len(points)):
                total += near[landmark] * votes[label, landmark]
            scores[row, label] = total
    return scores


@kernel
def _squared_distance_to_nearest(ranks: Bytes, points: Bytes) -> Ints:
    by_feature, squares = _transposed(points), np.empty(len(points), np.float32)
    nearest = np.empty(len(ranks), np.int64)
    for row in range(len(ranks)):
        _squared_distances(ranks[row], by_feature, squares)
        least = int(squares[0])
        for landmark in range(len(points)):
            least = min(least, int(squares[landmark]))
        nearest[row] = least
    return nearest
