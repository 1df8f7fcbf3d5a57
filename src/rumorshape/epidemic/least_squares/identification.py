"""Whether a curve pins down the parameters that least squares found for it.

The residuals of a cumulative curve are so correlated that its own curvature would call almost any fit
certain. So this takes the information in what each span adds to the curve, as overdispersed Poisson counts.
"""

import math

import numpy as np

from rumorshape.epidemic import cholesky
from rumorshape.epidemic.equations import step
from rumorshape.epidemic.least_squares.curve import place_knots
from rumorshape.epidemic.least_squares.unknowns import Model
from rumorshape.epidemic.statuses import FEWEST_POSTS, PINNED_WITHIN
from rumorshape.kernels import Floats, kernel

# Places in a result, which is ``rmse, β, b, ρ, ε, p, l, S₀, E₀, I₀, Z₀``: SI's unknowns, then SEIZ's others.
# The rates, the chances and S₀ must be pinned down. The other initial sizes need not be.
_FREE = np.array([1, 7, 9, 2, 3, 4, 5, 6, 8, 10])
_S0 = 7
_DETAIL, _NUDGE = 16, 1e-6
_LARGEST_VARIANCE = (math.log(PINNED_WITHIN) / 1.96) ** 2


@kernel
def _gains(values: Floats, knots: Floats, gains: Floats) -> None:
    """Fill `gains` with I₀, and then with what I gains from each knot to the next."""
    N = values[7] + values[8] + values[9] + values[10]
    state = values[7] / N, values[8] / N, values[9] / N, values[10] / N
    rates = values[1], values[2], values[3], values[4], values[5], values[6]
    gains[0] = values[9]
    for knot in range(1, len(knots)):
        before = state[2]
        state = step(state, rates, (knots[knot] - knots[knot - 1]) / 60.0)
        gains[knot] = N * (state[2] - before)


@kernel
def is_identified(arrivals: Floats, last_minute: float, model: Model, result: Floats) -> bool:
    """Whether the 95% interval of each rate, chance and S₀ in `result` is within `PINNED_WITHIN` of it."""
    free = len(model.lowest) + 1
    knots = place_knots(arrivals, last_minute, _DETAIL)
    if len(arrivals) <= max(FEWEST_POSTS, 2 * free) or len(knots) <= free:
        return False
    values, expected = result.copy(), np.empty(len(knots))
    _gains(values, knots, expected)

    deviance, arrived = 0.0, 0
    for knot in range(len(knots)):
        before, mean = arrived, max(expected[knot], 1e-3)
        while arrived < len(arrivals) and arrivals[arrived] <= knots[knot]:
            arrived += 1
        count = arrived - before
        deviance += 2.0 * (mean - count + count * math.log(max(count, 1) / mean))
    dispersion = max(deviance / (len(knots) - free), 1.0)

    slopes, information = np.empty((free, len(knots))), np.zeros((free, free))
    for j in range(free):
        values[_FREE[j]] *= 1.0 - _NUDGE
        _gains(values, knots, slopes[j])
        values[_FREE[j]] = result[_FREE[j]]
        for knot in range(len(knots)):
            deviation = math.sqrt(dispersion * max(expected[knot], 1e-3))
            slopes[j, knot] = (expected[knot] - slopes[j, knot]) / (_NUDGE * deviation)
            for k in range(j + 1):
                information[j, k] += slopes[j, knot] * slopes[k, knot]
        # Too uncertain even if all else were known, as most SEIZ fits are by their first parameter.
        if _FREE[j] <= _S0 and information[j, j] * _LARGEST_VARIANCE < 1.0:
            return False
        information[j, j] += 1e-6

    cholesky.factorise(information)
    for j in range(free):
        covariances = np.zeros(free)
        covariances[j] = 1.0
        cholesky.solve(information, covariances)
        if _FREE[j] <= _S0 and not 0.0 < covariances[j] < _LARGEST_VARIANCE:
            return False
    return True
