"""When the suspect label's probability is good enough for a verdict, judged from held-out predictions.

No other label is ever a verdict: spread can raise a suspicion, and cannot clear a claim.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rumorshape.arrays import require
from rumorshape.detector.models.examples import Examples
from rumorshape.kernels import Floats, Indices

UNDECIDED = "undecided"

#: Verdicts must have been right in this many independent groups.
FEWEST_GROUPS = 5
_LEAST_DOUBT = 2.0
# How often a useless model may seem to beat the prior.
_SIGNIFICANCE = 0.01
_MOST_ROWS = 20_000


@dataclass(frozen=True)
class HeldOut:
    """Held-out predictions. They are kept so that the threshold can follow any precision and base rate."""

    probabilities: NDArray[np.float16]
    truth: Indices
    group: Indices
    weight: NDArray[np.float16]
    #: The threshold is a best case, so precision is judged as if there had been more mistakes of this weight.
    doubt: float = _LEAST_DOUBT
    #: False only in files of version 1, which kept predictions that could justify no verdict.
    beats_prior: bool = True

    def check(self, labels: int) -> None:
        rows = self.truth.size
        require(self.probabilities, np.float16, rows, labels)
        require(self.truth, np.int32, rows)
        require(self.group, np.int32, rows)
        require(self.weight, np.float16, rows)
        if rows == 0 or self.truth.min() < 0 or self.truth.max() >= labels:
            raise ValueError("the held-out labels are out of range")

    @classmethod
    def of(cls, logs: Floats, examples: Examples, weights: Floats, suspect: int) -> "HeldOut":
        """Mistakes come a story at a time, so the doubt is one average story without the suspect label."""
        others = examples.truth != suspect
        one_story = weights[others].sum() / max(len(np.unique(examples.story[others])), 1)
        kept = np.lexsort((examples.truth, examples.group))[:: -(-len(logs) // _MOST_ROWS)]
        return cls(
            np.exp(logs[kept]).astype(np.float16),
            examples.truth[kept].astype(np.int32),
            examples.group[kept].astype(np.int32),
            weights[kept].astype(np.float16),
            max(float(one_story), _LEAST_DOUBT),
        )

    def threshold(self, suspect: int, precision: float, reweighting: Floats) -> float:
        """The lowest probability above which verdicts of `suspect` reached `precision`, or infinity.

        `reweighting` is each label's assumed share over its share in training.
        """
        if not self.beats_prior:
            return np.inf
        probabilities = rebased(self.probabilities.astype(np.float64), reweighting)
        rows = np.flatnonzero(probabilities.argmax(axis=1) == suspect)
        rows = rows[np.argsort(-probabilities[rows, suspect], kind="stable")]
        levels, right = probabilities[rows, suspect], self.truth[rows] == suspect
        weight = self.weight[rows] * reweighting[self.truth[rows]]
        new_group = np.zeros(len(rows), np.int64)
        new_group[np.flatnonzero(right)[np.unique(self.group[rows][right], return_index=True)[1]]] = 1
        doubt = self.doubt * np.delete(reweighting, suspect).max()
        reached = np.cumsum(weight * right) >= precision * (np.cumsum(weight) + doubt)
        last_of_tie = np.diff(levels, append=-1) < 0
        trusted = reached & last_of_tie & (np.cumsum(new_group) >= FEWEST_GROUPS)
        # Sure cases must not carry toss-ups: no one verdict may risk over twice the errors allowed.
        return max(float(levels[trusted].min(initial=np.inf)), 1 - 2 * (1 - precision))


def beats_prior(logs: Floats, examples: Examples, weights: Floats) -> bool:
    return chance_of_luck(logs, np.log(examples.prior), examples, weights) < _SIGNIFICANCE


def chance_of_luck(logs: Floats, rival: Floats, examples: Examples, weights: Floats) -> float:
    """The p-value for `logs` fitting the labels better than `rival`: a one-sided t-test over groups."""
    from scipy.special import stdtr  # too slow to import for scoring

    gain = (logs - rival)[np.arange(len(logs)), examples.truth]
    names, group = np.unique(examples.group, return_inverse=True)
    if len(names) < 2:
        return 1.0
    mean = np.average(gain, weights=weights)
    squares = np.sum(np.bincount(group, weights * (gain - mean)) ** 2) * len(names) / (len(names) - 1)
    return float(stdtr(len(names) - 1, -mean / (np.sqrt(squares) / weights.sum() + 1e-6)))


def reweighting(prior: Floats, suspect: int, base_rate: float | None) -> Floats:
    """Each label's share over its `prior`, if the suspect's is `base_rate` and the rest keep their ratios.

    `prior` may have a row for each prediction. With no `base_rate`, nothing changes.
    """
    ratios = np.ones(prior.shape)
    if base_rate is not None:
        ratios *= (1 - base_rate) / (1 - prior[..., suspect, None])
        ratios[..., suspect] = base_rate / prior[..., suspect]
    return ratios


def rebased(probabilities: Floats, reweighting: Floats) -> Floats:
    """Bayes' rule for a change in the labels' shares."""
    shifted = probabilities * reweighting
    return np.asarray(shifted / shifted.sum(axis=1, keepdims=True))
