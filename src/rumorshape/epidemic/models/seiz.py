"""SEIZ (Jin et al. 2013): the exposed may post later, and skeptics never do.

The equations and their step are in `epidemic.equations`, which the least-squares fit uses too.
"""

from rumorshape.epidemic.equations import Rates, adopt, meet, r_si
from rumorshape.epidemic.models.definition import FIRST_UNKNOWN, POSTS, Dimension, Model, points
from rumorshape.kernels import Floats, inlined_kernel, kernel

BETA, B, RHO, EPSILON, P_ODDS, L_ODDS, S0, E0, I0, Z0, N, R_SI = range(FIRST_UNKNOWN, FIRST_UNKNOWN + 12)
# The state, in which S, E, I and Z are shares of N.
P, L, S, E, I, Z, NEWLY_EXPOSED, I_BEFORE = range(R_SI + 1, R_SI + 9)


@inlined_kernel
def _rates(table: Floats, k: int) -> Rates:
    return table[BETA, k], table[B, k], table[RHO, k], table[EPSILON, k], table[P, k], table[L, k]


@kernel
def begin(table: Floats) -> None:
    for k in points(table):
        table[N, k] = table[S0, k] + table[E0, k] + table[I0, k] + table[Z0, k]
        for compartment in range(4):
            table[S + compartment, k] = table[S0 + compartment, k] / table[N, k]
        table[P, k] = table[P_ODDS, k] / (1.0 + table[P_ODDS, k])
        table[L, k] = table[L_ODDS, k] / (1.0 + table[L_ODDS, k])
        table[R_SI, k] = r_si(_rates(table, k))


@kernel
def advance(table: Floats, hours: float, _seen: float) -> None:
    """`equations.step`, a part at a time, which is faster. Nobody leaves I, so the posts are its change."""
    for k in points(table):
        table[I_BEFORE, k] = table[I, k]
        table[E, k], table[I, k] = adopt(table[E, k], table[I, k], _rates(table, k), 0.5 * hours)
    for k in points(table):
        table[S, k], table[I, k], table[Z, k], table[NEWLY_EXPOSED, k] = meet(
            table[S, k], table[I, k], table[Z, k], _rates(table, k), hours
        )
    for k in points(table):
        exposed, table[I, k] = adopt(table[E, k], table[I, k], _rates(table, k), 0.5 * hours)
        table[E, k] = exposed + table[NEWLY_EXPOSED, k]
        table[POSTS, k] = table[N, k] * (table[I, k] - table[I_BEFORE, k])


MODEL = Model(
    title="SEIZ",
    unknowns={
        "beta": Dimension.RATE,
        "b": Dimension.RATE,
        "rho": Dimension.RATE,
        "epsilon": Dimension.RATE,
        "p": Dimension.CHANCE,
        "l": Dimension.CHANCE,
        "S0": Dimension.SIZE,
        "E0": Dimension.SIZE,
        "I0": Dimension.SIZE,
        "Z0": Dimension.SIZE,
    },
    derived=("N", "r_si"),
    essential=("r_si", "beta", "b", "rho", "epsilon", "p", "l", "S0"),
    begin=begin,
    advance=advance,
    exact=False,
    starts=[
        (0.1, 20, 2, 0.02, 20, 0.8, 0.3, 2, 0.1, 0.007, 3),
        (0.3, 0.009, 200, 0.001, 0.5, 100, 0.2, 0.3, 0.7, 30, 1e-7),
        (0.3, 0.02, 300, 0.001, 0.5, 90, 0.02, 0.04, 1, 0.03, 3e-6),
        (0.3, 1, 30, 200, 0.06, 3, 1, 1, 0.1, 0.02, 1e-7),
        (0.3, 10, 10, 0.007, 4, 1, 1000, 30, 3e-5, 0.0005, 0.0007),
        (0.3, 10, 50, 0.8, 1, 3, 0.05, 1, 0.001, 5e-6, 8e-5),
        (0.3, 20, 2, 2, 1, 0.5, 500, 1, 0.0007, 0.0001, 0.02),
        (0.3, 80, 4, 90, 0.001, 300, 1000, 100, 9e-5, 1e-7, 100),
        (0.3, 200, 300, 2, 0.3, 0.9, 3, 4, 0.06, 5e-6, 5e-6),
        (0.3, 300, 300, 300, 0.001, 40, 200, 100, 0.06, 1e-7, 9e-5),
        (0.5, 0.001, 10, 200, 0.001, 0.2, 3, 2, 0.4, 4e-6, 0.0003),
        (0.5, 0.01, 20, 0.02, 0.05, 40, 1000, 100, 0.02, 60, 2e-6),
        (0.5, 0.02, 60, 0.001, 0.7, 20, 0.4, 0.04, 2, 0.001, 1e-7),
        (0.5, 3, 10, 0.001, 0.1, 4, 300, 100, 0.1, 0.1, 0.02),
        (0.7, 0.2, 2, 6, 2, 0.9, 2, 1, 0.3, 0.002, 0.02),
        (0.7, 300, 60, 0.05, 1, 1000, 1000, 100, 0.002, 7e-5, 100),
        (0.9, 0.001, 6, 0.004, 4, 0.02, 1000, 100, 0.9, 0.002, 1e-7),
        (0.9, 0.02, 40, 300, 1, 20, 1000, 100, 0.8, 3, 1e-7),
        (0.9, 0.2, 30, 300, 9, 0.09, 1000, 100, 0.7, 0.03, 1e-7),
        (0.9, 0.4, 300, 0.001, 5, 1, 0.2, 0.1, 0.9, 0.002, 1e-7),
        (0.9, 3, 300, 40, 0.002, 10, 0.2, 0.4, 0.6, 2e-5, 1e-7),
        (0.9, 300, 10, 0.07, 0.1, 200, 1000, 100, 0.01, 0.004, 100),
        (0.9, 300, 10, 300, 0.04, 70, 1000, 100, 0.02, 0.007, 100),
        (0.9, 300, 200, 300, 1, 0.5, 1000, 100, 0.001, 5e-5, 30),
    ],
)
