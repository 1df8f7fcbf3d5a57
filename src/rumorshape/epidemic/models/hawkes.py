"""The Hawkes process with an exponential kernel: each post prompts n more, on average after 1/θ hours.

λ(t) = μ + Rθe^(−θt) + Σ nθe^(−θ(t − tᵢ))

μ is the rate of posts that nothing in the data prompted, and R the posts that the root prompts directly.
Unlike the compartment models, it expects each bin's posts from the counts that were seen before it.
"""

import math

from rumorshape.epidemic.models.definition import (
    FIRST_UNKNOWN,
    POSTS,
    TRACE,
    Dimension,
    Model,
    growth,
    points,
)
from rumorshape.kernels import Floats, inlined_kernel, kernel

BRANCHING, THETA, MU, ROOT = range(FIRST_UNKNOWN, FIRST_UNKNOWN + 4)
# The posts that the earlier ones have yet to prompt directly, so that λ = μ + θ·PENDING.
PENDING = ROOT + 1
# Factors that depend only on the length of a step, and the length that they were computed for. They are most
# of the work, and bins are often equal.
END, MEAN, MEAN_OF_MEANS, UNSPENT, FACTORS_HOURS = range(PENDING + 1, PENDING + 6)


@kernel
def begin(table: Floats) -> None:
    for k in points(table):
        table[PENDING, k] = table[ROOT, k]
    table[FACTORS_HOURS, 0] = math.nan


@inlined_kernel
def _compute_factors(table: Floats, hours: float) -> None:
    table[FACTORS_HOURS, 0] = hours
    for k in points(table):
        decay = table[THETA, k] * hours
        # Counting what new posts add to it, PENDING grows eˣ-fold over the step.
        x = (table[BRANCHING, k] - 1.0) * decay
        end, mean = growth(x)
        table[END, k] = end
        table[MEAN, k] = mean
        table[MEAN_OF_MEANS, k] = (mean - 1.0) / x if abs(x) > 1e-3 else 0.5 + x * (1 / 6 + x * (1 / 24))
        table[UNSPENT, k], _ = growth(-decay)


@kernel
def advance(table: Floats, hours: float, seen: float) -> None:
    """The mean of the process over the bin. What its posts leave pending is then scaled to those seen."""
    if hours != table[FACTORS_HOURS, 0]:
        _compute_factors(table, hours)
    for k in points(table):
        n, pending = table[BRANCHING, k], table[PENDING, k]
        decay, unprompted = table[THETA, k] * hours, table[MU, k] * hours
        posts = unprompted + decay * (pending * table[MEAN, k] + n * unprompted * table[MEAN_OF_MEANS, k])
        from_before = pending * table[UNSPENT, k]
        from_this_bin = pending * table[END, k] + n * unprompted * table[MEAN, k] - from_before
        seen_per_expected = 1.0 if math.isnan(seen) else seen / posts
        table[POSTS, k] = posts
        table[PENDING, k] = max(from_before + from_this_bin * seen_per_expected, TRACE)


MODEL = Model(
    title="Hawkes",
    unknowns={
        "branching_ratio": Dimension.RATIO,
        "theta": Dimension.RATE,
        "mu": Dimension.FLOW,
        "root_posts": Dimension.SIZE,
    },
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
