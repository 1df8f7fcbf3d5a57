"""Levenberg-Marquardt on the logarithms of the unknowns, of which the dispersion is the first."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rumorshape.epidemic import cholesky
from rumorshape.epidemic.likelihood.noise import bin_loss, log_gamma
from rumorshape.epidemic.models.definition import DISPERSION, POINTS, POSTS, ROWS, points
from rumorshape.kernels import Floats, Ints, fast_kernel, kernel


class Problem(NamedTuple):
    """One series and one model."""

    hours: Floats  # the length of each bin
    counts: Floats  # NaN where a bin was not observed
    steps: Ints  # the fewest steps of the model in each bin
    lowest: Floats
    highest: Floats
    #: The model's table, then a row of expected posts for each bin. Column k has unknown k − 1 nudged.
    values: Floats
    exact: bool
    begin: Callable[[Floats], None]
    advance: Callable[[Floats, float, float], None]


#: Holds one row of `Problem.values` near a value: the row, the value's logarithm, and the stiffness.
Pin = tuple[int, float, float]
NO_PIN = (DISPERSION, 0.0, 0.0)

#: Added to every bin's expected posts, so that a stray post costs much but not everything.
LEAST_MEAN = 1e-12

_NUDGE = 3e-8
_LONGEST_MOVE = 2.0
# Steps are halved until that changes the log-likelihood by less than this, or there are this many in a bin.
_STEP_ERROR, _MOST_CUTS = 0.03, 256
_MOST_MOVES = 150
# A search ends when a move would gain less than this, plus this share of the way down to its goal.
_TOLERANCE, _SHARE_OF_GOAL = 2e-3, 0.004


@kernel
def expect(problem: Problem, x: Floats, cuts: int) -> None:
    """Fill `problem.values` for the unknowns `x`, with each step cut in `cuts`."""
    values, advance = problem.values, problem.advance
    for j in range(len(x)):
        value = math.exp(x[j])
        for k in points(values):
            values[DISPERSION + j, k] = value
        values[DISPERSION + j, j + 1] = value * (1.0 + _NUDGE)
    problem.begin(values)
    for bin in range(len(problem.hours)):
        steps = cuts * problem.steps[bin]
        hours = problem.hours[bin] / steps
        for k in points(values):
            values[ROWS + bin, k] = LEAST_MEAN
        for _ in range(steps):
            advance(values, hours, problem.counts[bin])
            for k in points(values):
                values[ROWS + bin, k] += max(values[POSTS, k], 0.0)


@fast_kernel
def _linearise(values: Floats, counts: Floats, pin: Pin, system: Floats) -> tuple[float, float]:
    """The loss, and the pin's penalty. `system` gets their gradient (row 0) and curvature, from column 1."""
    free = len(system) - 1
    system[:] = 0.0
    change = np.empty(POINTS)
    size = 1.0 / values[DISPERSION, 0]
    at_size = log_gamma(size)
    loss, size_slope, size_curvature = 0.0, 0.0, 0.0
    miss = math.log(values[pin[0], 0]) - pin[1]
    for bin in range(len(counts) + 1):
        if bin == len(counts):
            row, slope, curvature = pin[0], pin[2] * miss, pin[2]
        elif math.isnan(counts[bin]):
            continue
        else:
            row = ROWS + bin
            own, slope, curvature, own_slope, own_curvature = bin_loss(
                counts[bin], values[row, 0], size, at_size
            )
            loss += own
            size_slope += own_slope
            size_curvature += own_curvature
        base = values[row, 0]
        scale = 1.0 / (base * _NUDGE)
        for k in points(values):
            change[k] = (values[row, k] - base) * scale
        for j in range(free + 1):
            weight = curvature * change[j] if j else slope
            for k in points(system):
                system[j, k] += weight * change[k]
    system[0, 1] += size_slope
    # Where the loss is flat or concave in the dispersion, this still gives a move of bounded length.
    system[1, 1] += max(size_curvature, abs(size_slope) / (0.9 * _LONGEST_MOVE))
    return loss, 0.5 * pin[2] * miss * miss


