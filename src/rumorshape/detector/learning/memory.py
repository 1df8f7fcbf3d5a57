"""The spreader history that all parts share, and its evidence for cascades that it has not seen."""

import hashlib
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from rumorshape.cascades import Cascades
from rumorshape.detector.learning.selection import TrainingSet, start_days
from rumorshape.detector.models.examples import Examples
from rumorshape.detector.models.history import EXPERTS, Evidence, History, Spreaders
from rumorshape.kernels import Flags, Floats


@dataclass(frozen=True)
class UnseenEvidence:
    """For each row: from a history of the other folds, and from one of the earlier periods."""

    by_fold: Evidence
    later: Evidence


class Memory:
    """A training cascade is over by the time it has a label, so all of its accounts up to `hours` are
    remembered. Only the cascade being scored is cut at a part's horizon."""

    def __init__(self, data: TrainingSet, hours: float, pool: Executor) -> None:
        cascades, examples = data.cascades, data.examples
        # Drawn from the data, the key differs between detectors and yet training is repeatable.
        digest = hashlib.sha256(np.sort(cascades.account).tobytes()).digest()
        self._key = np.frombuffer(digest[:16], np.uint64).copy()
        spreaders, days = Spreaders.of(cascades, cascades.hours(hours), self._key), start_days(cascades)

        def fit(rows: Flags) -> History:
            return History.fit(spreaders[rows], examples[rows], self._key)

        earlier = {period: rows for period, rows, _ in examples.later_splits()}
        others = {fold: examples.fold != fold for fold in np.unique(examples.fold).tolist()}
        everything = pool.submit(fit, np.ones(len(examples), np.bool_))
        self._without_fold = dict(zip(others, pool.map(fit, others.values()), strict=True))
        self._before = dict(zip(earlier, pool.map(fit, earlier.values()), strict=True))
        self._until = {period: np.fmax.reduce(days[rows]) for period, rows in earlier.items()}
        self.history = everything.result()

    def evidence(self, cascades: Cascades, hours: float | Floats, examples: Examples) -> UnseenEvidence:
        spreaders, days = Spreaders.of(cascades, hours, self._key), start_days(cascades)
        by_fold, later = (_no_evidence(len(examples), examples.labels) for _ in range(2))
        for fold, history in self._without_fold.items():
            held = examples.fold == fold
            _fill(by_fold, held, history.evidence(spreaders[held], np.zeros(held.sum())))
        for period, _, tested in examples.later_splits():
            age_days = np.fmax(days[tested] - self._until[period], 0)
            _fill(later, tested, self._before[period].evidence(spreaders[tested], age_days))
        return UnseenEvidence(by_fold, later)


def _no_evidence(rows: int, labels: int) -> Evidence:
    return Evidence(
        np.zeros((rows, EXPERTS, labels)), np.zeros(rows, np.int64), np.zeros(rows), np.zeros(rows)
    )


def _fill(whole: Evidence, rows: Flags, some: Evidence) -> None:
    for name, values in vars(some).items():
        getattr(whole, name)[rows] = values
