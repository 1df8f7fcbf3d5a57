"""Whether a curve pins down the parameters that least squares found for it.

The residuals of a cumulative curve are so correlated that its own curvature would call almost any fit
certain. So this takes the information in what each span adds to the curve, as overdispersed Poisson counts.
"""

import math

import numpy as np

from rumorshape.epidemic import cholesky
from rumorshape.epidemic.equations import step
from rumorshape.epidemic.least_squares.columns import BETA, E0, EPSILON, I0, RHO, S0, Z0, B, L, P, load
from rumorshape.epidemic.least_squares.curve import place_knots
from rumorshape.epidemic.statuses import FEWEST_POSTS, IDENTIFIED_WITHIN
from rumorshape.kernels import Floats, kernel

# SI's three parameters, then the others of SEIZ.
_PARAMETERS = (BETA, S0, I0, B, RHO, EPSILON, P, L, E0, Z0)
# Those that must be pinned down. The other initial sizes need not be.
_ESSENTIAL = (BETA, B, RHO, EPSILON, P, L, S0)

_KNOT_DETAIL = 16
# The relative change behind a finite difference.
_NUDGE = 1e-6
# The fewest accounts that a span is expected to add, so that one stray account does not decide everything.
_LEAST_MEAN = 1e-3
# Of a parameter's logarithm, for its 95% interval to be narrow enough.
_LARGEST_VARIANCE = (math.log(IDENTIFIED_WITHIN) / 1.96) ** 2


@kernel
def _expect_gains(result: Floats, knots: Floats, gains: Floats) -> None:
    """Fill `gains` with I₀, and then with what I gains from each knot to the next."""
    rates, state, N = load(result)
    gains[0] = result[I0]
    for knot in range(1, len(knots)):
        I_before = state.I
        state = step(state, rates, (knots[knot] - knots[knot - 1]) / 60.0)
        gains[knot] = N * (state.I - I_before)


@kernel
def _dispersion(arrivals: Floats, knots: Floats, expected: Floats, parameters: int) -> float:
    """How many times noisier than Poisson counts the curve's gains are, by their deviance. At least 1."""
    deviance, arrived = 0.0, 0
    for knot in range(len(knots)):
        arrived_before = arrived
        while arrived < len(arrivals) and arrivals[arrived] <= knots[knot]:
            arrived += 1
        count, mean = arrived - arrived_before, max(expected[knot], _LEAST_MEAN)
        deviance += 2.0 * (mean - count + count * math.log(max(count, 1) / mean))
    return max(deviance / (len(knots) - parameters), 1.0)


@kernel
def is_identified(arrivals: Floats, last_minute: float, parameters: int, result: Floats) -> bool:
    """Whether the 95% interval of each rate, chance and S₀ in `result` is within `IDENTIFIED_WITHIN` of it.

    `parameters` is how many the model has.
    """
    knots = place_knots(arrivals, last_minute, _KNOT_DETAIL)
    if len(arrivals) <= max(FEWEST_POSTS, 2 * parameters) or len(knots) <= parameters:
        return False
    nudged, expected = result.copy(), np.empty(len(knots))
    _expect_gains(nudged, knots, expected)
    dispersion = _dispersion(arrivals, knots, expected, parameters)

    # The Fisher information about the parameters' logarithms.
    slopes, information = np.empty((parameters, len(knots))), np.zeros((parameters, parameters))
    for j in range(parameters):
        column = _PARAMETERS[j]
        nudged[column] *= 1.0 - _NUDGE
        _expect_gains(nudged, knots, slopes[j])
        nudged[column] = result[column]
        for knot in range(len(knots)):
            deviation = math.sqrt(dispersion * max(expected[knot], _LEAST_MEAN))
            slopes[j, knot] = (expected[knot] - slopes[j, knot]) / (_NUDGE * deviation)
            for k in range(j + 1):
                information[j, k] += slopes[j, knot] * slopes[k, knot]
        # Too uncertain even if all the others were known. Most SEIZ fits stop here, at their first parameter.
        if column in _ESSENTIAL and information[j, j] * _LARGEST_VARIANCE < 1.0:
            return False
        information[j, j] += 1e-6  # keeps the matrix invertible where a parameter has no effect

    cholesky.factorise(information)
    for j in range(parameters):
        covariances = np.zeros(parameters)
        covariances[j] = 1.0
        cholesky.solve(information, covariances)
        if _PARAMETERS[j] in _ESSENTIAL and not 0.0 < covariances[j] < _LARGEST_VARIANCE:
            return False
    return True
