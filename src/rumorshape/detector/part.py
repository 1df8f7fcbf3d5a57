"""One part of a detector: everything that it learned for one horizon and one kind of edges."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rumorshape.arrays import require
from rumorshape.detector import history
from rumorshape.detector.calibration import Calibration, calibrate, log_softmax
from rumorshape.detector.examples import Examples
from rumorshape.detector.history import Evidence
from rumorshape.detector.scope import Scope, Traits
from rumorshape.detector.shape import FEW_CASCADES, Method, ShapeModel
from rumorshape.detector.similarity import MIDDLE, quantiles
from rumorshape.detector.verdicts import Record, chance_of_luck
from rumorshape.kernels import Flags, Floats, Ints

#: The percentiles of each feature that a part keeps for each label.
PERCENTILES = (10, 25, 50, 75, 90)

_FEWEST_STORIES = 20
_FEWEST_WITH_HISTORY = 20
# History is personal data, so it is kept only if its gain over shape alone is unlikely to be luck.
_HISTORY_SIGNIFICANCE = 0.15


@dataclass(frozen=True)
class Head:
    """Turns scores into probabilities: for one cascade, and for a story from its cascades' mean."""

    cascade: Calibration
    #: None where training had too few stories to calibrate on. The mean then stands as it is.
    story: Calibration | None

    def check(self, experts: int, labels: int) -> None:
        self.cascade.check(experts, labels)
        if self.story:
            self.story.check(1, labels)

    def pooled(self, mean_logs: Floats) -> Floats:
        return self.story.regression.logs(_centred(mean_logs)) if self.story else log_softmax(mean_logs)

    def record(self, pooled: bool) -> Record:
        return self.story.record if pooled and self.story else self.cascade.record


@dataclass(frozen=True)
class Part:
    model: ShapeModel
    scope: Scope
    shape_head: Head
    #: None without history, or where it did not help on held-out groups.
    history_head: Head | None
    #: History is used for a cascade only if it knows at least this share of the accounts.
    least_known: float
    #: ``[label, feature, percentile]``
    percentiles: NDArray[np.float32]
    #: For each feature, how its rank goes with the suspect label's held-out probability.
    leaning: NDArray[np.float32]

    def check(self, features: int, labels: int) -> None:
        """Raise ValueError unless the arrays fit each other, these features and these labels."""
        self.model.check(features, labels)
        self.shape_head.check(self.model.experts, labels)
        if self.history_head:
            self.history_head.check(self.model.experts + history.EXPERTS, labels)
        require(self.percentiles, np.float32, labels, features, len(PERCENTILES), finite=False)
        require(self.leaning, np.float32, features)

    def head(self, with_history: bool) -> Head:
        return self.history_head if with_history and self.history_head else self.shape_head

    def uses_history(self, evidence: Evidence) -> Flags:
        return (evidence.known > 0) & (evidence.known_share >= self.least_known)

    def logs(self, features: Floats, history_scores: Floats | None) -> Floats:
        """Log-probabilities, ``[row, label]``."""
        scores = self.model.scores(features)
        if history_scores is not None:
            scores = np.concatenate([scores, history_scores], axis=1)
        return self.head(history_scores is not None).cascade.regression.logs(scores)


def fit_part(
    features: Floats,
    traits: Traits,
    evidence: Evidence | None,
    examples: Examples,
    *,
    method: Method,
    suspect: int,
    seed: int,
) -> Part:
    """Fit the models on all rows, and everything that judges them on rows held out.

    `evidence` for each row comes from a history that was fitted without the row's fold.
    """
    few = len(examples) < FEW_CASCADES
    model = ShapeModel.fit(features, examples, method, few, seed)
    scores, distance = np.empty((len(examples), model.experts, examples.labels)), np.empty(len(examples))
    for held in examples.folds():
        rest = ShapeModel.fit(features[~held], examples[~held], method, few, seed)
        scores[held], distance[held] = rest.scores(features[held]), rest.landmarks.distance(features[held])
    calibration, logs = calibrate(scores, examples, "scale" if method == "paper" else "shift")

    suspicion = np.exp(logs[:, suspect])
    levels = np.array(PERCENTILES) / 100
    ranks = model.landmarks.ranks(features) / MIDDLE - 1
    part = Part(
        model=model,
        scope=Scope.fit(traits, distance),
        shape_head=Head(calibration, _calibrate_stories(logs, examples)),
        history_head=None,
        least_known=0.0,
        percentiles=np.stack(
            [quantiles(features[examples.truth == n], levels) for n in range(examples.labels)]
        ),
        leaning=((suspicion - suspicion.mean()) @ ranks / len(ranks)).astype(np.float32),
    )
    return part if evidence is None else _with_history(part, scores, logs, evidence, examples)


def _with_history(
    part: Part, scores: Floats, shape_logs: Floats, evidence: Evidence, examples: Examples
) -> Part:
    known = evidence.known > 0
    if known.sum() < _FEWEST_WITH_HISTORY or len(np.unique(examples.fold[known])) < 2:
        return part
    # Having a known account may itself go with a label, so these rows have a prior of their own.
    shares = np.bincount(examples.truth[known], examples.weights()[known], examples.labels) + 0.5
    informed = replace(examples[known], prior=shares / shares.sum())
    both = np.concatenate([scores, evidence.scores], axis=1)
    calibration, known_logs = calibrate(
        both[known], informed, "shift" if len(informed) < FEW_CASCADES else "mix"
    )
    if chance_of_luck(known_logs, shape_logs[known], informed) > _HISTORY_SIGNIFICANCE:
        return part
    logs = shape_logs.copy()
    logs[known] = known_logs
    head = Head(calibration, _calibrate_stories(logs, examples))
    return replace(part, history_head=head, least_known=float(np.quantile(evidence.known_share[known], 0.01)))


def _calibrate_stories(logs: Floats, examples: Examples) -> Calibration | None:
    """Each story counts once, as it does in the output, or once for each label if it has several."""
    story, sizes = np.unique(examples.story, return_inverse=True, return_counts=True)[1:]
    if len(sizes) < _FEWEST_STORIES or sizes.max() == 1:
        return None
    rows = np.unique(story * examples.labels + examples.truth, return_index=True)[1]
    return calibrate(_centred(story_means(logs, story)[story[rows]]), examples[rows], "shift")[0]


def story_means(logs: Floats, story: Ints) -> Floats:
    """Each story's mean log-probabilities. A sum would let the number of its cascades count as evidence."""
    sums = np.stack([np.bincount(story, column) for column in logs.T], axis=1)
    return np.asarray(sums / np.bincount(story)[:, None])


def _centred(logs: Floats) -> Floats:
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))[:, None, :]
