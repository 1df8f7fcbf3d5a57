"""Predictions for rows that a model did not learn from, and the figures and thresholds that rest on them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rumorshape.detector.file.manifest import HeldOutFigures, LaterFigures
from rumorshape.detector.models.calibration import Freedom, Regression
from rumorshape.detector.models.examples import Examples
from rumorshape.detector.models.verdicts import HeldOut, beats_prior
from rumorshape.kernels import Flags, Floats, Ints
from rumorshape.validation import baselines, metrics

#: Of the figures in a manifest.
DECIMALS = 4
# A period is informative if this many of its groups have the suspect label, and as many have another.
_FEWEST_GROUPS_A_SIDE = 2
# A verdict must still hold if the odds of the suspect label fall by this factor.
_DRIFT = 3.0


@dataclass(frozen=True)
class Predictions:
    """Experts' scores or log-probabilities, two for each row."""

    #: By a model of the other folds.
    by_fold: Floats
    #: By a model of the earlier periods. Meaningless for a row that `Examples.tested_later` leaves out.
    later: Floats


class CountedRows(NamedTuple):
    """The rows for which each of the two `Predictions` counts."""

    by_fold: Flags
    later: Flags

    @classmethod
    def all_of(cls, examples: Examples) -> "CountedRows":
        every = np.ones(len(examples), np.bool_)
        return cls(every, every)


def calibrated(
    scores: Predictions, examples: Examples, freedom: Freedom, usable: Flags | None = None
) -> Predictions:
    """Log-probabilities from `scores`, each by a regression of the `usable` rows across its split.

    A row gets the prior if there are none.
    """

    def predict(learned: Flags, tested_scores: Floats) -> Floats:
        rows = learned if usable is None else learned & usable
        if not rows.any():
            return np.log(examples.prior)
        return Regression.fit(scores.by_fold[rows], examples[rows], freedom).log_probabilities(tested_scores)

    by_fold = np.tile(np.log(examples.prior), (len(examples), 1))
    later = by_fold.copy()
    for held in examples.folds():
        by_fold[held] = predict(~held, scores.by_fold[held])
    for _, earlier, tested in examples.later_splits():
        later[tested] = predict(earlier, scores.later[tested])
    return Predictions(by_fold, later)


def held_out_for_thresholds(
    log_probabilities: Predictions, examples: Examples, suspect: int, counted: CountedRows
) -> HeldOut | None:
    """The predictions on which verdict thresholds rest, or None if they justify no verdict.

    With a calendar these are the predictions for later cascades, and without one those by fold.
    """
    by_fold, in_folds = log_probabilities.by_fold[counted.by_fold], examples[counted.by_fold]
    if not beats_prior(by_fold, in_folds, in_folds.weights()):
        return None
    if examples.periods is None:
        return HeldOut.of(by_fold, in_folds, in_folds.weights(), suspect)
    rows, period = _in_informative_periods(examples, suspect, counted.later)
    # Where the labels follow the calendar, the latest period cannot show that a verdict would hold.
    if not rows.any() or period.max() < examples.periods.tested_in.max():
        return None
    weights = _weights_after_drift(examples[rows], period, suspect)
    return HeldOut.of(log_probabilities.later[rows], examples[rows], weights, suspect)


def held_out_figures(
    log_probabilities: Predictions, examples: Examples, posts: Ints, suspect: int, counted: CountedRows
) -> HeldOutFigures:
    by_fold, in_folds = log_probabilities.by_fold[counted.by_fold], examples[counted.by_fold]
    truth, probabilities = in_folds.truth, np.exp(by_fold)
    by_size = _by_size_alone(posts[counted.by_fold], in_folds)
    later_rows, _ = _in_informative_periods(examples, suspect, counted.later)
    later = LaterFigures(
        int(later_rows.sum()), later_auc(log_probabilities.later, examples, suspect, counted.later)
    )
    return HeldOutFigures(
        cascades=len(truth),
        accuracy=_accuracy(truth, probabilities),
        majority=round(float(np.bincount(truth).max() / len(truth)), DECIMALS),
        auc=_auc(truth == suspect, probabilities[:, suspect]),
        calibration_error=round(metrics.calibration_error(truth, probabilities), DECIMALS),
        beats_prior=beats_prior(by_fold, in_folds, in_folds.weights()),
        size_accuracy=_accuracy(truth, by_size),
        size_auc=_auc(truth == suspect, by_size[:, suspect]),
        later=later if later.cascades else None,
    )


def later_auc(log_probabilities: Floats, examples: Examples, suspect: int, counted: Flags) -> float | None:
    """The suspect label's AUC, over pairs of rows that were tested in the same period."""
    rows, period = _in_informative_periods(examples, suspect, counted)
    if not rows.any():
        return None
    return _auc(examples.truth[rows] == suspect, log_probabilities[rows, suspect], period)


def _by_size_alone(posts: Ints, examples: Examples) -> Floats:
    """Held-out probabilities from the number of posts, as a baseline."""
    probabilities = np.tile(examples.prior, (len(examples), 1))
    for held in examples.folds():
        if not held.all():
            probabilities[held] = baselines.by_size(
                posts[~held], examples.truth[~held], posts[held], examples.label_count
            )
    return probabilities


def _in_informative_periods(examples: Examples, suspect: int, counted: Flags) -> tuple[Flags, Ints]:
    """The `counted` rows that were tested in an informative period, and the period of each."""
    period, is_suspect = np.zeros(len(examples), np.int64), examples.truth == suspect
    for split in examples.later_splits():
        rows = split.tested & counted
        groups_a_side = (len(np.unique(examples.group[rows & side])) for side in (is_suspect, ~is_suspect))
        if min(groups_a_side) >= _FEWEST_GROUPS_A_SIDE:
            period[rows] = split.period
    return period > 0, period[period > 0]


def _weights_after_drift(examples: Examples, period: Ints, suspect: int) -> Floats:
    """Weights that make the suspect label's odds `_DRIFT` times lower than in any period, or in training."""
    weights, is_suspect, prior = examples.damped_weights(), examples.truth == suspect, examples.prior[suspect]
    weights /= weights[is_suspect].mean()
    suspect_weight = np.bincount(period, weights * is_suspect)[period]
    other_weight = np.bincount(period, weights * ~is_suspect)[period]
    odds = suspect_weight / other_weight
    assumed_odds = min(odds.min(), prior / (1 - prior)) / _DRIFT
    return np.asarray(weights * np.where(is_suspect, 1, odds / assumed_odds))


def _accuracy(truth: Ints, probabilities: Floats) -> float:
    return round(float(np.mean(probabilities.argmax(axis=1) == truth)), DECIMALS)


def _auc(positive: Flags, score: Floats, strata: Ints | None = None) -> float | None:
    auc = metrics.auc(positive, score, strata)
    return None if math.isnan(auc) else round(auc, DECIMALS)
