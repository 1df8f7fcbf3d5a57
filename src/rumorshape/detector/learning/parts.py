"""Fit one part: its models on all rows, and everything that judges them on rows that they did not see."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rumorshape.detector.file.manifest import Figures
from rumorshape.detector.learning.memory import UnseenEvidence
from rumorshape.detector.learning.validation import (
    Predictions,
    calibrated,
    figures,
    grounds_for_verdicts,
    later_auc,
)
from rumorshape.detector.models.calibration import Calibration, Freedom, Regression
from rumorshape.detector.models.examples import Examples
from rumorshape.detector.models.part import PERCENTILES, Head, Part, centred, faded, story_means
from rumorshape.detector.models.scope import Scope, Traits
from rumorshape.detector.models.shape import FEW_CASCADES, Method, ShapeModel
from rumorshape.detector.models.similarity import MIDDLE, Landmarks, quantiles
from rumorshape.detector.models.verdicts import chance_of_luck
from rumorshape.kernels import Flags, Floats, Ints

_FEWEST_STORIES = 20
_FEWEST_WITH_HISTORY = 20
# History is personal data, so it is kept only if its gain over shape alone is unlikely to be luck.
_HISTORY_SIGNIFICANCE = 0.15
_HALF_LIVES_DAYS = (7.0, 30.0, 90.0, 365.0, 730.0)


@dataclass(frozen=True)
class Fitted:
    part: Part
    shape: Figures
    history: Figures | None = None
    prior: tuple[float, ...] | None = None


def fit_part(
    features: Floats,
    traits: Traits,
    evidence: UnseenEvidence | None,
    examples: Examples,
    *,
    same_period: bool = False,
    method: Method,
    suspect: int,
    seed: int,
) -> Fitted:
    def fit(rows: Flags) -> ShapeModel:
        return ShapeModel.fit(features[rows], examples[rows], method, len(examples), seed)

    every = np.ones(len(examples), np.bool_)
    model, distance = fit(every), np.empty(len(examples))
    scores = Predictions(*np.zeros((2, len(examples), model.experts, examples.labels)))
    for held in examples.folds():
        rest = fit(~held)
        scores.by_fold[held], distance[held] = (
            rest.scores(features[held]),
            rest.landmarks.distance(features[held]),
        )
    for _, earlier, tested in examples.later_splits():
        scores.later[tested] = fit(earlier).scores(features[tested])

    freedom: Freedom = "scale" if method == "paper" else "shift"
    answers = calibrated(scores, examples, freedom)
    calibration = Calibration(
        Regression.fit(scores.by_fold, examples, freedom),
        grounds_for_verdicts(answers, examples, suspect, every, every),
    )
    part = Part(
        model=model,
        scope=Scope.fit(traits, distance),
        shape_head=Head(calibration, _calibrate_stories(answers, examples, suspect)),
        history_head=None,
        least_known=0.0,
        percentiles=percentiles(features, examples.truth, examples.labels),
        leaning=leaning(model.landmarks, features, np.exp(answers.by_fold[:, suspect])),
    )
    fitted = Fitted(
        part,
        figures(answers, examples, traits.posts, suspect, every, every),
        prior=tuple(examples.prior.tolist()),
    )
    if evidence is None:
        return fitted
    return _with_history(fitted, scores, answers, evidence, examples, traits.posts, suspect, same_period)


def percentiles(features: Floats, truth: Ints, labels: int) -> NDArray[np.float32]:
    """``[label, feature, percentile]``; NaN for a label that has no row."""
    levels, undefined = np.array(PERCENTILES) / 100, np.full((1, features.shape[1]), np.nan)
    return np.stack(
        [quantiles(np.vstack([features[truth == code], undefined]), levels) for code in range(labels)]
    )


def leaning(landmarks: Landmarks, features: Floats, suspicion: Floats) -> NDArray[np.float32]:
    ranks = landmarks.ranks(features) / MIDDLE - 1
    return np.asarray((suspicion - suspicion.mean()) @ ranks / len(ranks), np.float32)


def _with_history(
    fitted: Fitted,
    scores: Predictions,
    on_shape: Predictions,
    evidence: UnseenEvidence,
    examples: Examples,
    posts: Ints,
    suspect: int,
    same_period: bool,
) -> Fitted:
    """With a calendar, history must help on later cascades, and those also say how fast it fades."""
    known, known_later = evidence.by_fold.known > 0, evidence.later.known > 0
    forward = examples.periods is not None and not same_period
    tested = known_later if forward else known
    if min(known.sum(), tested.sum()) < _FEWEST_WITH_HISTORY or len(np.unique(examples.fold[known])) < 2:
        return fitted
    # Having a known account may itself go with a label, so these rows have a prior of their own.
    shares = np.bincount(examples.truth[known], examples.weights()[known], examples.labels) + 0.5
    informed = replace(examples, prior=shares / shares.sum())
    freedom: Freedom = "shift" if known.sum() < FEW_CASCADES else "mix"
    both = Predictions(
        np.concatenate([scores.by_fold, evidence.by_fold.scores], axis=1),
        np.concatenate([scores.later, evidence.later.scores], axis=1),
    )
    fresh, some = calibrated(both, informed, freedom, known), informed[tested]

    def aged(half_life_days: float) -> Floats:
        return faded(fresh.later, on_shape.later, evidence.later.age_days, half_life_days)

    if forward:
        half_life = max(_HALF_LIVES_DAYS, key=lambda days: aged(days)[tested, some.truth] @ some.damped())
        ours, rival, weights = aged(half_life), on_shape.later, some.damped()
    else:
        half_life = np.inf if examples.periods is None else min(_HALF_LIVES_DAYS)
        ours, rival, weights = fresh.by_fold, on_shape.by_fold, some.weights()
    if chance_of_luck(ours[tested], rival[tested], some, weights) > _HISTORY_SIGNIFICANCE:
        return fitted
    if forward:  # Knowing which labels are in season lowers the loss, and does nothing for the queue.
        with_history, without = (later_auc(it, examples, suspect, tested) for it in (ours, rival))
        if with_history is None or without is None or with_history < without:
            return fitted

    answers = Predictions(
        np.where(known[:, None], fresh.by_fold, on_shape.by_fold),
        np.where(known_later[:, None], aged(half_life), on_shape.later),
    )
    calibration = Calibration(
        Regression.fit(both.by_fold[known], informed[known], freedom),
        grounds_for_verdicts(answers, informed, suspect, known, known_later),
    )
    part = replace(
        fitted.part,
        history_head=Head(calibration, _calibrate_stories(answers, examples, suspect)),
        least_known=float(np.quantile(evidence.by_fold.known_share[known], 0.01)),
        half_life_days=half_life,
    )
    return replace(fitted, part=part, history=figures(answers, informed, posts, suspect, known, known_later))


def _calibrate_stories(answers: Predictions, examples: Examples, suspect: int) -> Calibration | None:
    """Each story counts once, as it does in the output, or once for each label if it has several."""
    story, sizes = np.unique(examples.story, return_inverse=True, return_counts=True)[1:]
    if len(sizes) < _FEWEST_STORIES or sizes.max() == 1:
        return None
    tested = examples.tested_later()
    tested_first = np.argsort(~tested, kind="stable")
    rows = tested_first[
        np.unique((story * examples.labels + examples.truth)[tested_first], return_index=True)[1]
    ]
    # A story's later mean is over those of its cascades that were tested later.
    apart = np.unique(2 * story + tested, return_inverse=True)[1]
    means = Predictions(
        centred(story_means(answers.by_fold, story)[story[rows]]),
        centred(story_means(answers.later, apart)[apart[rows]]),
    )
    some, every = examples[rows], np.ones(len(rows), np.bool_)
    grounds = grounds_for_verdicts(calibrated(means, some, "shift"), some, suspect, every, every)
    return Calibration(Regression.fit(means.by_fold, some, "shift"), grounds)
