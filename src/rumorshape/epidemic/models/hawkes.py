"""The Hawkes process with an exponential kernel: each post prompts n more, on average after 1/θ hours.

λ(t) = μ + Rθe^(−θt) + Σ nθe^(−θ(t − tᵢ))

μ is the rate of posts that nothing in the data prompted, and R the posts that the root prompts directly.
Unlike the compartment models, it expects each bin's posts from the counts that were seen before it.
"""

import math

from rumorshape.epidemic.models.definition import FIRST_UNKNOWN, POSTS, TRACE, Kind, Model, growth, points
from rumorshape.kernels import Floats, kernel

# PENDING is the posts that those so far have yet to prompt directly, so that λ = μ + θ·PENDING.
BRANCHING, THETA, MU, ROOT, PENDING = range(FIRST_UNKNOWN, FIRST_UNKNOWN + 5)


@kernel
def begin(values: Floats) -> None:
    for k in points(values):
        values[PENDING, k] = values[ROOT, k]


@kernel
def advance(values: Floats, hours: float, seen: float) -> None:
    """The mean of the process over the bin. What its posts leave pending is then scaled to those seen."""
    for k in points(values):
        n, decay, unprompted = values[BRANCHING, k], values[THETA, k] * hours, values[MU, k] * hours
        pending, x = values[PENDING, k], (n - 1.0) * decay
        end, mean = growth(x)
        mean_of_means = (mean - 1.0) / x if abs(x) > 1e-3 else 0.5 + x * (1 / 6 + x * (1 / 24))
        posts = unprompted + decay * (pending * mean + n * unprompted * mean_of_means)
        from_before = pending * growth(-decay)[0]
        from_this_bin = pending * end + n * unprompted * mean - from_before
        values[POSTS, k] = posts
        values[PENDING, k] = max(
            from_before + from_this_bin * (1.0 if math.isnan(seen) else seen / posts), TRACE
        )


MODEL = Model(
    title="Hawkes",
    unknowns={"branching_ratio": Kind.RATIO, "theta": Kind.RATE, "mu": Kind.FLOW, "root_posts": Kind.SIZE},
    derived=(),
    essential=("branching_ratio", "theta"),
    begin=begin,
    advance=advance,
    exact=True,
    starts=[
        (0.7, 0.2, 0.6, 4e-5, 3),
        (0.7, 1, 300, 4e-6, 0.0005),
        (0.7, 1, 300, 0.0001, 0.04),
        (0.9, 0.5, 2, 0.007, 0.02),
        (0.9, 0.7, 100, 0.2, 0.06),
        (0.9, 1, 100, 4e-7, 0.2),
    ],
)
