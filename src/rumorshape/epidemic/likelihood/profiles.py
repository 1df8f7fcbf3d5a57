"""Intervals by profile likelihood: hold a quantity ever further from its estimate, and refit the rest.

Unlike an interval from the curvature at the estimate, this follows a flat or bent valley to its end. The
interval ends where the loss of the refit reaches `loss_limit`: the best loss plus the `allowance`.
"""

import math

from rumorshape.epidemic.likelihood.descent import Tether, descend_fully
from rumorshape.epidemic.likelihood.objective import Objective
from rumorshape.epidemic.likelihood.search import Optima
from rumorshape.epidemic.statuses import IDENTIFIED_WITHIN
from rumorshape.kernels import Ints, kernel

DOWN, UP = -1.0, 1.0

_CHI_SQUARED_95 = 3.8415
# A stride is a change in the logarithm of the quantity.
_FIRST_STRIDE, _LONGEST_STRIDE, _MOST_STRIDES = 0.15, 2.0, 60
# A refit that stayed a whole stride from its target would pay half of this as a penalty.
_TETHER_STRENGTH = 200.0


@kernel
def allowance(bins: int, unknowns: int) -> float:
    """How far the log-likelihood falls at the end of a 95% interval.

    It is half of χ²'s threshold, with the Bartlett factor of a regression whose noise is estimated too.
    """
    return 0.5 * _CHI_SQUARED_95 * bins / (bins - unknowns + 0.5)


@kernel
def _tether(row: int, log_value: float, stride: float) -> Tether:
    return Tether(row, log_value + stride, _TETHER_STRENGTH / stride**2)


@kernel
def is_identified(objective: Objective, optima: Optima, essential_rows: Ints, loss_limit: float) -> bool:
    """Whether the interval of each essential row ends within `IDENTIFIED_WITHIN` of its estimate."""
    # Another start that ended far away and fits about as well answers this without a refit.
    for row in essential_rows:
        for other in range(len(optima.xs)):
            if optima.losses[other] < loss_limit:
                factor = optima.values[other, row] / optima.values[optima.best, row]
                if max(factor, 1.0 / factor) > IDENTIFIED_WITHIN:
                    return False
    for row in essential_rows:
        for direction in (UP, DOWN):
            if not _ends_nearby(objective, optima, row, direction, loss_limit):
                return False
    return True


@kernel
def _ends_nearby(objective: Objective, optima: Optima, row: int, direction: float, loss_limit: float) -> bool:
    x, substeps = optima.xs[optima.best].copy(), optima.substeps[optima.best]
    log_estimate = math.log(optima.values[optima.best, row])
    # A refit part of the way out decides most cases, and leads the second round any bend in the valley.
    for share in (0.3, 1.0):
        tether = _tether(row, log_estimate, direction * share * math.log(IDENTIFIED_WITHIN))
        loss, _, _ = descend_fully(objective, x, substeps, tether, loss_limit)
        if not loss < loss_limit:
            return True
    return False


@kernel
def interval_end(
    objective: Objective, optima: Optima, row: int, direction: float, loss_limit: float
) -> float:
    """Walk `UP` or `DOWN` to the end of the interval of `row`. It is 0 or infinity if a bound comes first."""
    start, best_loss = _furthest_start(optima, row, direction, loss_limit), optima.losses[optima.best]
    x, substeps, log_value = (
        optima.xs[start].copy(),
        optima.substeps[start],
        math.log(optima.values[start, row]),
    )
    rise = _rise(optima.losses[start], best_loss, loss_limit)
    stride, walked = _FIRST_STRIDE, 0.0
    for _ in range(_MOST_STRIDES):
        trial, tether = x.copy(), _tether(row, log_value, direction * stride)
        loss, trial_substeps, _converged = descend_fully(objective, trial, substeps, tether, loss_limit)
        reached = math.log(objective.table[row, 0])
        moved = direction * (reached - log_value)
        trial_rise = _rise(loss, best_loss, loss_limit)
        strides_to_end = (1.0 - rise) / max(trial_rise - rise, 1e-9)
        if abs(trial_rise - 1.0) < 0.03 and 0.0 < strides_to_end < 1.5:  # close enough to interpolate
            return math.exp(log_value + direction * moved * strides_to_end)
        if not trial_rise < 1.0:  # past the end, so try a shorter stride
            if stride < 0.01 * walked + 1e-6:
                return math.exp(log_value)
            stride *= min(strides_to_end, 0.8) if strides_to_end > 0.02 else 0.02
        elif moved < 0.1 * stride:  # stuck at a bound
            break
        else:
            x, substeps, log_value, rise = trial, trial_substeps, reached, trial_rise
            walked += moved
            stride = min(moved * (strides_to_end - 1.0), 3.0 * stride, _LONGEST_STRIDE)
    return math.inf if direction == UP else 0.0


@kernel
def _furthest_start(optima: Optima, row: int, direction: float, loss_limit: float) -> int:
    """The best start, unless another within the interval ended clearly further out."""
    start = optima.best
    for other in range(len(optima.xs)):
        if optima.losses[other] < loss_limit:
            lead = direction * math.log(optima.values[other, row] / optima.values[start, row])
            if lead > 0.1:
                start = other
    return start


@kernel
def _rise(loss: float, best_loss: float, loss_limit: float) -> float:
    """0 at the best fit and 1 at the interval's end. The root makes it about linear along the walk."""
    return math.sqrt(max(loss - best_loss, 0.0) / (loss_limit - best_loss))
