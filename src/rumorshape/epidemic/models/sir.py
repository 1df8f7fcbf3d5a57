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
    """I is an exponential while S is held at its mean over the step, and so is S while I is."""
    for k in points(values):
        contacts, recoveries = values[BETA, k] / values[N, k] * hours, values[GAMMA, k] * hours
        mean_S = values[S, k] * growth(-contacts * values[I, k])[1]
        end, mean = growth(contacts * mean_S - recoveries)
        mean_I = values[I, k] * mean
        spared, mean_spared = growth(-contacts * mean_I)
        posts = contacts * mean_I * values[S, k] * mean_spared
        # Hardly a change in a short step. In a long one it keeps I from gaining more than S lost.
        kept = (values[I, k] + posts) / (values[I, k] + contacts * mean_I * mean_S)
        values[POSTS, k] = posts
        values[S, k] = max(values[S, k] * spared, TRACE)
        values[I, k] = max(values[I, k] * end * kept, TRACE)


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
