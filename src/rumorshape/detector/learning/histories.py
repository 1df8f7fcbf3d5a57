"""Fit the spreader history that all parts share, and the histories of fewer cascades that test it."""

import hashlib
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from rumorshape.cascades import Cascades
from rumorshape.detector.learning.training_set import TrainingSet
from rumorshape.detector.models.examples import Examples
from rumorshape.detector.models.history import Evidence, History, Spreaders
from rumorshape.kernels import Flags, Floats

_KEY_BYTES = 16


@dataclass(frozen=True)
class HeldOutEvidence:
    """For each row: from a history of the other folds, and from one of the earlier periods."""

    by_fold: Evidence
    later: Evidence


class Histories:
    """The `complete` history, one without each fold, and one of the cascades before each tested period.

    A training cascade is over by the time it has a label, so all of its accounts up to `hours` are
    remembered. Only the cascade being scored is cut at a part's horizon.
    """

    def __init__(self, training: TrainingSet, hours: float, pool: Executor) -> None:
        cascades, examples = training.cascades, training.examples
        # The key comes from the data, so that it differs between detectors and yet training is repeatable.
        digest = hashlib.sha256(np.sort(cascades.account).tobytes()).digest()
        self._key = np.frombuffer(digest[:_KEY_BYTES], np.uint64).copy()
        spreaders = Spreaders.of(cascades, cascades.hours(hours), self._key)

        def fit(rows: Flags) -> History:
            return History.fit(spreaders[rows], examples[rows], self._key)

        earlier = {split.period: split.earlier for split in examples.later_splits()}
        other_folds = {fold: examples.fold != fold for fold in np.unique(examples.fold).tolist()}
        complete = pool.submit(fit, np.ones(len(examples), np.bool_))
        self._without_fold = dict(zip(other_folds, pool.map(fit, other_folds.values()), strict=True))
        self._before_period = dict(zip(earlier, pool.map(fit, earlier.values()), strict=True))
        days = cascades.start_days
        self._last_day_before = {period: np.fmax.reduce(days[rows]) for period, rows in earlier.items()}
        self.complete = complete.result()

    def held_out_evidence(self, cascades: Cascades, hours: Floats, examples: Examples) -> HeldOutEvidence:
        """For training cascades cut at `hours`, from histories that do not hold them."""
        spreaders, days = Spreaders.of(cascades, hours, self._key), cascades.start_days
        by_fold = Evidence.empty(len(examples), examples.label_count)
        for fold, history in self._without_fold.items():
            held = examples.fold == fold
            by_fold[held] = history.evidence(spreaders[held], age_days=np.zeros(held.sum()))
        later = Evidence.empty(len(examples), examples.label_count)
        for period, _, tested in examples.later_splits():
            age_days = np.fmax(days[tested] - self._last_day_before[period], 0)
            later[tested] = self._before_period[period].evidence(spreaders[tested], age_days)
        return HeldOutEvidence(by_fold, later)
