"""The search for one series' best fit: a race between the model's starts."""

import math
from typing import NamedTuple

import numpy as np

from rumorshape.epidemic.likelihood.descent import NO_TETHER, descend, descend_fully
from rumorshape.epidemic.likelihood.objective import Objective
from rumorshape.epidemic.ranking import best_first
from rumorshape.kernels import Floats, Ints, kernel

_FIRST_ROUND_MOVES, _LATER_ROUND_MOVES = 8, 4
_MOST_FINALISTS = 3


class Optima(NamedTuple):
    """Where each start ended. One that was dropped on the way has an infinite loss."""

    xs: Floats
    losses: Floats
    substeps: Ints
    #: ``[start, row]``: every row of the table at that start's `x`.
    values: Floats
    #: The start that won, and whether its descent converged.
    best: int
    converged: bool


@kernel
def race(objective: Objective, xs: Floats) -> Optima:
    """Descend from each of `xs` in place, dropping the worse half after each round."""
    count = len(xs)
    losses, dampings, substeps = np.zeros(count), np.ones(count), np.ones(count, np.int64)
    finalists = min(_MOST_FINALISTS, (count + 1) // 2)
    running, moves = best_first(losses), _FIRST_ROUND_MOVES
    while len(running) > finalists:
        for start in running:
            losses[start], dampings[start], _ = descend(
                objective, xs[start], substeps[start], NO_TETHER, dampings[start], moves, math.inf
            )
        ranking, kept = best_first(losses), max((len(running) + 1) // 2, finalists)
        for start in ranking[kept:]:
            losses[start] = math.inf
        running, moves = ranking[:kept], _LATER_ROUND_MOVES

    values = np.empty((count, len(objective.table)))
    best_loss, best_converged = math.inf, False
    for start in running:
        losses[start], substeps[start], converged = descend_fully(
            objective, xs[start], substeps[start], NO_TETHER, best_loss
        )
        for row in range(len(objective.table)):
            values[start, row] = objective.table[row, 0]
        if losses[start] < best_loss:
            best_loss, best_converged = losses[start], converged
    return Optima(xs, losses, substeps, values, best_first(losses)[0], best_converged)
