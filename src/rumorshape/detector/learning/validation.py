"""Predictions for cascades that a model did not learn from, and what they show."""

import math
from dataclasses import dataclass

import numpy as np

from rumorshape.detector.file.manifest import Figures, LaterFigures
from rumorshape.detector.models.calibration import Freedom, Regression
from rumorshape.detector.models.examples import Examples
from rumorshape.detector.models.verdicts import HeldOut, beats_prior
from rumorshape.kernels import Flags, Floats, Ints
from rumorshape.validation import baselines, metrics

# A period says something of the suspect label only if this many groups have it, and as many lack it.
_FEWEST_GROUPS_A_SIDE = 2
# A verdict must still hold if the odds of the suspect label fall by this factor.
_DRIFT = 3.0


@dataclass(frozen=True)
class Predictions:
    """Two for each row: by a model of the other folds, and by a model of the earlier periods."""

    by_fold: Floats
    #: Meaningless for a row that `Examples.tested_later` leaves out.
    later: Floats


def calibrated(
    scores: Predictions, examples: Examples, freedom: Freedom, usable: Flags | None = None
) -> Predictions:
    """Log-probabilities, each by a regression of the `usable` rows on the other side of its split."""
    by_fold, later = np.tile(np.log(examples.prior), (2, len(examples), 1))
    splits = [(~held, held, scores.by_fold, by_fold) for held in examples.folds()]
    splits += [(earlier, tested, scores.later, later) for _, earlier, tested in examples.later_splits()]
    for learned, tested, inputs, answers in splits:
        rows = learned if usable is None else learned & usable
        if rows.any():
            regression = Regression.fit(scores.by_fold[rows], examples[rows], freedom)
            answers[tested] = regression.log_probabilities(inputs[tested])
    return Predictions(by_fold, later)


def grounds_for_verdicts(
    answers: Predictions, examples: Examples, suspect: int, by_fold: Flags, later: Flags
) -> HeldOut | None:
    """The predictions on which thresholds rest: with a calendar, only those for later cascades.

    `by_fold` and `later` are the rows for which each kind of prediction counts.
    """
    some = examples[by_fold]
    if not beats_prior(answers.by_fold[by_fold], some, some.weights()):
        return None
    if examples.periods is None:
        return HeldOut.of(answers.by_fold[by_fold], some, some.weights(), suspect)
    rows, period = _telling_periods(examples, suspect, later)
    # Where the labels follow the calendar, the latest period cannot show that a verdict would hold.
    if not rows.any() or period.max() < examples.periods.tested_in.max():
        return None
    return HeldOut.of(answers.later[rows], examples[rows], _weights(examples[rows], period, suspect), suspect)


def figures(
    answers: Predictions, examples: Examples, posts: Ints, suspect: int, by_fold: Flags, later: Flags
) -> Figures:
    some, probabilities, sizes = examples[by_fold], np.exp(answers.by_fold[by_fold]), posts[by_fold]
    truth, by_size = some.truth, np.tile(some.prior, (len(some), 1))
    for held in some.folds():
        if not held.all():
            by_size[held] = baselines.by_size(sizes[~held], truth[~held], sizes[held], some.labels)
    rows, _ = _telling_periods(examples, suspect, later)
    return Figures(
        cascades=len(truth),
        accuracy=round(float(np.mean(probabilities.argmax(axis=1) == truth)), 4),
        majority=round(float(np.bincount(truth).max() / len(truth)), 4),
        auc=_auc(truth == suspect, probabilities[:, suspect]),
        calibration_error=round(metrics.calibration_error(truth, probabilities), 4),
        beats_prior=beats_prior(answers.by_fold[by_fold], some, some.weights()),
        size_accuracy=round(float(np.mean(by_size.argmax(axis=1) == truth)), 4),
        size_auc=_auc(truth == suspect, by_size[:, suspect]),
        later=LaterFigures(int(rows.sum()), later_auc(answers.later, examples, suspect, later))
        if rows.any()
        else None,
    )


def later_auc(answers: Floats, examples: Examples, suspect: int, counted: Flags) -> float | None:
    """Over pairs of rows that were tested in the same period."""
    rows, period = _telling_periods(examples, suspect, counted)
    return _auc(examples.truth[rows] == suspect, answers[rows, suspect], period) if rows.any() else None


def _telling_periods(examples: Examples, suspect: int, counted: Flags) -> tuple[Flags, Ints]:
    """The rows tested in periods that have both the suspect label and another, and each one's period."""
    period, is_suspect = np.zeros(len(examples), np.int64), examples.truth == suspect
    for number, _, tested in examples.later_splits():
        rows = tested & counted
        sides = (len(np.unique(examples.group[rows & side])) for side in (is_suspect, ~is_suspect))
        period[rows] = number * (min(sides) >= _FEWEST_GROUPS_A_SIDE)
    return period > 0, period[period > 0]


def _weights(examples: Examples, period: Ints, suspect: int) -> Floats:
    """Weights that make the suspect label rarer in every period than it was in any, or in training."""
    weights, is_suspect, prior = examples.damped(), examples.truth == suspect, examples.prior[suspect]
    weights /= weights[is_suspect].mean()
    odds = (
        np.bincount(period, weights * is_suspect)[period] / np.bincount(period, weights * ~is_suspect)[period]
    )
    assumed = min(odds.min(), prior / (1 - prior)) / _DRIFT
    return np.asarray(weights * np.where(is_suspect, 1, odds / assumed))


def _auc(positive: Flags, score: Floats, strata: Ints | None = None) -> float | None:
    auc = metrics.auc(positive, score, strata)
    return None if math.isnan(auc) else round(auc, 4)
