"""SI: everyone who posts keeps spreading the story.

S' = −βSI/N        I' = βSI/N
"""

from rumorshape.epidemic.models.definition import (
    FIRST_UNKNOWN,
    POSTS,
    TRACE,
    Dimension,
    Model,
    mean_growth,
    points,
)
from rumorshape.kernels import Floats, kernel

BETA, S0, I0, N, S, I = range(FIRST_UNKNOWN, FIRST_UNKNOWN + 6)


@kernel
def begin(table: Floats) -> None:
    for k in points(table):
        table[N, k] = table[S0, k] + table[I0, k]
        table[S, k], table[I, k] = table[S0, k], table[I0, k]


@kernel
def advance(table: Floats, hours: float, _seen: float) -> None:
    """I is a logistic curve, so the step is exact."""
    for k in points(table):
        contacts = table[BETA, k] * hours
        # The odds that someone in S posts within the step.
        odds = contacts * table[I, k] / table[N, k] * mean_growth(contacts)
        remaining = table[S, k] / (1.0 + odds)
        table[POSTS, k] = remaining * odds
        table[S, k] = max(remaining, TRACE)
        table[I, k] += remaining * odds


MODEL = Model(
    title="SI",
    unknowns={"beta": Dimension.RATE, "S0": Dimension.SIZE, "I0": Dimension.SIZE},
    derived=("N",),
    essential=("beta", "S0"),
    begin=begin,
    advance=advance,
    exact=True,
    starts=[
        (0.1, 0.01, 2, 3),
        (0.5, 1, 3, 0.2),
    ],
)
