"""Intervals by profile likelihood: hold a quantity ever further from its estimate, and refit the rest.

Unlike an interval from the curvature at the estimate, this follows a flat or bent valley to its end.
"""

import math

from rumorshape.epidemic.likelihood.descent import Problem, settle
from rumorshape.epidemic.statuses import PINNED_WITHIN
from rumorshape.kernels import Floats, kernel

_FIRST_STRIDE, _LONGEST_STRIDE, _MOST_STRIDES = 0.15, 2.0, 60


@kernel
def allowance(bins: int, unknowns: int) -> float:
    """How far the log-likelihood falls at the end of a 95% interval.

    It is half of χ²'s 3.84, with the Bartlett factor of a regression whose noise is estimated too.
    """
    return 0.5 * 3.8415 * bins / (bins - unknowns + 0.5)


@kernel
def _refit(
    problem: Problem, x: Floats, cuts: int, row: int, start: float, stride: float, goal: float
) -> tuple[float, int, float]:
    """`settle` with the logarithm of `row` held a `stride` from `start`. Also return where it ended."""
    loss, cuts, _ = settle(problem, x, cuts, (row, start + stride, 200.0 / stride**2), goal)
    return loss, cuts, math.log(problem.values[row, 0])


@kernel
def is_pinned(problem: Problem, best: Floats, cuts: int, row: int, value: float, highest: float) -> bool:
    """Whether the interval of `row`, whose logarithm is `value` at `best`, ends within `PINNED_WITHIN`."""
    for direction in (1.0, -1.0):
        x, inside = best.copy(), True
        for share in (0.3, 1.0):  # a near stop, which settles most, and leads round a bend in the valley
            if inside:
                stride = direction * share * math.log(PINNED_WITHIN)
                inside = _refit(problem, x, cuts, row, value, stride, highest)[0] < highest
        if inside:
            return False
    return True


@kernel
def interval_end(
    problem: Problem,
    inside: Floats,
    cuts: int,
    row: int,
    value: float,
    losses: tuple[float, float, float],
    direction: float,
) -> float:
    """Walk from the point `inside` to the end of the interval of `row`, up (`direction` 1) or down (−1).

    `value` is the row's logarithm at that point, and `losses` are the best, the point's, and the highest
    allowed. Return the logarithm of the end, or infinity if the walk meets a bound first.
    """
    best, loss, highest = losses
    # The root of the rise in the loss, 1 at the end, is close to linear in the logarithm of the quantity.
    rise = math.sqrt(max(loss - best, 0.0) / (highest - best))
    x, stride, walked = inside.copy(), _FIRST_STRIDE, 0.0
    for _ in range(_MOST_STRIDES):
        trial = x.copy()
        loss, trial_cuts, reached = _refit(problem, trial, cuts, row, value, direction * stride, highest)
        moved = direction * (reached - value)
        trial_rise = math.sqrt(max(loss - best, 0.0) / (highest - best))
        share = (1.0 - rise) / max(trial_rise - rise, 1e-9)  # of this stride, to reach the end
        if abs(trial_rise - 1.0) < 0.03 and 0.0 < share < 1.5:
            return value + direction * moved * share
        if not trial_rise < 1.0:
            if stride < 0.01 * walked + 1e-6:
                return value
            stride *= min(share, 0.8) if share > 0.02 else 0.02
        elif moved < 0.1 * stride:
            break
        else:
            x, cuts, rise, value, walked = trial, trial_cuts, trial_rise, reached, walked + moved
            stride = min(moved * (share - 1.0), 3.0 * stride, _LONGEST_STRIDE)
    return direction * math.inf
