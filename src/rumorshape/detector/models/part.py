"""One part of a detector: everything that it learned for one horizon and one kind of edges."""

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
_HALF_LIVES_CONSULTED = 5


@dataclass(frozen=True)
class Head:
    """Turns the experts' scores into a cascade's probabilities, and its cascades' mean into a story's."""

    cascade: Calibration
    #: None where training had too few stories to calibrate on. A story then gets its cascades' mean as it is.
    story: Calibration | None

    def check(self, experts: int, modelled_labels: int, labels: int) -> None:
        self.cascade.regression.check(experts, modelled_labels)
        if self.story:
            self.story.regression.check(1, labels)
        for calibration in self.cascade, self.story:
            if calibration and calibration.held_out:
                calibration.held_out.check(labels)

    def story_log_probabilities(self, means: Floats) -> Floats:
        """The log-probabilities of stories, from their `story_means`."""
        if self.story is None:
            return log_softmax(means)
        return self.story.regression.log_probabilities(as_expert_scores(means))

    def held_out(self, pooled: bool) -> HeldOut | None:
        """The predictions that set the threshold for a cascade, or for a story that is `pooled`."""
        return (self.story if pooled and self.story else self.cascade).held_out


@dataclass(frozen=True)
class OtherLabels:
    """Divides the probability of "not the suspect label" among the other labels.

    The bundled detector has one, since few of its corpora tell those labels apart.
    """

    model: ShapeModel
    regression: Regression


@dataclass(frozen=True)
class Part:
    model: ShapeModel
    scope: Scope
    #: Reads the scores of `model` alone.
    shape_head: Head
    #: Reads the history's scores too. None without history, or where it did not help on held-out cascades.
    history_head: Head | None
    #: History is used for a cascade only if it knows at least this share of the accounts.
    least_known: float
    #: ``[label, feature, percentile]``
    percentiles: NDArray[np.float32]
    #: For each feature, the covariance of its rank with the suspect label's held-out probability.
    leaning: NDArray[np.float32]
    #: History counts half for a cascade that is this far from the period of training.
    half_life_days: float = np.inf
    #: If this is set, the suspect label is the first, and `model` tells only that from all the others.
    other_labels: OtherLabels | None = None

    def check(self, features: int, labels: int) -> None:
        """Raise ValueError unless the arrays fit each other, these features and these labels."""
        modelled_labels = 2 if self.other_labels else labels
        self.model.check(features, modelled_labels)
        self.shape_head.check(self.model.experts, modelled_labels, labels)
        if self.history_head:
            self.history_head.check(self.model.experts + history.EXPERTS, modelled_labels, labels)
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
        fresh = evidence.age_days < _HALF_LIVES_CONSULTED * self.half_life_days
        return fresh & (evidence.known > 0) & (evidence.known_share >= self.least_known)

    def log_probabilities(self, features: Floats, evidence: Evidence | None) -> Floats:
        """``[row, label]``"""
        modelled = self.modelled_log_probabilities(features, evidence)
        if self.other_labels is None:
            return modelled
        shares = self.other_labels.regression.log_probabilities(self.other_labels.model.scores(features))
        return np.hstack([modelled[:, :1], modelled[:, 1:] + shares])

    def modelled_log_probabilities(self, features: Floats, evidence: Evidence | None) -> Floats:
        """The log-probabilities of the labels that `model` knows, of which the suspect label is one."""
        scores = self.model.scores(features)
        on_shape = self.shape_head.cascade.regression.log_probabilities(scores)
        if evidence is None:
            return on_shape
        both = np.concatenate([scores, evidence.scores], axis=1)
        with_history = self.head(with_history=True).cascade.regression.log_probabilities(both)
        return faded(with_history, on_shape, evidence.age_days, self.half_life_days)


def faded(with_history: Floats, on_shape: Floats, age_days: Floats, half_life_days: float) -> Floats:
    """Log-probabilities that move from those with history to those without as the history ages."""
    weight = 0.5 ** (age_days / half_life_days)[:, None]
    return log_softmax(weight * with_history + (1 - weight) * on_shape)


def story_means(log_probabilities: Floats, story: Ints) -> Floats:
    """Each story's mean over its cascades. A sum would let the number of its cascades count as evidence."""
    sums = np.stack([np.bincount(story, column) for column in log_probabilities.T], axis=1)
    return np.asarray(sums / np.bincount(story)[:, None])


def as_expert_scores(log_probabilities: Floats) -> Floats:
    """``[row, 1, label]``, centred on zero, for a `Regression` to read."""
    return np.asarray(log_probabilities - log_probabilities.mean(axis=1, keepdims=True))[:, None, :]
