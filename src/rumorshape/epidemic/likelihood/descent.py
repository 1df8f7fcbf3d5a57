"""Levenberg-Marquardt from one point `x`. The loss is the negative log-likelihood, less a constant."""

import math
from typing import NamedTuple

import numpy as np

from rumorshape.epidemic import cholesky
from rumorshape.epidemic.likelihood.noise import bin_loss, log_gamma
from rumorshape.epidemic.likelihood.objective import NUDGE, Objective, expect
from rumorshape.epidemic.models.definition import DISPERSION, FIRST_BIN, POINTS, points
from rumorshape.kernels import Floats, fast_kernel, kernel


class Tether(NamedTuple):
    """A penalty that keeps the logarithm of one row of the table near a value, as a profile needs."""

    row: int
    log_value: float
    stiffness: float


NO_TETHER = Tether(DISPERSION, 0.0, 0.0)

# A `system` holds the derivatives of the loss, indexed like the table's points: ``x[j]`` is at j + 1. Its
# other rows are the curvature, and this one is the gradient.
_GRADIENT = 0

# The most by which one move changes the logarithm of an unknown.
_LONGEST_MOVE = 2.0
_MOST_MOVES = 150
_FIRST_DAMPING, _LEAST_DAMPING = 1e-2, 1e-7
# A descent ends when a move would gain less than this, plus this share of the way down to its goal.
_TOLERANCE, _SHARE_OF_GOAL = 2e-3, 0.004
# Steps are halved until that changes the loss by less than this, plus this share of the way down to the goal.
_STEP_ERROR, _STEP_ERROR_SHARE_OF_GOAL = 0.03, 0.2
_MOST_SUBSTEPS = 256


@fast_kernel
def _linearise(table: Floats, counts: Floats, tether: Tether, system: Floats) -> tuple[float, float]:
    """Return the loss and the tether's penalty, and fill `system` with the derivatives of their sum."""
    system[:] = 0.0
    log_slopes = np.empty(POINTS)  # of one row's logarithm, in each unknown's logarithm
    size = 1.0 / table[DISPERSION, 0]
    at_size = log_gamma(size)
    loss, dispersion_slope, dispersion_curvature = 0.0, 0.0, 0.0
    miss = math.log(table[tether.row, 0]) - tether.log_value
    # Each observed bin is one term of the sum, and the tether is the last.
    for term in range(len(counts) + 1):
        if term == len(counts):
            row, slope, curvature = tether.row, tether.stiffness * miss, tether.stiffness
        elif math.isnan(counts[term]):
            continue
        else:
            row = FIRST_BIN + term
            of_bin = bin_loss(counts[term], table[row, 0], size, at_size)
            slope, curvature = of_bin.mean_slope, of_bin.mean_curvature
            loss += of_bin.loss
            dispersion_slope += of_bin.dispersion_slope
            dispersion_curvature += of_bin.dispersion_curvature
        value = table[row, 0]
        scale = 1.0 / (value * NUDGE)
        for k in points(table):
            log_slopes[k] = (table[row, k] - value) * scale
        for j in range(len(system)):
            weight = slope if j == _GRADIENT else curvature * log_slopes[j]
            for k in points(system):
                system[j, k] += weight * log_slopes[k]
    system[_GRADIENT, DISPERSION] += dispersion_slope
    # Where the loss is flat or concave in the dispersion, this still gives a move of bounded length.
    system[DISPERSION, DISPERSION] += max(dispersion_curvature, abs(dispersion_slope) / (0.9 * _LONGEST_MOVE))
    return loss, 0.5 * tether.stiffness * miss * miss


