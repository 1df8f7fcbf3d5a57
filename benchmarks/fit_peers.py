"""The same fits by SciPy, on the whole grid of minutes. Its LSODA also judges everyone's RMSE."""

import numba
import numbalsoda
import numpy as np
from scipy.integrate import odeint
from scipy.optimize import least_squares
from scipy.special import expit

SEIZ_COLUMNS = ("beta", "b", "rho", "epsilon", "p", "l", "S0", "E0", "I0", "Z0")


def _slopes(S, E, I, Z, beta, b, rho, epsilon, p, l):
    N = S + E + I + Z
    met_I, met_Z, adopt = beta * S * I / N, b * S * Z / N, rho * E * I / N + epsilon * E
    return -met_I - met_Z, (1 - p) * met_I + (1 - l) * met_Z - adopt, p * met_I + adopt, l * met_Z


_jitted_slopes = numba.njit(_slopes)


@numba.cfunc(numbalsoda.lsoda_sig)
def _compiled_slopes(_time, u, du, k):
    du[0], du[1], du[2], du[3] = _jitted_slopes(u[0], u[1], u[2], u[3], k[0], k[1], k[2], k[3], k[4], k[5])


def by_odeint(values, times):
    """I at `times`, for `values` in the order of `SEIZ_COLUMNS`."""
    rates = values[:6].tolist()  # Python's own floats are quicker than NumPy's, one at a time
    return odeint(lambda state, _: _slopes(*state.tolist(), *rates), values[6:], times, mxstep=10_000)[:, 2]


def by_numbalsoda(values, times):
    states, _ = numbalsoda.lsoda(_compiled_slopes.address, values[6:].copy(), times, data=values[:6].copy())
    return states[:, 2]


def _rate_to_half(times, counts):
    return 1 / max(times[np.searchsorted(counts, counts[-1] / 2)], 1 / 60)


def fit_seiz(solver, times, counts):
    """One bounded search from a start scaled to the curve.

    The loose `ftol` favours the peer's time: it stops, as ours does, once progress is slight.
    """
    rate, size = _rate_to_half(times, counts), counts[-1]
    return least_squares(
        lambda values: solver(values, times) - counts,
        [rate, rate, rate, rate, 0.5, 0.5, size, 0.1 * size, 1, 1],
        bounds=(0, [600] * 4 + [1] * 2 + [1e7] * 4),
        x_scale="jac",
        ftol=1e-3,
        max_nfev=200,
    ).x


def logistic(beta, N, log_odds, times):
    """SI's closed form, where `log_odds` is log(I₀/S₀)."""
    return N * expit(beta * times + log_odds)


def best_si_rmse(times, counts):
    """The best of six unbounded searches."""

    def residuals(x):
        return logistic(np.exp(x[0]), np.exp(x[1]), x[2], times) - counts

    rate = _rate_to_half(times, counts)
    starts = [np.log([rate * k, counts[-1], odds]) for k in (0.05, 0.5, 3) for odds in (0.02, 0.7)]
    with np.errstate(over="ignore", invalid="ignore"):
        cost = min(least_squares(residuals, start, method="lm").cost for start in starts)
    return np.sqrt(2 * cost / len(times))
