"""The fit of one curve: many starts on coarse knots, the best on finer ones, then an accurate check."""

import numpy as np

from rumorshape.epidemic import lanes
from rumorshape.epidemic.curve import arrival_minutes, best_scale, place_knots, summarise
from rumorshape.epidemic.descent import descend
from rumorshape.epidemic.equations import trajectory
from rumorshape.epidemic.lanes import WIDTH, every, get, put
from rumorshape.epidemic.models import RATES, UNKNOWNS, Model, initial_value_problem
from rumorshape.kernels import Bytes, Floats, Ints, kernel

CONVERGED, STILL_IMPROVING, TOO_FEW_POSTS, WINDOW_TOO_SHORT, NO_GROWTH = range(5)
FEWEST_ACCOUNTS = 3

_ROUNDS = ((8, 14, 4), (16, 8, 1), (32, 4, 1))


@kernel
def _fit_curve(arrivals: Floats, last_minute: float, model: Model, result: Floats) -> int:
    size, free = len(arrivals), len(model.lowest)
    half_time = max(arrivals[size // 2], 1.0) / 60.0
    unknowns = lanes.empty((UNKNOWNS,))
    for k in range(UNKNOWNS):
        unknowns[k] = every(0.0)
    for k in range(free):
        for lane in range(WIDTH):
            start = model.starts[lane, k] / (half_time if k in RATES else 1.0)
            unknowns[k] = put(unknowns[k], lane, min(max(start, model.lowest[k]), model.highest[k]))
    damping = every(0.1)
    order = np.empty(WIDTH, np.int64)
    for detail, moves, kept in _ROUNDS:
        spans, scatter = summarise(arrivals, place_knots(arrivals, last_minute, float(detail)))
        loss, damping = descend(unknowns, damping, model, spans, moves)
        for lane in range(WIDTH):
            rank = 0
            for other in range(WIDTH):
                rank += (get(loss, other), other) < (get(loss, lane), lane)
            order[rank] = lane
        for k in range(free):
            old = unknowns[k]
            for lane in range(WIDTH):
                unknowns[k] = put(unknowns[k], lane, get(old, order[lane % kept]))
        for lane in range(WIDTH):
            damping = put(damping, lane, 1e-4 * 1e4 ** ((lane // kept + 0.5) * kept / WIDTH))
    best = np.empty(UNKNOWNS)
    for k in range(UNKNOWNS):
        best[k] = get(unknowns[k], 0)
    state, rates = initial_value_problem(best)
    rows = trajectory(state, rates, np.full(1, last_minute / 60.0), 2e-4)
    knots, values = np.empty(len(rows)), np.empty(len(rows))
    for row in range(len(rows)):
        knots[row], values[row] = rows[row, 0] * 60.0, rows[row, 3]
    knots[-1] = last_minute
    spans, scatter = summarise(arrivals, knots)
    scale, squares = best_scale(spans, values)
    result[0] = size * np.sqrt(squares + scatter)
    for k in range(6):
        result[1 + k] = rates[k]
    for k in range(4):
        result[7 + k] = size * scale * state[k]
    return CONVERGED


@kernel
def fit_cascades(
    starts: Ints,
    ends: Ints,
    delay: Floats,
    account: Ints,
    minutes: Floats,
    model: Model,
    status: Bytes,
    results: Floats,
) -> None:
    for c in range(len(starts)):
        if minutes[c] <= len(model.lowest):
            status[c] = WINDOW_TOO_SHORT
        elif ends[c] - starts[c] < FEWEST_ACCOUNTS:
            status[c] = TOO_FEW_POSTS
        else:
            arrivals = arrival_minutes(delay[starts[c] : ends[c]], account[starts[c] : ends[c]], minutes[c])
            if len(arrivals) < FEWEST_ACCOUNTS:
                status[c] = TOO_FEW_POSTS
            elif arrivals[-1] == 0:
                status[c] = NO_GROWTH
            else:
                status[c] = _fit_curve(arrivals, minutes[c], model, results[c])