@kernel
def _propose(
    problem: Problem, x: Floats, system: Floats, damping: float, matrix: Floats, trial: Floats
) -> tuple[float, float]:
    """Put the next point to try in `trial`. Return the damping that it took, and the gain expected."""
    free = len(x)
    while True:
        for j in range(free):
            trial[j] = -system[0, j + 1]
            for k in range(j + 1):
                matrix[j, k] = system[j + 1, k + 1]
            # An unknown that presses against its bound is held still, so that the others allow for it.
            held = x[j] <= problem.lowest[j] if trial[j] < 0.0 else x[j] >= problem.highest[j]
            matrix[j, j] = 1e30 if held else matrix[j, j] * (1.0 + 1e-12) + damping
        cholesky.factorise(matrix)
        cholesky.solve(matrix, trial)
        longest, gain = 0.0, 0.0
        for j in range(free):
            longest = max(longest, abs(trial[j]))
            gain += 0.5 * trial[j] * (damping * trial[j] - system[0, j + 1])
            trial[j] = min(max(x[j] + trial[j], problem.lowest[j]), problem.highest[j])
        if not (longest > _LONGEST_MOVE and damping < 1e30):
            return damping, gain
        damping *= max(2.0, longest / _LONGEST_MOVE)


@kernel
def descend(
    problem: Problem, x: Floats, cuts: int, pin: Pin, damping: float, moves: int, goal: float
) -> tuple[float, float, bool]:
    """Improve `x` in place for up to `moves` moves. Far above the loss `goal`, it gives up sooner.

    Return its loss without the pin's penalty, the damping to go on with, and whether it has converged.
    """
    free = len(x)
    system, trial_system = np.empty((free + 1, POINTS)), np.empty((free + 1, POINTS))
    matrix, trial = np.empty((free, free)), x.copy()
    loss, total, expected_gain, slight = math.inf, math.inf, 0.0, 0
    for move in range(moves + 1):
        expect(problem, trial, cuts)
        trial_loss, penalty = _linearise(problem.values, problem.counts, pin, trial_system)
        gain = total - trial_loss - penalty
        if gain > 0.0:
            loss, total = trial_loss, trial_loss + penalty
            system, trial_system = trial_system, system
            for j in range(free):
                x[j] = trial[j]
            if move:
                damping *= 0.2 if gain > 0.6 * expected_gain else 1.0 if gain > 0.25 * expected_gain else 3.0
        elif move:
            damping *= 8.0
        else:
            break  # the model overflows at this start
        damping, expected_gain = _propose(problem, x, system, max(damping, 1e-7), matrix, trial)
        tolerance = _TOLERANCE + _SHARE_OF_GOAL * max(total - goal, 0.0)
        slight = slight + 1 if expected_gain < tolerance else 0
        if slight > 2 or (slight and damping < 10 * tolerance):
            return loss, damping, True
    return loss, damping, False


@kernel
def settle(problem: Problem, x: Floats, cuts: int, pin: Pin, goal: float) -> tuple[float, int, bool]:
    """`descend` to the end, with steps short enough that the search gains nothing from their error.

    Return the loss, the cuts that it took, and whether it has converged. `problem.values` are then for `x`.
    """
    system = np.empty((len(x) + 1, POINTS))
    while True:
        loss, _, converged = descend(problem, x, cuts, pin, 1e-2, _MOST_MOVES, goal)
        expect(problem, x, cuts if problem.exact else 2 * cuts)
        if problem.exact:
            return loss, cuts, converged
        finer_loss, _ = _linearise(problem.values, problem.counts, pin, system)
        error = abs(finer_loss - loss)
        if not error > _STEP_ERROR + 0.2 * max(finer_loss - goal, 0.0) or cuts >= _MOST_CUTS:
            return finer_loss if error < math.inf else math.inf, cuts, converged and error <= _STEP_ERROR
        cuts *= 2
