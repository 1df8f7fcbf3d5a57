"""One part of a detector: everything that it learned for one horizon and one kind of input."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rumorshape.arrays import require
from rumorshape.detector.models import history
from rumorshape.detector.models.calibration import Calibration, Regression, log_softmax
from rumorshape.detector.models.history import Evidence
from rumorshape.detector.models.scope import Scope
from rumorshape.detector.models.shape import ShapeModel
from rumorshape.detector.models.verdicts import HeldOut
from rumorshape.kernels import Flags, Floats, Ints

#: The percentiles of each feature that a part keeps for each label.
PERCENTILES = (10, 25, 50, 75, 90)
# After this many half-lives history counts for so little that it is not consulted.
_HALF_LIVES = 5


@dataclass(frozen=True)
class Head:
    """Turns scores into probabilities: for one cascade, and for a story from its cascades' mean."""

    cascade: Calibration
    #: None where training had too few stories to calibrate on. The mean then stands as it is.
    story: Calibration | None

    def pooled(self, means: Floats) -> Floats:
        return self.story.regression.log_probabilities(centred(means)) if self.story else log_softmax(means)

    def held_out(self, pooled: bool) -> HeldOut | None:
        return (self.story if pooled and self.story else self.cascade).held_out


@dataclass(frozen=True)
class OtherLabels:
    """Divides what the first label leaves among the rest, where few corpora tell those apart."""

    model: ShapeModel
    regression: Regression


@dataclass(frozen=True)
class Part:
    model: ShapeModel
    scope: Scope
    shape_head: Head
    #: None without history, or where it did not help on held-out cascades.
    history_head: Head | None
    #: History is used for a cascade only if it knows at least this share of the accounts.
    least_known: float
    #: ``[label, feature, percentile]``
    percentiles: NDArray[np.float32]
    #: For each feature, how its rank goes with the suspect label's held-out probability.
    leaning: NDArray[np.float32]
    #: History counts half for a cascade that is this far from the period of training.
    half_life_days: float = np.inf
    #: With these, `model` knows two labels: the first, which is the suspect, and all others as one.
    other_labels: OtherLabels | None = None

    def check(self, features: int, labels: int) -> None:
        """Raise ValueError unless the arrays fit each other, these features and these labels."""
        modelled = 2 if self.other_labels else labels
        self.model.check(features, modelled)
        for head, more_experts in (self.shape_head, 0), (self.history_head, history.EXPERTS):
            if head:
                head.cascade.regression.check(self.model.experts + more_experts, modelled)
            if head and head.story:
                head.story.regression.check(1, labels)
            for pooled in False, True:
                if head and (held_out := head.held_out(pooled)):
                    held_out.check(labels)
        if self.other_labels:
            self.other_labels.model.check(features, labels - 1)
            self.other_labels.regression.check(self.other_labels.model.experts, labels - 1)
        require(self.percentiles, np.float32, labels, features, len(PERCENTILES), finite=False)
        require(self.leaning, np.float32, features)
        if not self.half_life_days > 0:
            raise ValueError("the history's half-life is not positive")

    def head(self, with_history: bool) -> Head:
        return self.history_head if with_history and self.history_head else self.shape_head

    def uses_history(self, evidence: Evidence) -> Flags:
        fresh = evidence.age_days < _HALF_LIVES * self.half_life_days
        return fresh & (evidence.known > 0) & (evidence.known_share >= self.least_known)

    def log_probabilities(self, features: Floats, evidence: Evidence | None) -> Floats:
        """``[row, label]``"""
        modelled = self.modelled(features, evidence)
        if self.other_labels is None:
            return modelled
        shares = self.other_labels.regression.log_probabilities(self.other_labels.model.scores(features))
        return np.hstack([modelled[:, :1], modelled[:, 1:] + shares])

    def modelled(self, features: Floats, evidence: Evidence | None) -> Floats:
        """The log-probabilities of the labels that `model` knows, which settle the suspect label's."""
        scores = self.model.scores(features)
        on_shape = self.shape_head.cascade.regression.log_probabilities(scores)
        if evidence is None:
            return on_shape
        both = np.concatenate([scores, evidence.scores], axis=1)
        informed = self.head(with_history=True).cascade.regression.log_probabilities(both)
        return faded(informed, on_shape, evidence.age_days, self.half_life_days)


def faded(informed: Floats, on_shape: Floats, age_days: Floats, half_life_days: float) -> Floats:
    """Log-probabilities that move from those with history to those without as the history ages."""
    weight = 0.5 ** (age_days / half_life_days)[:, None]
    return log_softmax(weight * informed + (1 - weight) * on_shape)


def story_means(log_probabilities: Floats, story: Ints) -> Floats:
    """Each story's mean. A sum would let the number of its cascades count as evidence."""
    sums = np.stack([np.bincount(story, column) for column in log_probabilities.T], axis=1)
    return np.asarray(sums / np.bincount(story)[:, None])


def centred(log_probabilities: Floats) -> Floats:
    """As the scores of one expert."""
    return np.asarray(log_probabilities - log_probabilities.mean(axis=1, keepdims=True))[:, None, :]
