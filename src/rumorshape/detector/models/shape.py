"""The models that judge a cascade by its features alone."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rumorshape.arrays import require
from rumorshape.detector import paper
from rumorshape.detector.models.examples import Examples
from rumorshape.detector.models.similarity import Landmarks
from rumorshape.forest import Forest
from rumorshape.kernels import Floats

Method = Literal["shape", "paper"]

#: With fewer cascades, the shape method grows no trees, and history gets a simpler regression.
FEW_CASCADES = 200
# With more cascades than this it grows larger trees. It also keeps fewer landmarks, since the kernel
# regression takes time in proportion to the cascades times the square of the landmarks.
_MANY_CASCADES = 4000
_LANDMARKS = 1500
_LANDMARKS_IF_MANY = 400

#: Changes to LightGBM's default settings.
SMALL_TREES = {
    "num_iterations": 100,
    "learning_rate": 0.05,
    "num_leaves": 6,
    "feature_fraction": 0.3,
    "max_bin": 31,
}
_LARGER_TREES = {"learning_rate": 0.1, "num_leaves": 15}
# The trees score a label that their fold lacks about 35 below the rest, which would swamp the calibration.
_LARGEST_SCORE_GAP = 12.0


def families(method: Method, flat: bool) -> tuple[str, ...]:
    """The feature families that a method reads."""
    if method == "paper":
        return "graph", "seiz"
    return ("timing",) if flat else ("timing", "structure")


@dataclass(frozen=True)
class ShapeModel:
    """Experts, each with a score for every label: a kernel regression, boosted trees or a linear model."""

    landmarks: Landmarks
    #: The kernel regression, ``[landmark, label]``.
    votes: NDArray[np.float32] | None
    forest: Forest | None
    #: The linear model, ``[feature, label]``, on the ranks of the features.
    slopes: NDArray[np.float32] | None = None

    def check(self, features: int, labels: int) -> None:
        require(self.landmarks.points, np.uint8, None, features)
        if self.votes is not None:
            require(self.votes, np.float32, len(self.landmarks.points), labels)
        if self.slopes is not None:
            require(self.slopes, np.float32, features, labels)
        if self.forest and (self.forest.label_count != labels or np.any(self.forest.feature >= features)):
            raise ValueError("the trees are for other features or labels")
        if not self.experts:
            raise ValueError("there is no model")

    @classmethod
    def fit(
        cls, features: Floats, examples: Examples, method: Method, part_size: int, seed: int
    ) -> "ShapeModel":
        """`part_size` counts all of the part's examples, so that each fold gets the same kinds of expert."""
        has_many = part_size > _MANY_CASCADES
        landmarks = Landmarks.fit(features, seed, _LANDMARKS_IF_MANY if has_many else _LANDMARKS)
        settings, truth, label_count = paper.settings(seed), examples.truth, examples.label_count
        if method == "paper":
            unweighted = np.ones(len(features))
            return cls(
                landmarks, votes=None, forest=Forest.fit(features, truth, unweighted, label_count, settings)
            )
        weights = examples.balanced_weights()
        votes = landmarks.fit_votes(features, examples.targets(), weights)
        if part_size < FEW_CASCADES:
            return cls(landmarks, votes, forest=None)
        settings |= SMALL_TREES | (_LARGER_TREES if has_many else {})
        return cls(landmarks, votes, Forest.fit(features, truth, weights, label_count, settings))

    @property
    def experts(self) -> int:
        return sum(expert is not None for expert in (self.votes, self.forest, self.slopes))

    def scores(self, features: Floats) -> Floats:
        """``[row, expert, label]``"""
        experts = []
        if self.votes is not None:
            experts.append(self.landmarks.scores(features, self.votes))
        if self.forest is not None:
            sums = self.forest.scores(features)
            sums = np.maximum(sums - sums.max(axis=1, keepdims=True), -_LARGEST_SCORE_GAP)
            experts.append(sums - sums.mean(axis=1, keepdims=True))
        if self.slopes is not None:
            experts.append(self.landmarks.linear_scores(features, self.slopes))
        return np.stack(experts, axis=1)
