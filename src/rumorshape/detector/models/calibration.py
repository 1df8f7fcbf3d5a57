"""From experts' scores to probabilities, by a multinomial regression on held-out scores."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rumorshape.arrays import require
from rumorshape.detector.models.examples import Examples
from rumorshape.detector.models.verdicts import HeldOut
from rumorshape.kernels import Floats

#: What a regression may learn. ``scale``: one weight for each expert. ``shift``: also a bias for each
#: label. ``mix``: also, under a heavy penalty, what a score for one label says of the others.
Freedom = Literal["scale", "shift", "mix"]

_SCALE_PENALTY = 2.0
_MIX_PENALTY = 50.0


@dataclass(frozen=True)
class Regression:
    #: ``[expert, label scored, label predicted]``
    weights: NDArray[np.float64]
    bias: NDArray[np.float64]

    @classmethod
    def fit(cls, scores: Floats, examples: Examples, freedom: Freedom) -> "Regression":
        """Penalised maximum likelihood, shrunk toward the prior. No expert may count in reverse."""
        from scipy.optimize import minimize  # too slow to import for scoring

        rows, experts, labels = scores.shape
        mean = scores.mean(axis=0) * (freedom != "scale")
        width = (scores - mean).std(axis=(0, 2))[:, None] + 1e-9
        inputs = ((scores - mean) / width).reshape(rows, -1)
        truth, weights = np.eye(labels)[examples.truth], examples.weights()[:, None]
        start = np.log(examples.prior) * (freedom != "scale")
        sizes = [experts, labels, experts * labels**2]
        penalty = np.repeat([_SCALE_PENALTY, _SCALE_PENALTY, _MIX_PENALTY], sizes)
        free = np.repeat([True, freedom != "scale", freedom == "mix"], sizes)

        def unpack(unknowns: Floats) -> tuple[Floats, Floats]:
            scales, shifts, mixes = np.split(unknowns, np.cumsum(sizes[:2]))
            matrix = scales[:, None, None] * np.eye(labels) + mixes.reshape(experts, labels, labels)
            return matrix, start + shifts

        def loss(unknowns: Floats) -> tuple[float, Floats]:
            matrix, bias = unpack(unknowns)
            logs = log_softmax(inputs @ matrix.reshape(-1, labels) + bias)
            errors = (np.exp(logs) - truth) * weights
            slopes = (inputs.T @ errors).reshape(matrix.shape)
            gradient = np.concatenate([slopes.trace(axis1=1, axis2=2), errors.sum(axis=0), slopes.ravel()])
            value = penalty @ unknowns**2 / 2 - (weights * truth * logs).sum()
            return value, (gradient + penalty * unknowns) * free

        bounds = [(0, None)] * experts + [(None, None)] * (len(free) - experts)
        best = minimize(loss, np.zeros(len(free)), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7)
        matrix, bias = unpack(best.x)
        matrix = matrix / width[:, :, None]
        return cls(matrix, bias - np.einsum("es,esp->p", mean, matrix))

    def check(self, experts: int, labels: int) -> None:
        require(self.weights, np.float64, experts, labels, labels)
        require(self.bias, np.float64, labels)

    def log_probabilities(self, scores: Floats) -> Floats:
        """Summed term by term: BLAS would round differently from batch to batch."""
        logits = np.tile(self.bias, (len(scores), 1))
        for expert, label in np.ndindex(self.weights.shape[:2]):
            logits += scores[:, expert, label, None] * self.weights[expert, label]
        return log_softmax(logits)


@dataclass(frozen=True)
class Calibration:
    """A regression, and how such a regression fared on cascades that it had not seen."""

    regression: Regression
    #: None where that could not be shown, so that it gives no verdict.
    held_out: HeldOut | None


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))
