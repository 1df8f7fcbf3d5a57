"""The observed curve, and its squared distance from a line through knots, without a grid of minutes.

The curve y(m) counts the accounts that have posted by minute m. It is held as `arrivals`: the minute at
which each account joins it, ascending. Between two knots a model is a straight line, and its squared
error over those minutes splits into three: the error of its mean, the error of its slope, and the
scatter of y about y's own best line. Only the first two depend on the model.
"""

import numpy as np

from rumorshape.cascades.fingerprints import first_posts
from rumorshape.kernels import Floats, Ints, kernel

#: The columns of `spans`, which has a row for each stretch between two knots.
#: A model that goes from u to v over a span has the two residuals
#: ``LEVEL_START·u + LEVEL_END·v − LEVEL`` and ``RISE_WEIGHT·(v − u) − RISE``.
_SPAN_COLUMNS = 6
HOURS, LEVEL_START, LEVEL_END, LEVEL, RISE_WEIGHT, RISE = range(_SPAN_COLUMNS)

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
    """Knots in whole minutes, from zero to `last_minute`. A higher `detail` gives more of them.

    Each span is limited three ways: by the time elapsed, by the whole window, and by the accounts it adds.
    """
    accounts = len(arrivals)
    most_arrivals = int(2.0 * accounts / detail) + 1
    stretch = 1.0 + 6.0 / detail
    first_minutes = max(1.0, arrivals[accounts // 2] / detail)
    most_minutes = np.ceil(1.5 * last_minute / detail)
    knots = np.empty(8 * detail + 32)  # more than those limits can give at the longest horizon
    knots[0] = 0.0
    count, arrived = 1, 0
    while knots[count - 1] < last_minute:
        now = knots[count - 1]
        while arrived < accounts and arrivals[arrived] <= now:
            arrived += 1
        end = min(np.floor(now * stretch + first_minutes), now + most_minutes)
        if arrived + most_arrivals < accounts:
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
    accounts = len(arrivals)
    minute_weight = 1.0 / np.sqrt(knots[-1] + 1.0)  # turns a sum of squares over the minutes into a mean
    spans = np.zeros((len(knots) - 1, _SPAN_COLUMNS))
    scatter, arrived, first_minute = 0.0, 0, 0.0
    for span in range(len(spans)):
        start, length = knots[span], knots[span + 1] - knots[span]
        spans[span, HOURS] = length / 60.0
        last_minute = np.floor(knots[span + 1])
        minutes = last_minute - first_minute + 1.0
        if minutes < 1.0:
            continue
        # Sums over the span of g, g² and g·(m − centre), where g is what y has gained within it.
        arrived_before, total, squares, moment = arrived, 0.0, 0.0, 0.0
        while arrived < accounts and arrivals[arrived] <= last_minute:
            minutes_present = last_minute - arrivals[arrived] + 1.0
            total += minutes_present
            squares += minutes_present * (2 * (arrived - arrived_before) + 1)
            moment += 0.5 * minutes_present * (minutes - minutes_present)
            arrived += 1
        weight = np.sqrt(minutes) * minute_weight
        centre = (0.5 * (first_minute + last_minute) - start) / length
        spans[span, LEVEL_START] = weight * (1.0 - centre)
        spans[span, LEVEL_END] = weight * centre
        spans[span, LEVEL] = weight * (arrived_before + total / minutes) / accounts
        scatter += squares - total * total / minutes
        if minutes > 1.0:
            spread = np.sqrt(minutes * (minutes * minutes - 1.0) / 12.0)  # √Σ(m − centre)²
            spans[span, RISE_WEIGHT] = minute_weight * spread / length
            spans[span, RISE] = minute_weight * moment / spread / accounts
            scatter -= (moment / spread) ** 2
        first_minute = last_minute + 1.0
    return spans, max(scatter, 0.0) * (minute_weight / accounts) ** 2


@kernel
def best_scale(spans: Floats, values: Floats) -> tuple[float, float]:
    """The multiple of `values`, one at each knot, that is closest to the curve, and its squared residuals."""
    model_squares, cross, curve_squares = 0.0, 0.0, 0.0
    for span in range(len(spans)):
        level = spans[span, LEVEL_START] * values[span] + spans[span, LEVEL_END] * values[span + 1]
        rise = spans[span, RISE_WEIGHT] * (values[span + 1] - values[span])
        model_squares += level * level + rise * rise
        cross += level * spans[span, LEVEL] + rise * spans[span, RISE]
        curve_squares += spans[span, LEVEL] ** 2 + spans[span, RISE] ** 2
    return cross / model_squares, max(curve_squares - cross * cross / model_squares, 0.0)
