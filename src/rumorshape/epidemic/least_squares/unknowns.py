"""What the search looks for in SI and in SEIZ: the unknowns, their bounds, and where it starts.

Every unknown is positive and is searched on a logarithmic scale. N is not among them: the equations in
shares do not contain it, so its best value follows from the curve by linear least squares.
"""

from typing import NamedTuple

import numpy as np

from rumorshape.epidemic.equations import Rates, State
from rumorshape.kernels import Floats, kernel

UNKNOWNS = 9
#: A ratio is an initial size over S₀, and the odds are (1−p)/p and (1−l)/l. SI searches for the first two
#: and leaves the others at zero.
BETA, I_RATIO, B, RHO, EPSILON, P_ODDS, L_ODDS, E_RATIO, Z_RATIO = range(UNKNOWNS)
RATES = (BETA, B, RHO, EPSILON)

# The lowest and highest value of each sort of unknown. Rates are per hour.
_RATE, _ODDS, _RATIO = (1e-8, 600.0), (1e-4, 1e4), (1e-5, 1e3)
_SI_RATIO = (1e-7, 1e7)


class Round(NamedTuple):
    """One round of the search."""

    knot_detail: int
    moves: int
    #: How many of the best lanes go on to the next round.
    kept: int


class SearchPlan(NamedTuple):
    #: A row for each lane. Rates are per half-time: the time that the curve takes to half its final size.
    starts: Floats
    #: The lowest and the highest value of each unknown that is searched for.
    bounds: Floats
    coarse: Round
    fine: Round


@kernel
def initial_value_problem(unknowns: Floats) -> tuple[State, Rates]:
    """The initial shares and the rates that `unknowns` stand for."""
    S = 1.0 / (1.0 + unknowns[E_RATIO] + unknowns[I_RATIO] + unknowns[Z_RATIO])
    state = State(S, S * unknowns[E_RATIO], S * unknowns[I_RATIO], S * unknowns[Z_RATIO])
    p, l = 1.0 / (1.0 + unknowns[P_ODDS]), 1.0 / (1.0 + unknowns[L_ODDS])
    return state, (unknowns[BETA], unknowns[B], unknowns[RHO], unknowns[EPSILON], p, l)


SI = SearchPlan(
    starts=np.array([(rate, ratio) for rate in (0.03, 0.3, 1.5, 6.0) for ratio in (0.003, 0.1, 0.5, 3.0)]),
    bounds=np.array([_RATE, _SI_RATIO]),
    coarse=Round(knot_detail=8, moves=6, kept=4),
    fine=Round(knot_detail=24, moves=3, kept=2),
)

# Of 800 candidates, these starts together gave the closest fits to Twitter15's curves. No label was used.
SEIZ = SearchPlan(
    starts=np.array(
        [
            (0.002, 0.001, 3, 70, 0.003, 1, 0.1, 0.1, 6e-5),
            (0.003, 0.5, 0.2, 0.002, 1, 0.2, 20, 0.5, 6),
            (0.005, 2, 0.2, 0.07, 0.3, 5, 0.9, 3, 0.0007),
            (0.005, 0.003, 3, 20, 0.08, 3, 0.06, 0.2, 4e-5),
            (0.005, 0.005, 3, 9, 3, 0.5, 3, 0.4, 0.09),
            (0.005, 0.001, 4, 30, 0.0008, 0.8, 200, 0.6, 0.1),
            (0.01, 0.005, 0.2, 0.002, 0.3, 0.07, 0.04, 0.008, 0.0004),
            (0.01, 0.2, 1, 2, 0.4, 3, 0.3, 2, 0.1),
            (0.01, 0.006, 2, 3, 0.8, 3, 0.02, 0.1, 0.0001),
            (0.01, 0.1, 3, 0.006, 0.3, 0.2, 0.8, 6, 9e-5),
            (0.03, 0.006, 5, 60, 0.9, 0.7, 0.06, 0.02, 0.0001),
            (0.06, 0.008, 20, 60, 2, 0.4, 0.8, 0.2, 0.0001),
            (0.1, 0.2, 9, 0.01, 1, 0.4, 1, 2, 0.0001),
            (0.1, 0.001, 50, 50, 0.002, 2, 50, 0.1, 0.005),
            (0.2, 0.002, 20, 90, 0.01, 0.4, 0.5, 0.03, 1e-5),
            (4, 0.3, 0.1, 4, 0.003, 30, 0.8, 0.007, 0.008),
        ]
    ),
    bounds=np.array([_RATE, _RATIO, _RATE, _RATE, _RATE, _ODDS, _ODDS, _RATIO, _RATIO]),
    coarse=Round(knot_detail=10, moves=8, kept=4),
    fine=Round(knot_detail=24, moves=5, kept=2),
)
