"""What training knows of each labelled cascade besides its posts, and how much each one weighs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rumorshape.kernels import Flags, Floats, Ints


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

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, rows: Flags | Ints) -> "Examples":
        return Examples(self.truth[rows], self.group[rows], self.story[rows], self.fold[rows], self.prior)

    @property
    def labels(self) -> int:
        return len(self.prior)

    def counts(self) -> Ints:
        return np.bincount(self.truth, minlength=self.labels)

    def folds(self) -> Iterator[Flags]:
        """The rows that each fold holds out."""
        return (self.fold == fold for fold in np.unique(self.fold))

    def targets(self) -> Floats:
        """One column per label, centred so that no evidence scores zero."""
        return np.eye(self.labels)[self.truth] - 1 / self.labels

    def weights(self, shares: Floats | None = None) -> Floats:
        """Weights with mean 1 that give the labels these `shares`, by default the prior.

        A group weighs as the square root of its size, so that one large story cannot stand for its label.
        """
        damped = np.bincount(self.group)[self.group] ** -0.5
        totals = np.bincount(self.truth, damped)
        weights = damped * (self.prior if shares is None else shares)[self.truth] / totals[self.truth]
        return np.asarray(weights / weights.mean())

    def balanced_weights(self) -> Floats:
        """Every label weighs the same. Otherwise a model would lean against whatever its fold held out."""
        return self.weights(np.ones(self.labels))
