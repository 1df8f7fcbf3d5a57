"""The negative binomial likelihood of a bin's count. Its variance is μ + αμ², so α = 0 is Poisson."""

import math
from typing import NamedTuple

from rumorshape.kernels import fast_kernel

# Stirling's series is accurate enough from here up.
_STIRLING_FROM = 6.0


class LogGamma(NamedTuple):
    """ln Γ(x) less a constant, and its first two derivatives."""

    value: float
    first: float
    second: float


class BinLoss(NamedTuple):
    """−ln P(count) − ln count!, and its first two derivatives in ln μ and in ln α."""

    loss: float
    mean_slope: float
    mean_curvature: float
    dispersion_slope: float
    dispersion_curvature: float


@fast_kernel
def log_gamma(x: float) -> LogGamma:
    """By Stirling's series, after Γ(x) = Γ(x + 1) / x has moved a small x up to where that holds."""
    product, first, second = 1.0, 0.0, 0.0
    while x < _STIRLING_FROM:
        inverse = 1.0 / x
        product *= inverse
        first -= inverse
        second += inverse * inverse
        x += 1.0
    log, u = math.log(x), 1.0 / x
    value = (x - 0.5) * log - x + u * (1 / 12 - u * u * (1 / 360 - u * u * (1 / 1260)))
    first += log - u * (0.5 + u * (1 / 12 - u * u * (1 / 120)))
    second += u * (1.0 + u * (0.5 + u * (1 / 6 - u * u * (1 / 30))))
    return LogGamma(value if product == 1.0 else value + math.log(product), first, second)


@fast_kernel
def bin_loss(count: float, mean: float, size: float, at_size: LogGamma) -> BinLoss:
    """`size` is 1/α, and `at_size` is its `log_gamma`, which is the same for every bin."""
    inverse_sum = 1.0 / (size + mean)
    excess = mean / size  # αμ: the share by which the variance exceeds Poisson's
    # ln(1 + excess), at a third of the cost of `log1p`.
    log_inflation = math.log(1.0 + excess) if excess > 1e-4 else excess * (1.0 - excess * (0.5 - excess / 3))
    surplus = (mean - count) * inverse_sum
    loss = size * log_inflation
    # The first two derivatives of ln P in `size`.
    first, second = surplus - log_inflation, (excess - surplus) * inverse_sum
    if count > 0.0:
        at_sum = log_gamma(size + count)
        loss -= at_sum.value - at_size.value + count * math.log(mean * inverse_sum)
        first += at_sum.first - at_size.first
        second += at_sum.second - at_size.second
    return BinLoss(
        loss=loss,
        mean_slope=size * surplus,
        mean_curvature=mean * size * (size + count) * inverse_sum * inverse_sum,
        dispersion_slope=size * first,
        dispersion_curvature=-size * (first + size * second),
    )
