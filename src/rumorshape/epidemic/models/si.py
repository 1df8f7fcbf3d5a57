"""SI: everyone who posts keeps spreading the story.

S' = −βSI/N        I' = βSI/N
"""

from rumorshape.epidemic.models.definition import FIRST_UNKNOWN, POSTS, TRACE, Kind, Model, growth, points
from rumorshape.kernels import Floats, kernel

BETA, S0, I0, N, S, I = range(FIRST_UNKNOWN, FIRST_UNKNOWN + 6)


@kernel
def begin(values: Floats) -> None:
    for k in points(values):
        values[N, k] = values[S0, k] + values[I0, k]
        values[S, k], values[I, k] = values[S0, k], values[I0, k]


@kernel
def advance(values: Floats, hours: float, _seen: float) -> None:
    """The logistic curve."""
    for k in points(values):
        contacts = values[BETA, k] * hours
        odds = contacts * values[I, k] / values[N, k] * growth(contacts)[1]
        remaining = values[S, k] / (1.0 + odds)
        values[POSTS, k] = remaining * odds
        values[S, k] = max(remaining, TRACE)
        values[I, k] += remaining * odds


MODEL = Model(
    title="SI",
    unknowns={"beta": Kind.RATE, "S0": Kind.SIZE, "I0": Kind.SIZE},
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
