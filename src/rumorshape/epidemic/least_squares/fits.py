"""Fits for a batch of cascades, and the curves that go with a fit."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.cascades.fingerprints import first_posts
from rumorshape.checks import check_choice
from rumorshape.epidemic.bins import position_of
from rumorshape.epidemic.equations import State, trajectory
from rumorshape.epidemic.horizons import Times, checked_hours, in_hours
from rumorshape.epidemic.least_squares.columns import NAMES, RATE_NAMES, SIZE_NAMES
from rumorshape.epidemic.least_squares.curve import MINUTE_SLACK
from rumorshape.epidemic.least_squares.search import Windows, fit_cascades
from rumorshape.epidemic.least_squares.unknowns import SEIZ, SI
from rumorshape.epidemic.statuses import FEWEST_ACCOUNTS, STATUSES
from rumorshape.errors import OptionError
from rumorshape.kernels import Ints, run_in_slices

#: The columns that a fit has after ``status`` and ``rmse``.
PARAMETERS = {
    "si": ("beta", "S0", "I0", "N"),
    "seiz": (*RATE_NAMES, *SIZE_NAMES, "N", "r_si"),
}

_PLANS = {"si": SI, "seiz": SEIZ}
# SI is SEIZ with these values.
_FIXED_IN_SI = {"b": 0.0, "rho": 0.0, "epsilon": 0.0, "p": 1.0, "l": 0.0, "E0": 0.0, "Z0": 0.0}
# A fit takes about as long as reading this many posts.
_POSTS_PER_FIT = 10_000
_FITS_PER_SLICE = 100
_SOLVER_TOLERANCE = 1e-6
# Far above any fitted rate or size, and low enough that the solver does not overflow.
_LARGEST_PARAMETER = 1e30


def fit(cascades: Cascades, model: str, hours: Times, jobs: int | None = None) -> pl.DataFrame:
    """Fit `model` to each cascade's first `hours`, row for row: ``status``, ``rmse`` and `PARAMETERS`.

    `hours` is one horizon or one for each cascade. Where there is no fit, all but the status is null.

    >>> fit(rs.read(rs.simulate(2)), "si", 4.0).columns
    ['status', 'rmse', 'beta', 'S0', 'I0', 'N']
    """
    _check_cascades(cascades)
    check_choice("model", model, PARAMETERS)
    horizons = checked_hours(in_hours(hours))
    if horizons.shape not in ((), (len(cascades),)):
        raise OptionError(
            f"hours has {horizons.size:,} values for {len(cascades):,} cascades. Give one, or one for each."
        )
    last_minute = np.floor(np.broadcast_to(horizons, len(cascades)) * 60.0 + MINUTE_SLACK)
    starts, ends = cascades.offsets[:-1], cascades.ends(last_minute / 60.0)
    windows = Windows(starts, ends, last_minute, cascades.delay, cascades.account)
    status = np.empty(len(cascades), np.uint8)
    results = np.full((len(NAMES), len(cascades)), np.nan)

    def work(first: int, last: int) -> None:
        fit_cascades(windows, first, last, _PLANS[model], status, results)

    sizes = ends - starts
    cost = np.concatenate([[0], np.cumsum(sizes + _POSTS_PER_FIT * (sizes >= FEWEST_ACCOUNTS))])
    grain = _FITS_PER_SLICE * _POSTS_PER_FIT
    run_in_slices(work, cost, grain=grain, jobs=jobs, description=f"Fitting {model.upper()}")

    columns = {name: results[NAMES.index(name)] for name in ("rmse", *PARAMETERS[model])}
    return pl.DataFrame({"status": pl.Series(list(STATUSES)).gather(status), **columns}, nan_to_null=True)


def solve(model: str, fitted: Mapping[str, Any] | pl.DataFrame, times_hours: Times) -> pl.DataFrame:
    """The compartments of a fit at each time: ``hours, S, E, I, Z`` for ``seiz``, or only S and I for ``si``.

    `fitted` is one row of `rs.fit`, as a table or a dictionary. `times_hours` are hours or durations.

    >>> solve("si", {"beta": 1, "S0": 99, "I0": 1}, [0, "1d"])["I"].round().to_list()
    [1.0, 100.0]
    """
    check_choice("model", model, PARAMETERS)
    values = _FIXED_IN_SI | _checked_parameters(model, fitted)
    times = checked_hours(in_hours(times_hours)).ravel()
    N = sum(values[name] for name in SIZE_NAMES) or 1.0
    shares = State(*(values[name] / N for name in SIZE_NAMES))
    beta, b, rho, epsilon, p, l = (values[name] for name in RATE_NAMES)
    solved = trajectory(shares, (beta, b, rho, epsilon, p, l), np.unique(times), _SOLVER_TOLERANCE)
    at_times = np.searchsorted(solved.hours, times)
    compartments = State._fields if model == "seiz" else ("S", "I")
    return pl.DataFrame(
        {"hours": times} | {name: N * getattr(solved, name)[at_times] for name in compartments}
    )


def observed_curve(cascades: Cascades, cascade: str | int, times_hours: Times) -> Ints:
    """How many accounts had posted in `cascade`, an id or a position, by each of these hours or durations.

    >>> cascades = rs.read(pl.DataFrame({"cascade": "a", "time": [0, 20, 90]}), time_unit="min")
    >>> observed_curve(cascades, "a", [0, "30m", 2]).tolist()
    [1, 2, 3]
    """
    _check_cascades(cascades)
    times = in_hours(times_hours)
    if np.isnan(times).any():
        raise OptionError("A time is missing. Give a number of hours, or a duration such as '4h'.")
    one = cascades[position_of(cascade, cascades.ids)]
    arrival_minutes = one.delay[first_posts(one.account)] / 60.0
    return np.searchsorted(arrival_minutes, times * 60.0 + MINUTE_SLACK, side="right")


def _check_cascades(cascades: object) -> None:
    if not isinstance(cascades, Cascades):
        raise OptionError(f"cascades is a {type(cascades).__name__}. Give what rs.read returns.")


def _checked_parameters(model: str, fitted: object) -> dict[str, float]:
    """The rates and initial sizes of `model` in the row `fitted`."""
    if isinstance(fitted, pl.DataFrame) and fitted.height == 1:
        fitted = fitted.row(0, named=True)
    if not isinstance(fitted, Mapping):
        raise OptionError("fitted is not one row of a fit. Give one, such as fits[0].")
    advice = f"Give a row that has a fit of {model.upper()}."
    # A row of likelihood names its model. A row of least squares does not, but only SEIZ has an R_SI.
    fitted_model = fitted.get("model", model if fitted.get("r_si") is None else "seiz")
    if fitted_model != model:
        raise OptionError(f"The row's model is {fitted_model!r}. {advice}")
    values = {}
    for name in RATE_NAMES + SIZE_NAMES:
        if name in PARAMETERS[model]:
            value = fitted.get(name)
            highest = 1.0 if name in ("p", "l") else _LARGEST_PARAMETER
            if not (isinstance(value, Real) and 0 <= float(value) <= highest):
                raise OptionError(f"The row's {name} is {value!r}. {advice}")
            values[name] = float(value)
    return values
