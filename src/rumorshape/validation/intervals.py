"""From statistics of resamples to values with 95% intervals that hold with few or uneven groups."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rumorshape.kernels import Floats, Ints
from rumorshape.validation.resampling import Resamples

#: Nested dictionaries of plain values. Before `estimate`, an array in one is a statistic of resamples.
Statistics = dict[str, Any]

RESAMPLES = 1000
_ENOUGH_GROUPS = 30


def estimate(
    measure: Callable[[Resamples], Statistics], groups: Ints, seed: int, inflation: float = 1.0
) -> Statistics:
    """What `measure` gives, with each statistic as its value and a ``<name>_interval``; None if undefined.

    `inflation` is how many times the true variance exceeds the bootstrap's.
    """
    groupings = [groups]
    if effective_groups(groups) < _ENOUGH_GROUPS:
        # A few groups can agree by luck, but never tell more than as many independent rows would.
        groupings.append(np.arange(len(groups)))
    levels = [widened_level(each, inflation=inflation) for each in groupings]
    several_groups = np.ptp(groups) > 0

    def fill(branches: list[Statistics]) -> Statistics:
        filled: Statistics = {}
        for name, first in branches[0].items():
            versions = [branch[name] for branch in branches]
            if isinstance(first, np.ndarray):
                ends = np.array([interval(it[1:], level) for it, level in zip(versions, levels, strict=True)])
                bounds = [float(np.fmin.reduce(ends[:, 0])), float(np.fmax.reduce(ends[:, 1]))]
                filled[name] = float(first[0]) if np.isfinite(first[0]) else None
                known = several_groups and np.isfinite([first[0], *bounds]).all()
                filled[f"{name}_interval"] = bounds if known else None
            else:
                filled[name] = fill(versions) if isinstance(first, dict) else first
        return filled

    return fill([measure(Resamples.of(each, RESAMPLES, seed)) for each in groupings])


def interval(draws: Floats, level: float = 0.95) -> tuple[float, float]:
    """The percentile interval of one statistic's resamples, over those in which it is defined."""
    defined = draws[np.isfinite(draws)]
    if len(defined) == 0:
        return np.nan, np.nan
    low, high = np.quantile(defined, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)


def widened_level(groups: Ints, level: float = 0.95, inflation: float = 1.0) -> float:
    """The percentile level that gives about `level` coverage with these groups (Hesterberg 2015).

    A percentile interval is too narrow when a few groups hold most of the rows. This widens it as
    Student's t widens a normal interval, for as many equal groups as would carry the same information.
    `inflation` is how many times the true variance exceeds the bootstrap's.
    """
    from scipy.special import ndtr, stdtrit

    count = max(effective_groups(groups), 2.0)
    reach = np.sqrt(inflation * count / (count - 1)) * stdtrit(count - 1, (1 + level) / 2)
    return float(2 * ndtr(reach) - 1)


def effective_groups(groups: Ints) -> float:
    """Kish's effective number of groups: the count itself if they are equal, and less if uneven."""
    sizes = np.unique(groups, return_counts=True)[1]
    return float(sizes.sum() ** 2 / (sizes @ sizes))
