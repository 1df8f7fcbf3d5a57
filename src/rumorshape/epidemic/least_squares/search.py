"""The fit of one curve: many starts on coarse knots, the best on finer ones, then an accurate check."""

import numpy as np

from rumorshape.epidemic import statuses
from rumorshape.epidemic.equations import trajectory
from rumorshape.epidemic.least_squares import lanes
from rumorshape.epidemic.least_squares.curve import arrival_minutes, best_scale, place_knots, summarise
from rumorshape.epidemic.least_squares.descent import descend
from rumorshape.epidemic.least_squares.identification import is_identified
from rumorshape.epidemic.least_squares.lanes import WIDTH, Lanes, LanesArray, every, get, put
from rumorshape.epidemic.least_squares.unknowns import RATES, UNKNOWNS, Model, initial_value_problem
from rumorshape.kernels import Bytes, Floats, Ints, kernel

_FIRST_DAMPING = 0.3
# Copies of a lane get dampings spread over this range.
_DAMPINGS = np.geomspace(1e-3, 1.0, WIDTH)

# A fit has converged when two more moves lower its RMSE by less than _GAIN, and the accurate solver puts
# that RMSE within _DOUBT of what the search believed. _NEGLIGIBLE, in accounts, is allowed on top of each.
_GAIN, _DOUBT, _NEGLIGIBLE = 0.01, 0.03, 0.01
_REFINEMENTS, _MOVES_PER_REFINEMENT = 6, 4


@kernel
def _start(unknowns: LanesArray, model: Model, half_time_hours: float) -> None:
    for k in range(UNKNOWNS):
        unknowns[k] = every(0.0)
    for k in range(len(model.lowest)):
        for lane in range(WIDTH):
            start = model.starts[lane, k] / (half_time_hours if k in RATES else 1.0)
            unknowns[k] = put(unknowns[k], lane, min(max(start, model.lowest[k]), model.highest[k]))


@kernel
def _keep_best(unknowns: LanesArray, loss: Lanes, kept: int) -> tuple[int, Lanes]:
    """Fill the lanes with copies of the `kept` best, the best first. Return its old lane, and dampings."""
    ranking = np.empty(WIDTH, np.int64)
    damping = every(0.0)
    for lane in range(WIDTH):
        rank = 0
        for other in range(WIDTH):
            rank += (get(loss, other), other) < (get(loss, lane), lane)
        ranking[rank] = lane
        damping = put(damping, lane, _DAMPINGS[lane])
    for k in range(UNKNOWNS):
        copies = every(0.0)
        for lane in range(WIDTH):
            copies = put(copies, lane, get(unknowns[k], ranking[lane % kept]))
        unknowns[k] = copies
    return ranking[0], damping


@kernel
def _check(
    unknowns: LanesArray, arrivals: Floats, last_minute: float, tolerance: float, result: Floats
) -> tuple[float, Floats]:
    """Solve the first lane accurately, and put it in `result` if it beats what is there.

    Return its RMSE, and the knots that the solver needed to follow it.
    """
    leader = np.empty(UNKNOWNS)
    for k in range(UNKNOWNS):
        leader[k] = get(unknowns[k], 0)
    state, rates = initial_value_problem(leader)
    rows = trajectory(state, rates, np.full(1, last_minute / 60.0), tolerance)
    knots = np.empty(len(rows))
    for row in range(len(rows)):
        knots[row] = rows[row, 0] * 60.0
    knots[-1] = last_minute
    spans, scatter = summarise(arrivals, knots)
    scale, squares = best_scale(spans, rows[:, 3])
    rmse = len(arrivals) * np.sqrt(squares + scatter)
    if not rmse >= result[0]:  # which is NaN at first
        result[0] = rmse
        for k in range(6):
            result[1 + k] = rates[k]
        for k in range(4):
            result[7 + k] = len(arrivals) * scale * state[k]
    return rmse, knots


@kernel
def _fit_curve(arrivals: Floats, last_minute: float, model: Model, result: Floats) -> int:
    """Fill `result` with ``rmse, β, b, ρ, ε, p, l, S₀, E₀, I₀, Z₀``, and return the status."""
    size, planned = len(arrivals), len(model.rounds)
    unknowns = lanes.empty((UNKNOWNS,))
    _start(unknowns, model, max(arrivals[size // 2], 1.0) / 60.0)
    damping = every(_FIRST_DAMPING)
    knots = np.empty(0)
    for number in range(planned + _REFINEMENTS):
        if number < planned:
            detail, moves, kept = model.rounds[number]
            knots = place_knots(arrivals, last_minute, detail)
        else:
            moves, kept = _MOVES_PER_REFINEMENT, 1
        spans, scatter = summarise(arrivals, knots)
        loss, earlier_loss = descend(unknowns, damping, model, spans, moves)
        best, damping = _keep_best(unknowns, loss, kept)
        if number < planned - 1:
            continue
        believed = size * np.sqrt(get(loss, best) + scatter)
        earlier = size * np.sqrt(get(earlier_loss, best) + scatter)
        # The closer the fit, the smaller the solver's error must be to vanish beside its residuals.
        tolerance = min(0.05 * (believed + 0.5) / size, 1e-3)
        rmse, solver_knots = _check(unknowns, arrivals, last_minute, tolerance, result)
        if rmse > believed * (1.0 + _DOUBT) + _NEGLIGIBLE:
            knots = solver_knots  # the search was exploiting the error of its own long steps
        elif earlier <= believed * (1.0 + _GAIN) + _NEGLIGIBLE:
            return statuses.CONVERGED
    return statuses.STILL_IMPROVING


@kernel
def fit_cascades(
    cascades: tuple[Ints, Ints, Floats, Ints, Floats],
    first: int,
    last: int,
    model: Model,
    status: Bytes,
    results: Floats,
) -> None:
    """Fit cascades ``first:last``, each into its own column of `results`, which starts as NaN."""
    starts, ends, delay, account, last_minute = cascades
    for c in range(first, last):
        if last_minute[c] < len(model.lowest) + 1:
            status[c] = statuses.WINDOW_TOO_SHORT
            continue
        if ends[c] - starts[c] < statuses.FEWEST_ACCOUNTS:  # most of a real feed, so before any other work
            status[c] = statuses.TOO_FEW_POSTS
            continue
        arrivals = arrival_minutes(delay[starts[c] : ends[c]], account[starts[c] : ends[c]])
        if len(arrivals) < statuses.FEWEST_ACCOUNTS:
            status[c] = statuses.TOO_FEW_POSTS
        elif arrivals[-1] == 0:
            status[c] = statuses.NO_GROWTH
        else:
            status[c] = _fit_curve(arrivals, last_minute[c], model, results[:, c])
            if not is_identified(arrivals, last_minute[c], model, results[:, c]):
                status[c] = statuses.NOT_IDENTIFIED
