"""The fit of one series: many starts, ever fewer of them, then the walks that give intervals."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rumorshape.epidemic import statuses
from rumorshape.epidemic.likelihood.descent import NO_PIN, Problem, descend, settle
from rumorshape.epidemic.likelihood.profiles import allowance, interval_end, is_pinned
from rumorshape.epidemic.models.definition import POINTS, ROWS, Kind
from rumorshape.kernels import Bytes, Floats, Ints, kernel


class Job(NamedTuple):
    """A `Model` as the kernels take it, and what is asked of it."""

    kinds: Ints
    starts: Floats
    #: Rows of the model's table: those that must be pinned down, and those that get intervals.
    essential: Ints
    wanted: Ints
    exact: bool
    begin: Callable[[Floats], None]
    advance: Callable[[Floats, float, float], None]


class Results(NamedTuple):
    """A row for each series, all NaN at first, but for `expected`, which has an entry for each bin."""

    status: Bytes
    loglik: Floats
    estimates: Floats
    #: ``[series, wanted row, low or high]``
    intervals: Floats
    expected: Floats


class Optima(NamedTuple):
    """Where each start ended. One that was dropped on the way has an infinite loss."""

    xs: Floats
    losses: Floats
    cuts: Ints
    #: The first column of `Problem.values` at each.
    values: Floats
    best: int


_RATE, _SIZE, _FLOW = int(Kind.RATE), int(Kind.SIZE), int(Kind.FLOW)
_DISPERSIONS = (1e-8, 1e3)
_FIRST_DISPERSION = 0.5
_FIRST_MOVES, _LATER_MOVES, _FINALISTS = 8, 4, 3


@kernel
def _pose(job: Job, hours: Floats, counts: Floats, posts: float) -> Problem:
    shortest, longest, window, elapsed = math.inf, 0.0, 0.0, 0.0
    for bin in range(len(hours)):
        elapsed += hours[bin]
        if not math.isnan(counts[bin]):
            shortest, longest, window = min(shortest, hours[bin]), max(longest, hours[bin]), elapsed
    steps = np.ones(len(hours), np.int64)
    for bin in range(0 if job.exact else len(hours)):  # a gap may be many bins long
        steps[bin] = min(math.ceil(hours[bin] / longest), 100)

    lowest, highest = np.empty(len(job.kinds) + 1), np.empty(len(job.kinds) + 1)
    lowest[0], highest[0] = math.log(_DISPERSIONS[0]), math.log(_DISPERSIONS[1])
    for j in range(len(job.kinds)):
        if job.kinds[j] == _RATE:
            low, high = 1e-5 / window, 10.0 / shortest
        elif job.kinds[j] == _SIZE:
            low, high = 1e-10 * posts, 1e4 * posts
        elif job.kinds[j] == _FLOW:
            low, high = 1e-10 * posts / window, 10.0 * posts / shortest
        else:
            low, high = 1e-4, 1e4
        lowest[j + 1], highest[j + 1] = math.log(low), math.log(high)
    values = np.zeros((ROWS + len(hours), POINTS))
    return Problem(hours, counts, steps, lowest, highest, values, job.exact, job.begin, job.advance)


@kernel
def _scale_start(job: Job, problem: Problem, start: Floats, posts: float, x: Floats) -> None:
    hours, arrived = 0.0, 0.0
    for bin in range(len(problem.hours)):
        if arrived >= start[0] * posts:
            break
        hours += problem.hours[bin]
        arrived += 0.0 if math.isnan(problem.counts[bin]) else problem.counts[bin]
    x[0] = math.log(_FIRST_DISPERSION)
    for j in range(1, len(x)):
        kind = job.kinds[j - 1]
        unit = (posts if kind in (_SIZE, _FLOW) else 1.0) / (hours if kind in (_RATE, _FLOW) else 1.0)
        x[j] = min(max(math.log(start[j] * unit), problem.lowest[j]), problem.highest[j])


@kernel
def _ranking(losses: Floats) -> Ints:
    """The positions of `losses`, lowest first. Numba's own sort takes seconds to compile."""
    ranking = np.empty(len(losses), np.int64)
    for one in range(len(losses)):
        rank = 0
        for other in range(len(losses)):
            rank += (losses[other], other) < (losses[one], one)
        ranking[rank] = one
    return ranking


