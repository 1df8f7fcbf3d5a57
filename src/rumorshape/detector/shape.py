"""The models that judge a cascade by its features alone."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rumorshape.arrays import require
from rumorshape.detector import paper
from rumorshape.detector.examples import Examples
from rumorshape.detector.similarity import Landmarks
from rumorshape.forest import Forest
from rumorshape.kernels import Floats

Method = Literal["shape", "paper"]

#: With fewer cascades, the shape method grows no trees, and history gets a simpler regression.
FEW_CASCADES = 200

_SMALL_TREES = {
    "num_iterations": 100,
    "learning_rate": 0.05,
    "num_leaves": 6,
    "feature_fraction": 0.3,
    "max_bin": 31,
}
# A label that a fold lacks scores -35, which would swamp the calibration.
_LARGEST_SCORE = 12.0


def families(method: Method, flat: bool) -> tuple[str, ...]:
    """The feature families that a method reads."""
    if method == "paper":
        return "graph", "seiz"
    return ("timing",) if flat else ("timing", "structure")


@dataclass(frozen=True)
class ShapeModel:
    """One or two experts, each with a score for every label: a kernel regression and boosted trees."""

    landmarks: Landmarks
    #: ``[landmark, label]``
    votes: NDArray[np.float32] | None
    forest: Forest | None

    def check(self, features: int, labels: int) -> None:
        require(self.landmarks.points, np.uint8, None, features)
        if self.votes is not None:
            require(self.votes, np.float32, len(self.landmarks.points), labels)
        if self.forest and (self.forest.labels != labels or np.any(self.forest.feature >= features)):
            raise ValueError("the trees are for other features or labels")
        if not self.experts:
            raise ValueError("there is no model")

    @classmethod
    def fit(cls, features: Floats, examples: Examples, method: Method, few: bool, seed: int) -> "ShapeModel":
        landmarks, weights = Landmarks.fit(features, seed), examples.balanced_weights()
        votes = forest = None
        if method == "paper":
            unweighted = np.ones(len(features))
            forest = Forest.fit(features, examples.truth, unweighted, examples.labels, paper.settings(seed))
        else:
            votes = landmarks.fit_votes(features, examples.targets(), weights)
            if not few:
                settings = paper.settings(seed) | _SMALL_TREES
                forest = Forest.fit(features, examples.truth, weights, examples.labels, settings)
        return cls(landmarks, votes, forest)

    @property
    def experts(self) -> int:
        return (self.votes is not None) + (self.forest is not None)

    def scores(self, features: Floats) -> Floats:
        """``[row, expert, label]``"""
        experts = []
        if self.votes is not None:
            experts.append(self.landmarks.scores(features, self.votes))
        if self.forest is not None:
            sums = self.forest.scores(features)
            sums = np.maximum(sums - sums.max(axis=1, keepdims=True), -_LARGEST_SCORE)
            experts.append(sums - sums.mean(axis=1, keepdims=True))
        return np.stack(experts, axis=1)
