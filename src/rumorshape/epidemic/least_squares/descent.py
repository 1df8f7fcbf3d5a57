"""Levenberg-Marquardt on the logarithms of the unknowns, with an independent search in every lane.

Derivatives are finite differences, so the model is solved at several points at once. Point 0 is the one
being tried, and point k has unknown k − 1 nudged.
"""

import numpy as np

from rumorshape.epidemic.equations import Rates, adopt, meet
from rumorshape.epidemic.least_squares import lanes
from rumorshape.epidemic.least_squares.curve import HOURS, LEVEL, LEVEL_END, LEVEL_START, RISE, RISE_WEIGHT
from rumorshape.epidemic.least_squares.lanes import Lanes, LanesArray, full, where
from rumorshape.epidemic.least_squares.unknowns import UNKNOWNS, initial_value_problem
from rumorshape.kernels import Floats, kernel

# The relative change behind a finite difference. Single precision drowns a much smaller one.
_NUDGE = 2e-3
# The most by which one move changes the logarithm of an unknown.
_LONGEST_MOVE = 2.0
# The damping is multiplied by one of these after each move.
_AFTER_SUCCESS, _AFTER_FAILURE = 0.4, 6.0
_RATE_COUNT = 6


@kernel
def _rates(table: LanesArray, k: int) -> Rates:
    return table[k, 0], table[k, 1], table[k, 2], table[k, 3], table[k, 4], table[k, 5]


@kernel
def _simulate(unknowns: LanesArray, spans: Floats, points: int, rows: LanesArray) -> None:
    """Fill ``rows[k]`` with the model's side of the residuals at point k: each span's level and rise."""
    point_rates = lanes.empty((points, _RATE_COUNT))
    scratch = lanes.empty((7, UNKNOWNS + 1))  # one allocation for seven arrays
    S, E, I, Z = scratch[0], scratch[1], scratch[2], scratch[3]
    newly_exposed, I_before, nudged = scratch[4], scratch[5], scratch[6]
    for k in range(points):
        for unknown in range(UNKNOWNS):
            nudged[unknown] = unknowns[unknown] * (1.0 + _NUDGE if unknown == k - 1 else 1.0)
        state, rates = initial_value_problem(nudged)
        S[k], E[k], I[k], Z[k] = state
        for rate in range(_RATE_COUNT):
            point_rates[k, rate] = rates[rate]
    # This is `equations.step`, one part at a time for all points: the processor overlaps short,
    # independent pieces of work far better than long ones.
    for span in range(len(spans)):
        hours, rise_weight = full(spans[span, HOURS]), full(spans[span, RISE_WEIGHT])
        level_start, level_end = full(spans[span, LEVEL_START]), full(spans[span, LEVEL_END])
        for k in range(points):
            I_before[k] = I[k]
            E[k], I[k] = adopt(E[k], I[k], _rates(point_rates, k), 0.5 * hours)
        for k in range(points):
            S[k], I[k], Z[k], newly_exposed[k] = meet(S[k], I[k], Z[k], _rates(point_rates, k), hours)
        for k in range(points):
            E[k], I[k] = adopt(E[k], I[k], _rates(point_rates, k), 0.5 * hours)
            E[k] += newly_exposed[k]
            rows[k, 2 * span] = level_start * I_before[k] + level_end * I[k]
            rows[k, 2 * span + 1] = rise_weight * (I[k] - I_before[k])


@kernel
def _linearise(rows: LanesArray, spans: Floats, points: int, products: LanesArray) -> Lanes:
    """Turn `rows` into the residuals at the best N (row 0) and their derivatives, and return the loss.

    A derivative leaves out what a change of N would absorb (variable projection). The lower triangle of
    `products` gets the inner products of the rows, which are the normal equations.
    """
    model_squares, cross = full(0.0), full(0.0)
    for span in range(len(spans)):
        level, rise = rows[0, 2 * span], rows[0, 2 * span + 1]
        model_squares += level * level + rise * rise
        cross += level * spans[span, LEVEL] + rise * spans[span, RISE]
    scale = cross / model_squares

    for k in range(1, points):
        absorbed = full(0.0)
        for residual in range(2 * len(spans)):
            absorbed += (rows[k, residual] - rows[0, residual]) * rows[0, residual]
        absorbed = absorbed / model_squares
        for residual in range(2 * len(spans)):
            change = rows[k, residual] - rows[0, residual] - absorbed * rows[0, residual]
            rows[k, residual] = change * (scale * (1.0 / _NUDGE))
    for span in range(len(spans)):
        rows[0, 2 * span] = spans[span, LEVEL] - scale * rows[0, 2 * span]
        rows[0, 2 * span + 1] = spans[span, RISE] - scale * rows[0, 2 * span + 1]

    for j in range(points):
        for k in range(j + 1):
            levels, rises = full(0.0), full(0.0)
            for span in range(len(spans)):
                levels += rows[j, 2 * span] * rows[k, 2 * span]
                rises += rows[j, 2 * span + 1] * rows[k, 2 * span + 1]
            products[j, k] = levels + rises
    return products[0, 0]