@kernel
def _search(job: Job, problem: Problem, posts: float) -> tuple[Optima, bool]:
    """Race the starts, halving their number after each round. Also say whether the winner converged."""
    count = len(job.starts)
    xs, losses, dampings = np.empty((count, len(problem.lowest))), np.zeros(count), np.ones(count)
    cuts, values = np.ones(count, np.int64), np.empty((count, len(problem.values)))
    for start in range(count):
        _scale_start(job, problem, job.starts[start], posts, xs[start])
    finalists = min(_FINALISTS, (count + 1) // 2)
    running, moves = _ranking(losses), _FIRST_MOVES
    while len(running) > finalists:
        for start in running:
            losses[start], dampings[start], _ = descend(
                problem, xs[start], cuts[start], NO_PIN, dampings[start], moves, math.inf
            )
        ranking, kept = _ranking(losses), max((len(running) + 1) // 2, finalists)
        for start in ranking[kept:]:
            losses[start] = math.inf
        running, moves = ranking[:kept], _LATER_MOVES
    best_loss, best_converged = math.inf, False
    for start in running:
        losses[start], cuts[start], converged = settle(problem, xs[start], cuts[start], NO_PIN, best_loss)
        for row in range(len(problem.values)):
            values[start, row] = problem.values[row, 0]
        if losses[start] < best_loss:
            best_loss, best_converged = losses[start], converged
    return Optima(xs, losses, cuts, values, _ranking(losses)[0]), best_converged


@kernel
def _is_identified(job: Job, problem: Problem, optima: Optima, highest: float) -> bool:
    xs, losses, cuts, values, best = optima
    for row in job.essential:
        for other in range(len(xs)):
            factor = values[other, row] / values[best, row] if losses[other] < highest else 1.0
            if max(factor, 1.0 / factor) > statuses.PINNED_WITHIN:
                return False
    for row in job.essential:
        if not is_pinned(problem, xs[best], cuts[best], row, math.log(values[best, row]), highest):
            return False
    return True


@kernel
def _interval_end(problem: Problem, optima: Optima, highest: float, row: int, direction: float) -> float:
    """The walk starts from the best fit, unless another within the interval lies clearly further out."""
    xs, losses, cuts, values, best = optima
    start = best
    for other in range(len(xs)):
        if losses[other] < highest and direction * math.log(values[other, row] / values[start, row]) > 0.1:
            start = other
    value, bounds = math.log(values[start, row]), (losses[best], losses[start], highest)
    return math.exp(interval_end(problem, xs[start], cuts[start], row, value, bounds, direction))


@kernel
def _fit(job: Job, hours: Floats, counts: Floats, series: int, first_bin: int, results: Results) -> int:
    observed, occupied, posts, log_factorials = 0, 0, 0.0, 0.0
    for count in counts:
        if not math.isnan(count):
            observed, occupied, posts = observed + 1, occupied + (count > 0.0), posts + count
            log_factorials += math.lgamma(count + 1.0)
    unknowns = len(job.kinds) + 1
    if posts < statuses.FEWEST_POSTS:
        return statuses.TOO_FEW_POSTS
    if observed < unknowns + 2:
        return statuses.WINDOW_TOO_SHORT
    if occupied < 2:
        return statuses.NO_GROWTH

    problem = _pose(job, hours, counts, posts)
    optima, converged = _search(job, problem, posts)
    results.loglik[series] = -optima.losses[optima.best] - log_factorials
    for row in range(results.estimates.shape[1]):
        results.estimates[series, row] = optima.values[optima.best, row]
    for bin in range(len(hours)):
        results.expected[first_bin + bin] = optima.values[optima.best, ROWS + bin]

    highest = optima.losses[optima.best] + allowance(observed, unknowns)
    for number, row in enumerate(job.wanted):
        for side in range(2):
            results.intervals[series, number, side] = _interval_end(
                problem, optima, highest, row, 2.0 * side - 1.0
            )
    if not _is_identified(job, problem, optima, highest):
        return statuses.NOT_IDENTIFIED
    return statuses.CONVERGED if converged else statuses.STILL_IMPROVING


@kernel
def fit_series(job: Job, bins: tuple[Ints, Floats, Floats], first: int, last: int, results: Results) -> None:
    """Fit series ``first:last`` of `bins`, which holds their offsets, and each bin's hours and count."""
    offsets, hours, counts = bins
    for series in range(first, last):
        start, end = offsets[series], offsets[series + 1]
        if start == end:
            results.status[series] = statuses.TOO_FEW_POSTS
        else:
            results.status[series] = _fit(job, hours[start:end], counts[start:end], series, start, results)
