"""Levenberg-Marquardt on the logarithms of the unknowns, with an independent search in every lane."""

import numpy as np

from rumorshape.epidemic.equations import Rates, adopt, meet
from rumorshape.epidemic.least_squares import lanes
from rumorshape.epidemic.least_squares.curve import HOURS, LEVEL, LEVEL_END, LEVEL_START, RISE, RISE_WEIGHT
from rumorshape.epidemic.least_squares.lanes import Lanes, LanesArray, every, where
from rumorshape.epidemic.least_squares.unknowns import UNKNOWNS, Model, initial_value_problem
from rumorshape.kernels import Floats, kernel

# The relative change behind a finite difference. Single precision drowns a much smaller one.
_NUDGE = 2e-3
_LONGEST_MOVE = 2.0


@kernel
def _rates(table: LanesArray, k: int) -> Rates:
    return table[k, 0], table[k, 1], table[k, 2], table[k, 3], table[k, 4], table[k, 5]


@kernel
def _simulate(unknowns: LanesArray, spans: Floats, points: int, rows: LanesArray) -> None:
    """Fill ``rows[0]`` with the model's side of each residual, and ``rows[k]`` with unknown k − 1 nudged."""
    table, work = lanes.empty((points, 6)), lanes.empty((7, UNKNOWNS + 1))
    S, E, I, Z, newly_exposed, I_before, nudged = (
        work[0],
        work[1],
        work[2],
        work[3],
        work[4],
        work[5],
        work[6],
    )
    for k in range(points):
        for unknown in range(UNKNOWNS):
            nudged[unknown] = unknowns[unknown] * (1.0 + _NUDGE if unknown == k - 1 else 1.0)
        (S[k], E[k], I[k], Z[k]), rates = initial_value_problem(nudged)
        for column in range(6):
            table[k, column] = rates[column]
    # This is `equations.step`, one part at a time for all points: the processor overlaps short,
    # independent pieces of work far better than long ones.
    for span in range(len(spans)):
        hours, rise_weight = every(spans[span, HOURS]), every(spans[span, RISE_WEIGHT])
        level_start, level_end = every(spans[span, LEVEL_START]), every(spans[span, LEVEL_END])
        for k in range(points):
            I_before[k] = I[k]
            E[k], I[k] = adopt(E[k], I[k], _rates(table, k), 0.5 * hours)
        for k in range(points):
            S[k], I[k], Z[k], newly_exposed[k] = meet(S[k], I[k], Z[k], _rates(table, k), hours)
        for k in range(points):
            E[k], I[k] = adopt(E[k], I[k], _rates(table, k), 0.5 * hours)
            E[k] += newly_exposed[k]
            rows[k, 2 * span] = level_start * I_before[k] + level_end * I[k]
            rows[k, 2 * span + 1] = rise_weight * (I[k] - I_before[k])


@kernel
def _linearise(rows: LanesArray, spans: Floats, points: int, products: LanesArray) -> Lanes:
    """Turn `rows` into the residuals at the best N (row 0) and their derivatives, and return the loss.

    A derivative leaves out what a change of N would absorb (variable projection). The lower triangle of
    `products` gets the inner products of the rows, which are the normal equations.
    """
    norm, cross = every(0.0), every(0.0)
    for span in range(len(spans)):
        level, rise = rows[0, 2 * span], rows[0, 2 * span + 1]
        norm += level * level + rise * rise
        cross += level * spans[span, LEVEL] + rise * spans[span, RISE]
    scale = cross / norm
    for k in range(1, points):
        along = every(0.0)
        for row in range(2 * len(spans)):
            along += (rows[k, row] - rows[0, row]) * rows[0, row]
        along = along / norm
        for row in range(2 * len(spans)):
            rows[k, row] = (rows[k, row] - rows[0, row] - along * rows[0, row]) * (scale * (1.0 / _NUDGE))
    for span in range(len(spans)):
        rows[0, 2 * span] = spans[span, LEVEL] - scale * rows[0, 2 * span]
        rows[0, 2 * span + 1] = spans[span, RISE] - scale * rows[0, 2 * span + 1]
    for j in range(points):
        for k in range(j + 1):
            levels, rises = every(0.0), every(0.0)
            for span in range(len(spans)):
                levels += rows[j, 2 * span] * rows[k, 2 * span]
                rises += rows[j, 2 * span + 1] * rows[k, 2 * span + 1]
            products[j, k] = levels + rises
    return products[0, 0]


@kernel
def _propose(
    unknowns: LanesArray, products: LanesArray, damping: Lanes, model: Model, trial: LanesArray
) -> None:
    """Solve the damped normal equations by elimination, and put the point they lead to in `trial`."""
    free = len(model.lowest)
    matrix = lanes.empty((free + 1, free))
    move = matrix[free]
    for j in range(free):
        move[j] = products[j + 1, 0]
        for k in range(j + 1):
            matrix[j, k] = products[j + 1, k + 1]
        # An unknown that presses against its bound is held still, so that the others allow for it.
        held = where(
            move[j] < 0.0, unknowns[j] < 1.001 * model.lowest[j], 0.999 * model.highest[j] < unknowns[j]
        )
        # The millionth outweighs rounding, which could leave a pivot negative.
        matrix[j, j] = matrix[j, j] * (1.0 + 1e-6) + damping + where(held, 1e6, 1e-20)
    for pivot in range(free):
        matrix[pivot, pivot] = 1.0 / matrix[pivot, pivot]
        for j in range(pivot + 1, free):
            factor = matrix[j, pivot] * matrix[pivot, pivot]
            move[j] -= factor * move[pivot]
            for k in range(pivot + 1, j + 1):
                matrix[j, k] -= factor * matrix[k, pivot]
    for j in range(free - 1, -1, -1):
        for k in range(j + 1, free):
            move[j] -= matrix[k, j] * move[k]
        move[j] = move[j] * matrix[j, j]
        clipped = np.fmin(np.fmax(move[j], -_LONGEST_MOVE), _LONGEST_MOVE)
        factor = (4.0 + clipped) / (4.0 - clipped)  # about exp(clipped / 2)
        trial[j] = np.fmin(np.fmax(unknowns[j] * factor * factor, model.lowest[j]), model.highest[j])


@kernel
def descend(
    unknowns: LanesArray, damping: Lanes, model: Model, spans: Floats, moves: int
) -> tuple[Lanes, Lanes]:
    """Try `moves` moves in each lane, improving `unknowns` in place.

    Return each lane's squared residuals at the end, and two moves before it. `damping` is relative to
    them, so it means the same for a close fit as for a loose one.
    """
    points = len(model.lowest) + 1
    rows = lanes.empty((points, 2 * len(spans)))
    products, trial_products = lanes.empty((points, points)), lanes.empty((points, points))
    trial = lanes.empty((UNKNOWNS,))
    for k in range(UNKNOWNS):
        trial[k] = unknowns[k]
    loss = earlier_loss = every(1e30)
    for move in range(moves + 1):
        needed = points if move < moves else 1  # the last trial needs no derivatives
        _simulate(trial, spans, needed, rows)
        trial_loss = _linearise(rows, spans, needed, trial_products)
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
            damping = damping * where(better, 0.4, 6.0)
            _propose(unknowns, products, damping * loss, model, trial)
    return loss, earlier_loss