@kernel
def _eliminate(matrix: LanesArray, vector: LanesArray) -> None:
    """Solve a symmetric system, given by the lower triangle of `matrix`, in place of `vector`."""
    size = len(vector)
    for pivot in range(size):
        matrix[pivot, pivot] = 1.0 / matrix[pivot, pivot]
        for j in range(pivot + 1, size):
            factor = matrix[j, pivot] * matrix[pivot, pivot]
            vector[j] -= factor * vector[pivot]
            for k in range(pivot + 1, j + 1):
                matrix[j, k] -= factor * matrix[k, pivot]
    for j in range(size - 1, -1, -1):
        for k in range(j + 1, size):
            vector[j] -= matrix[k, j] * vector[k]
        vector[j] = vector[j] * matrix[j, j]


@kernel
def _propose(
    unknowns: LanesArray, products: LanesArray, damping: Lanes, bounds: Floats, trial: LanesArray
) -> None:
    """Solve the damped normal equations, and put the point that they lead to in `trial`."""
    free = len(bounds)
    matrix = lanes.empty((free + 1, free))  # with a spare row for the move
    move = matrix[free]
    for j in range(free):
        move[j] = products[j + 1, 0]
        for k in range(j + 1):
            matrix[j, k] = products[j + 1, k + 1]
        # An unknown that presses against its bound is held still, so that the others allow for it.
        lowest, highest = bounds[j, 0], bounds[j, 1]
        held = where(move[j] < 0.0, unknowns[j] < 1.001 * lowest, 0.999 * highest < unknowns[j])
        # The millionth outweighs rounding, which could leave a pivot negative.
        matrix[j, j] = matrix[j, j] * (1.0 + 1e-6) + damping + where(held, 1e6, 1e-20)
    _eliminate(matrix, move)
    for j in range(free):
        lowest, highest = bounds[j, 0], bounds[j, 1]
        clipped = np.fmin(np.fmax(move[j], -_LONGEST_MOVE), _LONGEST_MOVE)
        factor = (4.0 + clipped) / (4.0 - clipped)  # about exp(clipped / 2)
        trial[j] = np.fmin(np.fmax(unknowns[j] * factor * factor, lowest), highest)


@kernel
def descend(
    unknowns: LanesArray, damping: Lanes, bounds: Floats, spans: Floats, moves: int
) -> tuple[Lanes, Lanes]:
    """Try `moves` moves in each lane, improving `unknowns` in place.

    Return each lane's loss (its squared residuals) at the end, and two moves before the end. `damping` is
    relative to the loss, so it means the same for a close fit as for a loose one.
    """
    points = len(bounds) + 1
    rows = lanes.empty((points, 2 * len(spans)))
    products, trial_products = lanes.empty((points, points)), lanes.empty((points, points))
    trial = lanes.empty((UNKNOWNS,))
    for k in range(UNKNOWNS):
        trial[k] = unknowns[k]
    loss = earlier_loss = full(1e30)
    for move in range(moves + 1):
        needed_points = points if move < moves else 1  # the last trial needs no derivatives
        _simulate(trial, spans, needed_points, rows)
        trial_loss = _linearise(rows, spans, needed_points, trial_products)
        better = trial_loss < loss
        loss = np.fmin(trial_loss, loss)
        for k in range(UNKNOWNS):
            unknowns[k] = where(better, trial[k], unknowns[k])
        if move == moves - 2:
            earlier_loss = loss
        if move < moves:
            for j in range(points):
                for k in range(j + 1):
                    products[j, k] = where(better, trial_products[j, k], products[j, k])
            damping = damping * where(better, _AFTER_SUCCESS, _AFTER_FAILURE)
            _propose(unknowns, products, damping * loss, bounds, trial)
    return loss, earlier_loss
