"""Fits for a batch of cascades, and the curves that go with a fit."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from rumorshape.cascades import Cascades
from rumorshape.cascades.fingerprints import first_posts
from rumorshape.epidemic.curve import MINUTE_SLACK
from rumorshape.epidemic.equations import trajectory
from rumorshape.epidemic.models import SEIZ, SI
from rumorshape.epidemic.search import FEWEST_ACCOUNTS, fit_cascades
from rumorshape.errors import LimitError, OptionError
from rumorshape.kernels import Floats, Ints, run_in_slices

#: The longest horizon that can be fitted: over a century.
MAX_HOURS = 1_000_000

#: The columns that a fit has after ``status`` and ``rmse``.
PARAMETERS = {
    "si": ("beta", "S0", "I0", "N"),
    "seiz": ("beta", "b", "rho", "epsilon", "p", "l", "S0", "E0", "I0", "Z0", "N", "r_si"),
}

#: What each status means, in the order of the codes in `search`. The first two come with parameters.
STATUSES = {
    "converged": "The search had stopped finding noticeably better curves.",
    "still improving": "The search ran out of steps. The fit and its RMSE hold, but a closer fit may exist.",
    "too few posts": f"Fewer than {FEWEST_ACCOUNTS} accounts had posted. Try a longer --horizon.",
    "window too short": "The window has fewer minutes than the model has unknowns: 3 for SI, 10 for SEIZ. "
    "Give a longer --horizon, or observe for longer.",
    "no growth": "Every account posted at the same moment as the root. Check the precision of the times.",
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
    """
    columns = parameters_of(model)
    minutes = np.floor(np.broadcast_to(_checked(hours), len(cascades)) * 60.0 + MINUTE_SLACK)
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


def solve(model: str, fitted: Mapping[str, Any], times_hours: ArrayLike) -> pl.DataFrame:
    """The compartments of a `fitted` row at each of `times_hours`: ``hours, S, E, I, Z`` (SI: S and I)."""
    given = {name: fitted.get(name) for name in parameters_of(model) if name in _RATES + _SIZES}
    for name, value in given.items():
        if value is None or not 0 <= value <= (1 if name in ("p", "l") else sys.float_info.max):
            raise OptionError(f"The row's {name} is {value}. Give a row that has a fit of {model.upper()}.")
    values: dict[str, Any] = dict.fromkeys(_RATES + _SIZES, 0.0) | {"p": 1.0} | given
    times = _checked(times_hours).ravel()
    N = sum(values[name] for name in _SIZES) or 1.0
    state: Any = tuple(float(values[name] / N) for name in _SIZES)
    rates: Any = tuple(float(values[name]) for name in _RATES)
    rows = trajectory(state, rates, np.unique(times), 1e-6)
    sizes = N * rows[np.searchsorted(rows[:, 0], times), 1:]
    compartments = {name[0]: sizes[:, k] for k, name in enumerate(_SIZES) if name in given}
    return pl.DataFrame({"hours": times, **compartments})


def observed_curve(cascades: Cascades, position: int, times_hours: ArrayLike) -> Ints:
    """How many accounts had posted in the cascade at `position` by each of `times_hours`."""
    posts = slice(cascades.offsets[position], cascades.offsets[position + 1])
    minutes = cascades.delay[posts][first_posts(cascades.account[posts])] / 60.0
    return np.searchsorted(minutes, np.asarray(times_hours, np.float64) * 60.0 + MINUTE_SLACK, side="right")


def parameters_of(model: str) -> tuple[str, ...]:
    """The `PARAMETERS` of `model`, or `OptionError` if there is no such model."""
    if model not in PARAMETERS:
        raise OptionError(f"--model is {model!r}. Give {' or '.join(PARAMETERS)}.")
    return PARAMETERS[model]


def _checked(hours: ArrayLike) -> Floats:
    values = np.asarray(hours, np.float64)
    if not np.all(values >= 0):
        raise OptionError(f"A time of {values.min()} hours cannot be used. Give zero or more.")
    if np.any(values > MAX_HOURS):
        raise LimitError(
            f"A horizon of {values.max():,.0f} hours is past an epidemic model's limit of {MAX_HOURS:,}. "
            "Give a shorter --horizon."
        )
    return values
