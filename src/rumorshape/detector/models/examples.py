"""What training knows of each labelled cascade besides its posts, and how much each one weighs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rumorshape.kernels import Flags, Floats, Ints

FEWEST_PER_LABEL = 5


@dataclass(frozen=True)
class Periods:
    """Consecutive periods, from 0. Each but the first is tested with a model of the ones before it."""

    known_from: Ints
    #: 0 for a row that is never tested.
    tested_in: Ints


@dataclass(frozen=True)
class Examples:
    #: The label, from 0.
    truth: Ints
    #: Cascades of one group are not independent evidence: they share a story or a week.
    group: Ints
    story: Ints
    fold: Ints
    #: Each label's share of the whole training set.
    prior: Floats
    #: The periods from which a row may be learned and in which it is tested; None without a calendar.
    periods: Periods | None = None
    #: A further factor in each row's weight.
    emphasis: Floats | None = None

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, rows: Flags | Ints) -> "Examples":
        periods = self.periods and Periods(self.periods.known_from[rows], self.periods.tested_in[rows])
        emphasis = None if self.emphasis is None else self.emphasis[rows]
        return Examples(
            self.truth[rows],
            self.group[rows],
            self.story[rows],
            self.fold[rows],
            self.prior,
            periods,
            emphasis,
        )

    @property
    def labels(self) -> int:
        return len(self.prior)

    def counts(self) -> Ints:
        return np.bincount(self.truth, minlength=self.labels)

    def folds(self) -> Iterator[Flags]:
        """The rows that each fold holds out."""
        return (self.fold == fold for fold in np.unique(self.fold))

    def later_splits(self) -> Iterator[tuple[int, Flags, Flags]]:
        """Each period that can be tested, with the rows to learn from and the rows to test."""
        if self.periods is None:
            return
        for period in np.unique(self.periods.tested_in[self.periods.tested_in > 0]).tolist():
            earlier = self.periods.known_from <= period
            if np.sum(self[earlier].counts() >= FEWEST_PER_LABEL) > 1:
                yield period, earlier, self.periods.tested_in == period

    def tested_later(self) -> Flags:
        rows = np.zeros(len(self), np.bool_)
        for _, _, tested in self.later_splits():
            rows |= tested
        return rows

    def targets(self) -> Floats:
        """One column per label, centred so that no evidence scores zero."""
        return np.eye(self.labels)[self.truth] - 1 / self.labels

    def damped(self) -> Floats:
        """A group weighs as the square root of its size, so that one story cannot stand for its label."""
        damped = np.bincount(self.group)[self.group] ** -0.5
        return np.asarray(damped if self.emphasis is None else damped * self.emphasis)

    def weights(self, shares: Floats | None = None) -> Floats:
        """The `damped` weights, with mean 1, scaled to give the labels these `shares` or else the prior."""
        damped = self.damped()
        totals = np.bincount(self.truth, damped)
        weights = damped * (self.prior if shares is None else shares)[self.truth] / totals[self.truth]
        return np.asarray(weights / weights.mean())

    def balanced_weights(self) -> Floats:
        """Every label weighs the same. Otherwise a model would lean against whatever its fold held out."""
        return self.weights(np.ones(self.labels))
