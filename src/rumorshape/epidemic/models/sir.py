"""SIR: those who have posted lose interest for good.

S' = −βSI/N        I' = βSI/N − γI        R₀ = β/γ
"""

from rumorshape.epidemic.models.definition import FIRST_UNKNOWN, POSTS, TRACE, Kind, Model, growth, points
from rumorshape.kernels import Floats, kernel

BETA, GAMMA, S0, I0, N, R0, S, I = range(FIRST_UNKNOWN, FIRST_UNKNOWN + 8)


@kernel
def begin(values: Floats) -> None:
    for k in points(values):
        values[N, k] = values[S0, k] + values[I0, k]
        values[R0, k] = values[BETA, k] / values[GAMMA, k]
        values[S, k], values[I, k] = values[S0, k], values[I0, k]


@kernel
def advance(values: Floats, hours: float, _seen: float) -> None:
    """1/S grows at the rate βI/NS, and I/S at β(S + I)/N − γ, which is taken at the middle of the step."""
    for k in points(values):
        contacts, recoveries = values[BETA, k] / values[N, k] * hours, values[GAMMA, k] * hours
        susceptible, infected = values[S, k], values[I, k]

        end, mean = growth(0.5 * (contacts * (susceptible + infected) - recoveries))
        halfway = (susceptible + infected * end) / (1.0 + 0.5 * contacts * infected * mean)

        end, mean = growth(contacts * halfway - recoveries)
        odds = contacts * infected * mean
        spared = 1.0 / (1.0 + odds)
        values[POSTS, k] = susceptible * spared * odds
        values[S, k] = max(susceptible * spared, TRACE)
        values[I, k] = max(infected * end * spared, TRACE)


MODEL = Model(
    title="SIR",
    unknowns={"beta": Kind.RATE, "gamma": Kind.RATE, "S0": Kind.SIZE, "I0": Kind.SIZE},
    derived=("N", "r0"),
    essential=("beta", "gamma", "S0", "r0"),
    begin=begin,
    advance=advance,
    exact=False,
    starts=[
        (0.3, 0.03, 0.005, 5, 100),
        (0.3, 0.1, 0.08, 2, 100),
        (0.7, 20, 8, 1, 0.0003),
        (0.9, 7, 2, 0.9, 0.04),
    ],
)
