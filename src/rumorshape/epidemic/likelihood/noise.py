"""The negative binomial likelihood of a bin's count. Its variance is μ + αμ², so α = 0 is Poisson."""

import math

from rumorshape.kernels import fast_kernel


@fast_kernel
def log_gamma(x: float) -> tuple[float, float, float]:
    """ln Γ(x) less a constant, and its first two derivatives, by Stirling's series."""
    product, first, second = 1.0, 0.0, 0.0
    while x < 6.0:
        inverse = 1.0 / x
        product *= inverse
        first -= inverse
        second += inverse * inverse
        x += 1.0
    log, u = math.log(x), 1.0 / x
    value = (x - 0.5) * log - x + u * (1 / 12 - u * u * (1 / 360 - u * u * (1 / 1260)))
    first += log - u * (0.5 + u * (1 / 12 - u * u * (1 / 120)))
    second += u * (1.0 + u * (0.5 + u * (1 / 6 - u * u * (1 / 30))))
    return value if product == 1.0 else value + math.log(product), first, second


@fast_kernel
def bin_loss(
    count: float, mean: float, size: float, at_size: tuple[float, float, float]
) -> tuple[float, float, float, float, float]:
    """−ln P(count) − ln count!, then its slope and curvature in ln μ, and in ln α.

    `size` is 1/α, and `at_size` is its `log_gamma`.
    """
    share = 1.0 / (size + mean)
    excess = mean / size
    # ln(1 + excess), at a third of the cost of `log1p`.
    spread = math.log(1.0 + excess) if excess > 1e-4 else excess * (1.0 - excess * (0.5 - excess / 3))
    surplus = (mean - count) * share
    loss = size * spread
    first, second = surplus - spread, (excess - surplus) * share
    if count > 0.0:
        at_sum = log_gamma(size + count)
        loss -= at_sum[0] - at_size[0] + count * math.log(mean * share)
        first += at_sum[1] - at_size[1]
        second += at_sum[2] - at_size[2]
    curvature = mean * size * (size + count) * share * share
    return loss, size * surplus, curvature, size * first, -size * (first + size * second)
