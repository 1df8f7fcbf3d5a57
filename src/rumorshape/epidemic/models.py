"""The models as the optimiser sees them: unknowns, their bounds, and where the search starts.

Every unknown is positive and is searched on a logarithmic scale. N is not among them: the equations in
shares do not contain it, so its best value follows from the curve by linear least squares.
"""

from typing import NamedTuple

import numpy as np

from rumorshape.epidemic.equations import Rates, State
from rumorshape.kernels import Floats, kernel

#: The unknowns. Sizes are relative to S₀, and the odds are (1−p)/p and (1−l)/l. SI frees the first two.
BETA, I_RATIO, B, RHO, EPSILON, P_ODDS, L_ODDS, E_RATIO, Z_RATIO = range(9)
UNKNOWNS = 9
RATES = (BETA, B, RHO, EPSILON)

SLOWEST_RATE, FASTEST_RATE = 1e-8, 600.0


class Model(NamedTuple):
    """`starts` has a row for each lane, with rates per half-time: the time to half the final size."""

    starts: Floats
    lowest: Floats
    highest: Floats


@kernel
def initial_value_problem(unknowns: Floats) -> tuple[State, Rates]:
    """The initial shares and the rates that `unknowns` stand for."""
    S = 1.0 / (1.0 + unknowns[E_RATIO] + unknowns[I_RATIO] + unknowns[Z_RATIO])
    state = S, S * unknowns[E_RATIO], S * unknowns[I_RATIO], S * unknowns[Z_RATIO]
    p, l = 1.0 / (1.0 + unknowns[P_ODDS]), 1.0 / (1.0 + unknowns[L_ODDS])
    return state, (unknowns[BETA], unknowns[B], unknowns[RHO], unknowns[EPSILON], p, l)


SI = Model(
    starts=np.array([(rate, ratio) for rate in (0.03, 0.3, 1.5, 6.0) for ratio in (0.003, 0.1, 0.5, 3.0)]),
    lowest=np.array([SLOWEST_RATE, 1e-7]),
    highest=np.array([FASTEST_RATE, 1e7]),
)

SEIZ = Model(
    starts=np.exp(np.random.default_rng(0).normal([-2, -4, -2, -1, -1, 0, 0, 0, -2], 1.5, (16, 9))),
    lowest=np.array([SLOWEST_RATE, 1e-5, SLOWEST_RATE, SLOWEST_RATE, SLOWEST_RATE, 1e-4, 1e-4, 1e-5, 1e-5]),
    highest=np.array([FASTEST_RATE, 1e3, FASTEST_RATE, FASTEST_RATE, FASTEST_RATE, 1e4, 1e4, 1e3, 1e3]),
)
