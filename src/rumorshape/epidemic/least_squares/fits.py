"""Fits for a batch of cascades, and the curves that go with a fit."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.cascades.fingerprints import first_posts
from rumorshape.epidemic.equations import trajectory
from rumorshape.epidemic.horizons import Times, checked_hours, in_hours
from rumorshape.epidemic.least_squares.curve import MINUTE_SLACK
from rumorshape.epidemic.least_squares.search import fit_cascades
from rumorshape.epidemic.least_squares.unknowns import SEIZ, SI
from rumorshape.epidemic.statuses import FEWEST_ACCOUNTS, STATUSES
from rumorshape.errors import OptionError
from rumorshape.kernels import Floats, Ints, run_in_slices

#: The columns that a fit has after ``status`` and ``rmse``.
PARAMETERS = {
    "si": ("beta", "S0", "I0", "N"),
    "seiz": ("beta", "b", "rho", "epsilon", "p", "l", "S0", "E0", "I0", "Z0", "N", "r_si"),
}

_MODELS = {"si": SI, "seiz": SEIZ}
_RATES = ("beta", "b", "rho", "epsilon", "p", "l")
_SIZES = ("S0", "E0", "I0", "Z0")
_RESULTS = ("rmse", *_RATES, *_SIZES)
# A fit takes about as long as reading this many posts.
_POSTS_PER_FIT = 10_000


def fit(cascades: Cascades, model: str, hours: float | Floats, jobs: int | None = None) -> pl.DataFrame:
    """Fit `model` to each cascade's first `hours`, row for row: ``status``, ``rmse`` and `PARAMETERS`.

    `hours` is one horizon or one for each cascade. Where there is no fit, all but the status is null.

    >>> fit(rs.read(rs.simulate(2)), "si", 4.0).columns
    ['status', 'rmse', 'beta', 'S0', 'I0', 'N']
    """
    columns = parameters_of(model)
    minutes = np.floor(np.broadcast_to(checked_hours(hours), len(cascades)) * 60.0 + MINUTE_SLACK)
    starts, ends = cascades.offsets[:-1], cascades.ends(minutes / 60.0)
    status = np.empty(len(cascades), np.uint8)
    results = np.full((len(_RESULTS), len(cascades)), np.nan)
    posts = starts, ends, cascades.delay, cascades.account, minutes

    def work(first: int, last: int) -> None:
        fit_cascades(posts, first, last, _MODELS[model], status, results)

    sizes = ends - starts
    cost = np.concatenate([[0], np.cumsum(sizes + _POSTS_PER_FIT * (sizes >= FEWEST_ACCOUNTS))])
    run_in_slices(work, cost, grain=100 * _POSTS_PER_FIT, jobs=jobs, description=f"Fitting {model.upper()}")

    beta, b, rho, epsilon, p, l = map(pl.col, _RATES)
    return (
        pl.DataFrame(dict(zip(_RESULTS, results, strict=True)), nan_to_null=True)
        .with_columns(
            status=pl.Series(list(STATUSES)).gather(status),
            N=pl.col("S0") + pl.col("E0") + pl.col("I0") + pl.col("Z0"),
            r_si=((1 - p) * beta + (1 - l) * b) / (rho + epsilon),
        )
        .select("status", "rmse", *columns)
    )


def solve(model: str, fitted: Mapping[str, Any], times_hours: Times) -> pl.DataFrame:
    """The compartments of a `fitted` row of SEIZ or SI: ``hours, S, E, I, Z``, or only S and I.

    `times_hours` are hours or durations.

    >>> solve("si", {"beta": 1, "S0": 99, "I0": 1}, [0, "1d"])["I"].round().to_list()
    [1.0, 100.0]
    """
    given = {name: fitted.get(name) for name in parameters_of(model) if name in _RATES + _SIZES}
    for name, value in given.items():
        if value is None or not 0 <= value <= (1 if name in ("p", "l") else sys.float_info.max):
            raise OptionError(f"The row's {name} is {value}. Give a row that has a fit of {model.upper()}.")
    values: dict[str, Any] = dict.fromkeys(_RATES + _SIZES, 0.0) | {"p": 1.0} | given
    times = checked_hours(in_hours(times_hours)).ravel()
    N = sum(values[name] for name in _SIZES) or 1.0
    state: Any = tuple(float(values[name] / N) for name in _SIZES)
    rates: Any = tuple(float(values[name]) for name in _RATES)
    rows = trajectory(state, rates, np.unique(times), 1e-6)
    sizes = N * rows[np.searchsorted(rows[:, 0], times), 1:]
    compartments = {name[0]: sizes[:, k] for k, name in enumerate(_SIZES) if name in given}
    return pl.DataFrame({"hours": times, **compartments})


def observed_curve(cascades: Cascades, cascade: str | int, times_hours: Times) -> Ints:
    """How many accounts had posted in `cascade`, an id or a position, by each of these hours or durations.

    >>> cascades = rs.read(pl.DataFrame({"cascade": "a", "time": [0, 20, 90]}), time_unit="min")
    >>> observed_curve(cascades, "a", [0, "30m", 2]).tolist()
    [1, 2, 3]
    """
    one = cascades[cascade]
    minutes = one.delay[first_posts(one.account)] / 60.0
    return np.searchsorted(minutes, in_hours(times_hours) * 60.0 + MINUTE_SLACK, side="right")


def parameters_of(model: str) -> tuple[str, ...]:
    """The `PARAMETERS` of `model`, or `OptionError` if there is no such model."""
    if model not in PARAMETERS:
        raise OptionError(
            f"--model is {model!r}, but the paper's fits are only of {' and '.join(PARAMETERS)}."
        )
    return PARAMETERS[model]
