"""From experts' scores to probabilities, by a multinomial regression on held-out scores."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rumorshape.arrays import require
from rumorshape.detector.models.examples import Examples
from rumorshape.detector.models.verdicts import HeldOut
from rumorshape.kernels import Floats

#: What a regression may learn. ``scale``: one weight for each expert. ``shift``: also a bias for each
#: label. ``mix``: also, under a heavy penalty, what a score for one label says of the other labels.
Freedom = Literal["scale", "shift", "mix"]

_SCALE_PENALTY = 2.0
_MIX_PENALTY = 50.0


@dataclass(frozen=True)
class Regression:
    #: ``[expert, label scored, label predicted]``
    weights: Floats
    #: One for each label.
    bias: Floats

    @classmethod
    def fit(cls, scores: Floats, examples: Examples, freedom: Freedom) -> "Regression":
        """Penalised maximum likelihood, shrunk toward the prior. No expert's scale may be negative.

        `scores` is ``[row, expert, label]``.
        """
        from scipy.optimize import minimize  # too slow to import for scoring

        rows, experts, labels = scores.shape
        may_shift, may_mix = freedom != "scale", freedom == "mix"
        center = scores.mean(axis=0) * may_shift
        spread = (scores - center).std(axis=(0, 2))[:, None] + 1e-9
        inputs = ((scores - center) / spread).reshape(rows, -1)
        identity, row_weights = np.eye(labels), examples.weights()[:, None]
        one_hot = identity[examples.truth]
        prior_bias = np.log(examples.prior) * may_shift

        # The unknowns are the scales, then the shifts, then the mixing weights.
        counts = [experts, labels, experts * labels**2]
        penalty = np.repeat([_SCALE_PENALTY, _SCALE_PENALTY, _MIX_PENALTY], counts)
        is_free = np.repeat([True, may_shift, may_mix], counts)

        def weights_and_bias(unknowns: Floats) -> tuple[Floats, Floats]:
            scales, shifts = unknowns[:experts], unknowns[experts : experts + labels]
            mixes = unknowns[experts + labels :].reshape(experts, labels, labels)
            return scales[:, None, None] * identity + mixes, prior_bias + shifts

        def loss_and_gradient(unknowns: Floats) -> tuple[float, Floats]:
            weights, bias = weights_and_bias(unknowns)
            log_probabilities = log_softmax(inputs @ weights.reshape(-1, labels) + bias)
            errors = (np.exp(log_probabilities) - one_hot) * row_weights
            slopes = (inputs.T @ errors).reshape(weights.shape)
            gradient = np.concatenate([slopes.trace(axis1=1, axis2=2), errors.sum(axis=0), slopes.ravel()])
            loss = penalty @ unknowns**2 / 2 - (row_weights * one_hot * log_probabilities).sum()
            return loss, (gradient + penalty * unknowns) * is_free

        start = np.zeros(sum(counts))
        bounds = [(0, None)] * experts + [(None, None)] * (len(start) - experts)
        best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7)
        # Undo the standardising, so that the result applies to raw scores.
        weights, bias = weights_and_bias(best.x)
        weights = weights / spread[:, :, None]
        return cls(weights, bias - np.einsum("es,esp->p", center, weights))

    def check(self, experts: int, labels: int) -> None:
        require(self.weights, np.float64, experts, labels, labels)
        require(self.bias, np.float64, labels)

    def log_probabilities(self, scores: Floats) -> Floats:
        """``[row, label]``. Summed term by term, since BLAS would round differently from batch to batch."""
        logits = np.tile(self.bias, (len(scores), 1))
        for expert, label in np.ndindex(self.weights.shape[:2]):
            logits += scores[:, expert, label, None] * self.weights[expert, label]
        return log_softmax(logits)


@dataclass(frozen=True)
class Calibration:
    """A regression, with the held-out predictions from which its verdict threshold is set."""

    regression: Regression
    #: None where no held-out predictions could justify a verdict.
    held_out: HeldOut | None


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))
