"""Levenberg-Marquardt on the logarithms of the unknowns, with an independent search in every lane."""

from rumorshape.epidemic import lanes
from rumorshape.epidemic.curve import HOURS, LEVEL, LEVEL_END, LEVEL_START, RISE, RISE_WEIGHT
from rumorshape.epidemic.equations import step
from rumorshape.epidemic.lanes import Lanes, LanesArray, every, where
from rumorshape.epidemic.models import UNKNOWNS, Model, initial_value_problem
from rumorshape.kernels import Floats, kernel

# The relative change behind a finite difference. Single precision drowns a much smaller one.
_NUDGE = 2e-3
_LONGEST_MOVE = 1.5


@kernel
def _simulate(unknowns: LanesArray, spans: Floats, points: int, rows: LanesArray) -> None:
    """Fill ``rows[0]`` with the model's side of each residual, and ``rows[k]`` with unknown k − 1 nudged."""
    at = lanes.empty((points, 10))
    nudged = lanes.empty((UNKNOWNS,))
    for point in range(points):
        for k in range(UNKNOWNS):
            nudged[k] = unknowns[k] * (1.0 + _NUDGE if k == point - 1 else 1.0)
        state, rates = initial_value_problem(nudged)
        for k in range(4):
            at[point, k] = state[k]
        for k in range(6):
            at[point, 4 + k] = rates[k]
    # Points are the inner loop because their steps are independent, so the processor overlaps them.
    for span in range(len(spans)):
        hours, rise_weight = every(spans[span, HOURS]), every(spans[span, RISE_WEIGHT])
        level_start, level_end = every(spans[span, LEVEL_START]), every(spans[span, LEVEL_END])
        for k in range(points):
            before = at[k, 2]
            rates = at[k, 4], at[k, 5], at[k, 6], at[k, 7], at[k, 8], at[k, 9]
            S, E, I, Z = step((at[k, 0], at[k, 1], before, at[k, 3]), rates, hours)
            at[k, 0], at[k, 1], at[k, 2], at[k, 3] = S, E, I, Z
            rows[k, 2 * span] = level_start * before + level_end * I
            rows[k, 2 * span + 1] = rise_weight * (I - before)


@kernel
def _linearise(rows: LanesArray, spans: Floats, points: int, products: LanesArray) -> Lanes:
    """Return the squared residuals at the best N. Fill `products` with the inner products of the
    residuals (index 0) and their derivatives (1 on), less the part that a change of N would absorb."""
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
    matrix, move = lanes.empty((free, free)), lanes.empty((free,))
    for j in range(free):
        move[j] = products[j + 1, 0]
        for k in range(j + 1):
            matrix[j, k] = products[j + 1, k + 1]
        # An unknown that presses against its bound is held still, so that the others allow for it.
        held = where(
            move[j] < 0.0, unknowns[j] < 1.001 * model.lowest[j], 0.999 * model.highest[j] < unknowns[j]
        )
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
        clipped = min(max(move[j], -_LONGEST_MOVE), _LONGEST_MOVE)
        factor = (4.0 + clipped) / (4.0 - clipped)  # about exp(clipped / 2)
        trial[j] = min(max(unknowns[j] * factor * factor, model.lowest[j]), model.highest[j])


@kernel
def descend(
    unknowns: LanesArray, damping: Lanes, model: Model, spans: Floats, moves: int
) -> tuple[Lanes, Lanes]:
    """Try `moves` moves in each lane, improving `unknowns` in place. Return the loss and the next damping."""
    points = len(model.lowest) + 1
    rows = lanes.empty((points, 2 * len(spans)))
    products, trial_products = lanes.empty((points, points)), lanes.empty((points, points))
    trial = lanes.empty((UNKNOWNS,))
    for k in range(UNKNOWNS):
        trial[k] = unknowns[k]
    loss = every(1e30)
    for move in range(moves + 1):
        needed = points if move < moves else 1  # the last trial needs no derivatives
        _simulate(trial, spans, needed, rows)
        trial_loss = _linearise(rows, spans, needed, trial_products)
        better = trial_loss < loss
        loss = min(trial_loss, loss)
        for k in range(UNKNOWNS):
            unknowns[k] = where(better, trial[k], unknowns[k])
        if move > 0:
            damping = damping * where(better, 0.33, 5.0)
        if move < moves:
            for j in range(points):
                for k in range(j + 1):
                    products[j, k] = where(better, trial_products[j, k], products[j, k])
            _propose(unknowns, products, damping * loss, model, trial)
    return loss, damping
