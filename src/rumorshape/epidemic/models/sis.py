"""SIS: those who have posted lose interest, and can be moved to post again.

S' = −βSI/N + γI        I' = βSI/N − γI        R₀ = β/γ
"""

import math

from rumorshape.epidemic.models.definition import FIRST_UNKNOWN, POSTS, TRACE, Kind, Model, growth, points
from rumorshape.kernels import Floats, kernel

BETA, GAMMA, S0, I0, N, R0, S, I, CROWDING = range(FIRST_UNKNOWN, FIRST_UNKNOWN + 9)


@kernel
def begin(values: Floats) -> None:
    for k in points(values):
        values[N, k] = values[S0, k] + values[I0, k]
        values[R0, k] = values[BETA, k] / values[GAMMA, k]
        values[S, k], values[I, k] = values[S0, k], values[I0, k]


@kernel
def advance(values: Floats, hours: float, _seen: float) -> None:
    """I is a logistic curve with the rate β − γ. The posts are its change plus those who left it."""
    for k in points(values):
        gamma, contact = values[GAMMA, k], values[BETA, k] / values[N, k]
        rate = values[BETA, k] - gamma
        # Once I has settled, it only turns over.
        moving_hours = min(hours, 40.0 / abs(rate))
        end, mean = growth(rate * moving_hours)
        crowding = contact * values[I, k] * moving_hours * mean
        change = values[I, k] * moving_hours * mean * (contact * values[S, k] - gamma) / (1.0 + crowding)
        values[S, k] = max(values[S, k] - change, TRACE)
        values[I, k] = max(values[I, k] * end / (1.0 + crowding), TRACE)
        values[POSTS, k] = change + gamma * (hours - moving_hours) * values[I, k]
        values[CROWDING, k] = crowding
    # Those who left while I moved. A logarithm takes one point at a time, so it has a loop of its own.
    for k in range(I0 + 1):
        values[POSTS, k] += values[N, k] / values[R0, k] * math.log1p(values[CROWDING, k])


MODEL = Model(
    title="SIS",
    unknowns={"beta": Kind.RATE, "gamma": Kind.RATE, "S0": Kind.SIZE, "I0": Kind.SIZE},
    derived=("N", "r0"),
    essential=("beta", "gamma", "S0", "r0"),
    begin=begin,
    advance=advance,
    exact=True,
    starts=[
        (0.1, 30, 0.08, 2, 0.3),
        (0.3, 20, 9, 0.09, 3e-5),
        (0.3, 40, 40.02, 0.03, 0.1),
        (0.3, 40, 40.09, 0.3, 0.02),
        (0.5, 20, 20.04, 5e-5, 0.2),
        (0.7, 70, 70.1, 9e-6, 0.2),
        (0.7, 90, 90.05, 3e-5, 0.1),
        (0.9, 10, 0.03, 4, 0.09),
        (0.9, 30, 10, 0.2, 7e-5),
        (0.9, 80, 0.001, 0.6, 100),
        (0.9, 100, 100.5, 0.1, 0.1),
        (0.9, 300, 300, 0.0004, 0.1),
    ],
)
