"""Slow, obvious twins of the fitter's parts, and cascades to feed it."""

import numpy as np
import polars as pl
from scipy.integrate import solve_ivp

from rumorshape.cascades import Cascades
from rumorshape.cascades.columns import INFO

RATES = ("beta", "b", "rho", "epsilon", "p", "l")
SIZES = ("S0", "E0", "I0", "Z0")


def stars(*delays, accounts=None):
    """A star for each list of delays in seconds, behind a root at zero."""
    delay = np.concatenate([np.empty(0), *(np.r_[0.0, np.sort(some)] for some in delays)])
    offsets = np.cumsum([0, *(len(some) + 1 for some in delays)])
    parent = np.zeros(len(delay), np.int32)
    parent[offsets[:-1]] = -1
    account = np.zeros(len(delay), np.int64) if accounts is None else np.array(accounts, np.int64)
    info = pl.DataFrame({"cascade": np.arange(len(delays)).astype(str)})
    info = info.with_columns(observed_hours=np.full(len(delays), np.inf))
    info = pl.concat([pl.DataFrame(schema=INFO), info], how="diagonal")
    return Cascades(info, offsets, parent, delay, account, np.zeros(len(delay), np.uint8))


def bursts(rng, hours):
    """Delays in one to three bursts of any size, sharpness and timing."""
    window, parts = hours * 3600, []
    for _ in range(rng.integers(1, 4)):
        size = int(10 ** rng.uniform(0.7, 3.5))
        shape = rng.choice([rng.random(size), rng.exponential(1, size), rng.pareto(1, size)])
        start = 0.9 * window * rng.choice([0, rng.random(), rng.random() ** 4])
        parts.append(start + shape * window * 10 ** rng.uniform(-5, -1.5))
    return np.concatenate(parts)


def minute_curve(cascades, position, hours):
    """Every minute up to `hours`, in hours, and the accounts seen by each."""
    first_delay = {}
    for post in range(cascades.offsets[position], cascades.offsets[position + 1]):
        first_delay.setdefault(cascades.account[post] or f"post {post}", cascades.delay[post])
    minutes = np.arange(int(round(hours * 60, 6)) + 1)
    return minutes / 60, np.searchsorted(list(first_delay.values()), minutes * 60, side="right")


def lsoda(row, times):
    """Rows of S, E, I and Z, from the equations as Jin et al. write them."""
    beta, b, rho, epsilon, p, l = (row.get(name, float(name == "p")) for name in RATES)
    start = [row.get(name, 0.0) for name in SIZES]
    N = sum(start)

    def slopes(_, state):
        S, E, I, Z = state.tolist()
        return [
            -beta * S * I / N - b * S * Z / N,
            (1 - p) * beta * S * I / N + (1 - l) * b * S * Z / N - rho * E * I / N - epsilon * E,
            p * beta * S * I / N + rho * E * I / N + epsilon * E,
            l * b * S * Z / N,
        ]

    return solve_ivp(slopes, (0, times[-1]), start, "LSODA", t_eval=times, rtol=1e-9, atol=1e-11).y


def true_rmse(cascades, fits, hours):
    errors = []
    for position, row in enumerate(fits.iter_rows(named=True)):
        times, counts = minute_curve(cascades, position, hours)
        errors.append(np.sqrt(np.mean((lsoda(row, times)[2] - counts) ** 2)))
    return np.array(errors)
