"""The observed curve, and its squared distance from a line through knots, without a grid of minutes.

The curve y(m) counts the accounts that have posted by minute m. It is held as `arrivals`: the minute at
which each account joins it, ascending. Between two knots a model is a straight line, and its squared
error over those minutes splits into three: the error of its mean, the error of its slope, and the
scatter of y about y's own best line. Only the first two depend on the model.
"""

import numpy as np

from rumorshape.cascades.fingerprints import first_posts
from rumorshape.kernels import Floats, Ints, kernel

#: Columns of `spans`. A model that goes from u to v over a span has the two residuals
#: ``LEVEL_START·u + LEVEL_END·v − LEVEL`` and ``RISE_WEIGHT·(v − u) − RISE``.
HOURS, LEVEL_START, LEVEL_END, LEVEL, RISE_WEIGHT, RISE = range(6)

#: Absorbs rounding, so that a post or a horizon exactly on a minute belongs to it. Half a microsecond.
MINUTE_SLACK = 5e-7 / 60


@kernel
def arrival_minutes(delay: Floats, account: Ints) -> Floats:
    """The whole minute by which each account has first posted."""
    arrivals = np.empty(len(delay))
    count = 0
    first = first_posts(account)
    for post in range(len(delay)):
        arrivals[count] = np.ceil(delay[post] / 60.0 - MINUTE_SLACK)
        count += first[post]
    return arrivals[:count]


@kernel
def place_knots(arrivals: Floats, last_minute: float, detail: int) -> Floats:
    """Knots, in minutes. A span adds a bounded share of the accounts and of the time elapsed."""
    size = len(arrivals)
    most_arrivals = int(2.0 * size / detail) + 1
    stretch = 1.0 + 6.0 / detail
    lead = max(1.0, arrivals[size // 2] / detail)
    knots = np.empty(8 * detail + 32)
    knots[0] = 0.0
    count, arrived = 1, 0
    while knots[count - 1] < last_minute:
        now = knots[count - 1]
        while arrived < size and arrivals[arrived] <= now:
            arrived += 1
        end = min(np.floor(now * stretch + lead), now + np.ceil(1.5 * last_minute / detail))
        if arrived + most_arrivals < size:
            end = min(end, arrivals[arrived + most_arrivals] - 1.0)
        knots[count] = min(max(end, now + 1.0), last_minute)
        count += 1
    return knots[:count]


@kernel
def summarise(arrivals: Floats, knots: Floats) -> tuple[Floats, float]:
    """The spans between `knots` (minutes, from zero to the horizon), and the scatter that no line removes.

    The squared residuals and the scatter add up to the mean squared error over every minute, in units of
    the curve's final size. A span owns the whole minutes after its start, up to and including its end.
    """
    size = len(arrivals)
    unit = 1.0 / np.sqrt(knots[-1] + 1.0)
    spans = np.zeros((len(knots) - 1, 6))
    scatter, arrived, first = 0.0, 0, 0.0
    for span in range(len(spans)):
        start, length = knots[span], knots[span + 1] - knots[span]
        spans[span, HOURS] = length / 60.0
        last = np.floor(knots[span + 1])
        minutes = last - first + 1.0
        if minutes < 1.0:
            continue
        # Sums over the span of g, g² and g·(m − centre), where g is what y has gained within it.
        before, total, squares, moment = arrived, 0.0, 0.0, 0.0
        while arrived < size and arrivals[arrived] <= last:
            present = last - arrivals[arrived] + 1.0
            total += present
            squares += present * (2 * (arrived - before) + 1)
            moment += 0.5 * present * (minutes - present)
            arrived += 1
        weight = np.sqrt(minutes) * unit
        centre = (0.5 * (first + last) - start) / length
        spans[span, LEVEL_START] = weight * (1.0 - centre)
        spans[span, LEVEL_END] = weight * centre
        spans[span, LEVEL] = weight * (before + total / minutes) / size
        scatter += squares - total * total / minutes
        if minutes > 1.0:
            spread = np.sqrt(minutes * (minutes * minutes - 1.0) / 12.0)
            spans[span, RISE_WEIGHT] = unit * spread / length
            spans[span, RISE] = unit * moment / spread / size
            scatter -= (moment / spread) ** 2
        first = last + 1.0
    return spans, max(scatter, 0.0) * (unit / size) ** 2


@kernel
def best_scale(spans: Floats, values: Floats) -> tuple[float, float]:
    """The multiple of `values`, one at each knot, that is closest to the curve, and its squared residuals."""
    model, cross, observed = 0.0, 0.0, 0.0
    for span in range(len(spans)):
        level = spans[span, LEVEL_START] * values[span] + spans[span, LEVEL_END] * values[span + 1]
        rise = spans[span, RISE_WEIGHT] * (values[span + 1] - values[span])
        model += level * level + rise * rise
        cross += level * spans[span, LEVEL] + rise * spans[span, RISE]
        observed += spans[span, LEVEL] ** 2 + spans[span, RISE] ** 2
    return cross / model, max(observed - cross * cross / model, 0.0)
