"""The fit of one curve: many starts on coarse knots, the best on finer ones, then an accurate check."""

from typing import NamedTuple

import numpy as np

from rumorshape.epidemic import statuses
from rumorshape.epidemic.equations import trajectory
from rumorshape.epidemic.least_squares import columns, lanes
from rumorshape.epidemic.least_squares.curve import arrival_minutes, best_scale, place_knots, summarise
from rumorshape.epidemic.least_squares.descent import descend
from rumorshape.epidemic.least_squares.identification import is_identified
from rumorshape.epidemic.least_squares.lanes import WIDTH, Lanes, LanesArray, full, get, put
from rumorshape.epidemic.least_squares.unknowns import RATES, UNKNOWNS, SearchPlan, initial_value_problem
from rumorshape.epidemic.ranking import best_first
from rumorshape.kernels import Bytes, Floats, Ints, kernel

_FIRST_DAMPING = 0.3
# After a round, the copies of a lane get dampings spread over this range.
_LATER_DAMPINGS = np.geomspace(1e-3, 1.0, WIDTH)

# A fit has converged when its last two moves lowered the RMSE by less than _LEAST_GAIN of it, and the
# accurate solver's RMSE is within _SOLVER_MARGIN of the search's. Both allow _NEGLIGIBLE_RMSE accounts more.
_LEAST_GAIN, _SOLVER_MARGIN, _NEGLIGIBLE_RMSE = 0.01, 0.03, 0.01
_MOST_REFINEMENTS, _MOVES_PER_REFINEMENT = 6, 4


class Windows(NamedTuple):
    """What to fit: cascade ``c`` is posts ``starts[c]:ends[c]``, from minute 0 to ``last_minute[c]``."""

    starts: Ints
    ends: Ints
    last_minute: Floats
    delay: Floats
    account: Ints


@kernel
def _set_starts(unknowns: LanesArray, plan: SearchPlan, half_time_hours: float) -> None:
    for k in range(UNKNOWNS):
        unknowns[k] = full(0.0)
    for k in range(len(plan.bounds)):
        lowest, highest = plan.bounds[k]
        for lane in range(WIDTH):
            start = plan.starts[lane, k] / (half_time_hours if k in RATES else 1.0)
            unknowns[k] = put(unknowns[k], lane, min(max(start, lowest), highest))


@kernel
def _keep_best(unknowns: LanesArray, loss: Lanes, kept: int) -> int:
    """Fill the lanes with copies of the `kept` best, the winner in lane 0. Return the lane it came from."""
    losses = np.empty(WIDTH)
    for lane in range(WIDTH):
        losses[lane] = get(loss, lane)
    ranking = best_first(losses)
    for k in range(UNKNOWNS):
        copies = full(0.0)
        for lane in range(WIDTH):
            copies = put(copies, lane, get(unknowns[k], ranking[lane % kept]))
        unknowns[k] = copies
    return int(ranking[0])


@kernel
def _solve_accurately(
    unknowns: LanesArray, arrivals: Floats, last_minute: float, tolerance: float, result: Floats
) -> tuple[float, Floats]:
    """Solve lane 0 with adaptive steps, and store it in `result` if it beats what is there.

    Return its RMSE, and the knots that the solver needed to follow it.
    """
    best = np.empty(UNKNOWNS)
    for k in range(UNKNOWNS):
        best[k] = get(unknowns[k], 0)
    shares, rates = initial_value_problem(best)
    solved = trajectory(shares, rates, np.full(1, last_minute / 60.0), tolerance)
    knots = np.empty(len(solved.hours))
    for knot in range(len(knots)):
        knots[knot] = solved.hours[knot] * 60.0
    knots[-1] = last_minute
    spans, scatter = summarise(arrivals, knots)
    scale, squares = best_scale(spans, solved.I)
    rmse = len(arrivals) * np.sqrt(squares + scatter)
    if not rmse >= result[columns.RMSE]:  # which is NaN at first
        columns.store(result, rmse, rates, shares, len(arrivals) * scale)
    return rmse, knots


@kernel
def _fit_curve(arrivals: Floats, last_minute: float, plan: SearchPlan, result: Floats) -> int:
    """Fill `result`, and return the status."""
    accounts = len(arrivals)
    half_time_hours = max(arrivals[accounts // 2], 1.0) / 60.0
    unknowns = lanes.empty((UNKNOWNS,))
    _set_starts(unknowns, plan, half_time_hours)

    spans, _ = summarise(arrivals, place_knots(arrivals, last_minute, plan.coarse.knot_detail))
    loss, _ = descend(unknowns, full(_FIRST_DAMPING), plan.bounds, spans, plan.coarse.moves)
    _keep_best(unknowns, loss, plan.coarse.kept)

    damping = full(0.0)
    for lane in range(WIDTH):
        damping = put(damping, lane, _LATER_DAMPINGS[lane])
    knots = place_knots(arrivals, last_minute, plan.fine.knot_detail)
    moves, kept = plan.fine.moves, plan.fine.kept
    for _round in range(1 + _MOST_REFINEMENTS):
        spans, scatter = summarise(arrivals, knots)
        loss, earlier_loss = descend(unknowns, damping, plan.bounds, spans, moves)
        best_lane = _keep_best(unknowns, loss, kept)
        search_rmse = accounts * np.sqrt(get(loss, best_lane) + scatter)
        earlier_rmse = accounts * np.sqrt(get(earlier_loss, best_lane) + scatter)
        # The closer the fit, the smaller the solver's error must be to vanish beside its residuals.
        tolerance = min(0.05 * (search_rmse + 0.5) / accounts, 1e-3)
        rmse, solver_knots = _solve_accurately(unknowns, arrivals, last_minute, tolerance, result)
        if rmse > search_rmse * (1.0 + _SOLVER_MARGIN) + _NEGLIGIBLE_RMSE:
            knots = solver_knots  # the search was exploiting the error of its own long steps
        elif earlier_rmse <= search_rmse * (1.0 + _LEAST_GAIN) + _NEGLIGIBLE_RMSE:
            return statuses.CONVERGED
        moves, kept = _MOVES_PER_REFINEMENT, 1
    return statuses.STILL_IMPROVING


@kernel
def fit_cascades(
    windows: Windows, first: int, last: int, plan: SearchPlan, status: Bytes, results: Floats
) -> None:
    """Fit cascades ``first:last``. Cascade ``c`` gets ``status[c]`` and ``results[:, c]``, at first NaN."""
    parameters = len(plan.bounds) + 1  # N is not searched for
    for c in range(first, last):
        start, end, last_minute = windows.starts[c], windows.ends[c], windows.last_minute[c]
        if last_minute < parameters:
            status[c] = statuses.WINDOW_TOO_SHORT
            continue
        if end - start < statuses.FEWEST_ACCOUNTS:  # most of a real feed, so before any other work
            status[c] = statuses.TOO_FEW_POSTS
            continue
        arrivals = arrival_minutes(windows.delay[start:end], windows.account[start:end])
        if len(arrivals) < statuses.FEWEST_ACCOUNTS:
            status[c] = statuses.TOO_FEW_POSTS
        elif arrivals[-1] == 0:
            status[c] = statuses.NO_GROWTH
        else:
            status[c] = _fit_curve(arrivals, last_minute, plan, results[:, c])
            if not is_identified(arrivals, last_minute, parameters, results[:, c]):
                status[c] = statuses.NOT_IDENTIFIED
