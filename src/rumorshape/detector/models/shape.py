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
# The kernel regression costs the cascades times the square of the landmarks.
_MANY_CASCADES, _LANDMARKS, _LANDMARKS_IF_MANY = 4000, 1500, 400

SMALL_TREES = {
    "num_iterations": 100,
    "learning_rate": 0.05,
    "num_leaves": 6,
    "feature_fraction": 0.3,
    "max_bin": 31,
}
_LARGER_TREES = {"learning_rate": 0.1, "num_leaves": 15}
# A label that a fold lacks scores -35, which would swamp the calibration.
_LARGEST_SCORE = 12.0


def families(method: Method, flat: bool) -> tuple[str, ...]:
    """The feature families that a method reads."""
    if method == "paper":
        return "graph", "seiz"
    return ("timing",) if flat else ("timing", "structure")


@dataclass(frozen=True)
class ShapeModel:
    """Experts, each with a score for every label: a kernel regression, boosted trees or a linear model."""

    landmarks: Landmarks
    #: ``[landmark, label]``
    votes: NDArray[np.float32] | None
    forest: Forest | None
    #: ``[feature, label]``, on the ranks of the features.
    slopes: NDArray[np.float32] | None = None

    def check(self, features: int, labels: int) -> None:
        require(self.landmarks.points, np.uint8, None, features)
        if self.votes is not None:
            require(self.votes, np.float32, len(self.landmarks.points), labels)
        if self.slopes is not None:
            require(self.slopes, np.float32, features, labels)
        if self.forest and (self.forest.labels != labels or np.any(self.forest.feature >= features)):
            raise ValueError("the trees are for other features or labels")
        if not self.experts:
            raise ValueError("there is no model")

    @classmethod
    def fit(cls, features: Floats, examples: Examples, method: Method, size: int, seed: int) -> "ShapeModel":
        """`size` is the number of the part's examples, of which these may be some. It picks the models."""
        landmarks = Landmarks.fit(
            features, seed, _LANDMARKS if size <= _MANY_CASCADES else _LANDMARKS_IF_MANY
        )
        weights = examples.balanced_weights()
        votes = forest = None
        if method == "paper":
            unweighted = np.ones(len(features))
            forest = Forest.fit(features, examples.truth, unweighted, examples.labels, paper.settings(seed))
        else:
            votes = landmarks.fit_votes(features, examples.targets(), weights)
            if size >= FEW_CASCADES:
                settings = (
                    paper.settings(seed) | SMALL_TREES | (_LARGER_TREES if size > _MANY_CASCADES else {})
                )
                forest = Forest.fit(features, examples.truth, weights, examples.labels, settings)
        return cls(landmarks, votes, forest)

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
            sums = np.maximum(sums - sums.max(axis=1, keepdims=True), -_LARGEST_SCORE)
            experts.append(sums - sums.mean(axis=1, keepdims=True))
        if self.slopes is not None:
            experts.append(self.landmarks.linear_scores(features, self.slopes))
        return np.stack(experts, axis=1)
