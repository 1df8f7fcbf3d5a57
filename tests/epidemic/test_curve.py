import numpy as np
import pytest
from epidemic.naive import bursts, stars

from rumorshape import epidemic
from rumorshape.epidemic.least_squares.curve import arrival_minutes, best_scale, place_knots, summarise
from rumorshape.errors import OptionError


def test_the_curve_counts_each_account_once_and_each_unknown_account_apart():
    cascades = stars([10], [30, 60, 61, 120, 7200], accounts=[5, 7, 7, 8, 7, 0, 0, 8])
    assert epidemic.observed_curve(cascades, 1, [0, 1 / 60, 2 / 60, 5]).tolist() == [1, 2, 4, 4]
    assert epidemic.observed_curve(cascades, "1", [0, "1m", "2m", "5h"]).tolist() == [1, 2, 4, 4]
    assert arrival_minutes(cascades.delay[2:], cascades.account[2:]).tolist() == [0, 1, 2, 2]


@pytest.mark.parametrize(("cascade", "times"), [([0, 1], [1]), (0, [np.nan])])
def test_the_curve_is_of_one_cascade_at_known_times(cascade, times):
    with pytest.raises(OptionError):
        epidemic.observed_curve(stars([10], [30]), cascade, times)


@pytest.mark.parametrize("seed", range(20))
def test_spans_give_the_error_over_every_minute(seed):
    rng = np.random.default_rng(seed)
    last = int(rng.integers(3, 500))
    arrivals = np.sort(np.r_[0.0, rng.integers(0, last + 1, 80)])
    # Whole and fractional knots, some with no minute between them.
    knots = np.unique(np.r_[0, last, rng.integers(0, last, 5), last * rng.random(25) ** 3])
    values = np.sort(rng.random(len(knots)))

    minutes = np.arange(last + 1)
    line, counts = np.interp(minutes, knots, values), np.searchsorted(arrivals, minutes, side="right")
    multiple = line @ counts / (line @ line)

    spans, scatter = summarise(arrivals, knots)
    scale, squares = best_scale(spans, values)
    assert scale * len(arrivals) == pytest.approx(multiple)
    assert (squares + scatter) * len(arrivals) ** 2 == pytest.approx(np.mean((multiple * line - counts) ** 2))


@pytest.mark.parametrize("hours", [0.05, 4, epidemic.MAX_HOURS])
@pytest.mark.parametrize("detail", [8, 24])
def test_knots_span_the_window_and_are_few_at_any_horizon(hours, detail):
    rng, last = np.random.default_rng(0), hours * 60.0
    for _ in range(50):
        arrivals = np.sort(np.r_[0, np.ceil(bursts(rng, hours) / 60)])
        knots = place_knots(arrivals[arrivals <= last], last, detail)
        assert (knots[0], knots[-1]) == (0, last)
        assert np.diff(knots).min() >= 1
        assert len(knots) <= 6 * detail