@kernel
def _propose(
    objective: Objective, x: Floats, system: Floats, damping: float, matrix: Floats, trial: Floats
) -> tuple[float, float]:
    """Put the next point to try in `trial`, with more `damping` if the move would be too long.

    Return the damping used, and the gain that the move should bring. `matrix` is scratch space.
    """
    move = trial  # it holds the move, until x is added to it
    while True:
        for j in range(len(x)):
            move[j] = -system[_GRADIENT, j + 1]
            for k in range(j + 1):
                matrix[j, k] = system[j + 1, k + 1]
            # An unknown that presses against its bound is held still, so that the others allow for it.
            held = x[j] <= objective.lowest[j] if move[j] < 0.0 else x[j] >= objective.highest[j]
            matrix[j, j] = 1e30 if held else matrix[j, j] * (1.0 + 1e-12) + damping
        cholesky.factorise(matrix)
        cholesky.solve(matrix, move)
        longest, gain = 0.0, 0.0
        for j in range(len(x)):
            longest = max(longest, abs(move[j]))
            gain += 0.5 * move[j] * (damping * move[j] - system[_GRADIENT, j + 1])
            trial[j] = min(max(x[j] + move[j], objective.lowest[j]), objective.highest[j])
        if not (longest > _LONGEST_MOVE and damping < 1e30):
            return damping, gain
        damping *= max(2.0, longest / _LONGEST_MOVE)


@kernel
def _damping_factor(gain: float, expected_gain: float) -> float:
    """Less damping after a move that gained about what was expected, and more after a poor one."""
    if not gain > 0.0:
        return 8.0
    if gain > 0.6 * expected_gain:
        return 0.2
    return 1.0 if gain > 0.25 * expected_gain else 3.0


@kernel
def descend(
    objective: Objective, x: Floats, substeps: int, tether: Tether, damping: float, moves: int, goal: float
) -> tuple[float, float, bool]:
    """Improve `x` in place for up to `moves` moves. Far above the loss `goal`, it gives up sooner.

    Return its loss without the tether's penalty, the damping to go on with, and whether it has converged.
    """
    system, trial_system = np.empty((len(x) + 1, POINTS)), np.empty((len(x) + 1, POINTS))
    matrix, trial = np.empty((len(x), len(x))), x.copy()
    loss, penalised_loss, expected_gain = math.inf, math.inf, 0.0
    slight_moves = 0  # in a row, that were expected to gain less than the tolerance
    for move in range(moves + 1):
        expect(objective, trial, substeps)
        trial_loss, penalty = _linearise(objective.table, objective.counts, tether, trial_system)
        gain = penalised_loss - trial_loss - penalty
        if gain > 0.0:
            loss, penalised_loss = trial_loss, trial_loss + penalty
            system, trial_system = trial_system, system
            for j in range(len(x)):
                x[j] = trial[j]
        elif move == 0:
            break  # the model overflows at this start
        if move > 0:
            damping *= _damping_factor(gain, expected_gain)
        damping, expected_gain = _propose(objective, x, system, max(damping, _LEAST_DAMPING), matrix, trial)
        tolerance = _TOLERANCE + _SHARE_OF_GOAL * max(penalised_loss - goal, 0.0)
        slight_moves = slight_moves + 1 if expected_gain < tolerance else 0
        # Heavy damping makes any move slight, so then it takes three to be sure.
        if slight_moves >= (1 if damping < 10 * tolerance else 3):
            return loss, damping, True
    return loss, damping, False


@kernel
def descend_fully(
    objective: Objective, x: Floats, substeps: int, tether: Tether, goal: float
) -> tuple[float, int, bool]:
    """`descend` to the end, with steps short enough that the search gains nothing from their error.

    Return the loss, the substeps that it took, and whether it has converged. The table is then that of `x`.
    """
    system = np.empty((len(x) + 1, POINTS))
    while True:
        loss, _, converged = descend(objective, x, substeps, tether, _FIRST_DAMPING, _MOST_MOVES, goal)
        expect(objective, x, substeps if objective.exact else 2 * substeps)
        if objective.exact:
            return loss, substeps, converged
        finer_loss, _ = _linearise(objective.table, objective.counts, tether, system)
        error = abs(finer_loss - loss)
        allowed_error = _STEP_ERROR + _STEP_ERROR_SHARE_OF_GOAL * max(finer_loss - goal, 0.0)
        if not error > allowed_error or substeps >= _MOST_SUBSTEPS:
            if not error < math.inf:  # the model overflowed
                return math.inf, substeps, False
            return finer_loss, substeps, converged and error <= _STEP_ERROR
        substeps *= 2
