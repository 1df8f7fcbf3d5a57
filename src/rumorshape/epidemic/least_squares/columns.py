"""A fit's result as the kernels hold it: an array with one number for each of `NAMES`."""

from rumorshape.epidemic.equations import Rates, State, r_si
from rumorshape.kernels import Floats, kernel

RATE_NAMES = ("beta", "b", "rho", "epsilon", "p", "l")
SIZE_NAMES = ("S0", "E0", "I0", "Z0")
NAMES = ("rmse", *RATE_NAMES, *SIZE_NAMES, "N", "r_si")
RMSE, BETA, B, RHO, EPSILON, P, L, S0, E0, I0, Z0, N, R_SI = range(len(NAMES))


@kernel
def store(result: Floats, rmse: float, rates: Rates, shares: State, population: float) -> None:
    result[RMSE] = rmse
    result[BETA], result[B], result[RHO], result[EPSILON], result[P], result[L] = rates
    result[S0] = population * shares.S
    result[E0] = population * shares.E
    result[I0] = population * shares.I
    result[Z0] = population * shares.Z
    result[N] = result[S0] + result[E0] + result[I0] + result[Z0]
    result[R_SI] = r_si(rates)


@kernel
def load(result: Floats) -> tuple[Rates, State, float]:
    """The rates, the initial shares and the population, from the rates and initial sizes alone."""
    rates = result[BETA], result[B], result[RHO], result[EPSILON], result[P], result[L]
    population = result[S0] + result[E0] + result[I0] + result[Z0]
    shares = State(
        result[S0] / population, result[E0] / population, result[I0] / population, result[Z0] / population
    )
    return rates, shares, population
