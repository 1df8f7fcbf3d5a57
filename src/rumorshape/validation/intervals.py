"""From statistics of resamples to values with 95% intervals that hold with few or uneven groups."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rumorshape.kernels import Floats, Ints
from rumorshape.validation.resampling import Resamples

#: Nested dictionaries. What is given to `estimate` has an array for each statistic, with a value for each
#: resample. What it returns has only plain values, ready for JSON.
Statistics = dict[str, Any]

RESAMPLES = 1000
#: With fewer effective groups than this, the rows are also resampled one by one.
_ENOUGH_GROUPS = 30


def estimate(
    measure: Callable[[Resamples], Statistics], groups: Ints, seed: int, inflation: float = 1.0
) -> Statistics:
    """Call `measure` on resamples of `groups`, and turn each array that it returns into plain values.

    The array ``name`` becomes ``name``, its value on the rows as they are, and ``name_interval``. Either is
    None where undefined. `inflation` is how many times the true variance exceeds the bootstrap's.
    """
    groupings = [groups]
    if effective_groups(groups) < _ENOUGH_GROUPS:
        # A few groups can agree by luck, but never tell more than independent rows would. So the interval
        # also has to cover the one that independent rows give.
        groupings.append(np.arange(len(groups)))
    levels = [widened_level(grouping, inflation=inflation) for grouping in groupings]
    has_several_groups = np.ptp(groups) > 0

    def with_intervals(by_grouping: list[Statistics]) -> Statistics:
        plain: Statistics = {}
        for name, value in by_grouping[0].items():
            versions = [statistics[name] for statistics in by_grouping]
            if isinstance(value, dict):
                plain[name] = with_intervals(versions)
            elif isinstance(value, np.ndarray):
                bounds = _covering_interval(versions, levels)
                has_interval = has_several_groups and np.isfinite([value[0], *bounds]).all()
                plain[name] = float(value[0]) if np.isfinite(value[0]) else None
                plain[f"{name}_interval"] = bounds if has_interval else None
            else:
                plain[name] = value
        return plain

    return with_intervals([measure(Resamples.of(grouping, RESAMPLES, seed)) for grouping in groupings])


def _covering_interval(versions: list[Floats], levels: list[float]) -> list[float]:
    """The interval that covers that of each version of a statistic, at that version's level."""
    ends = np.array([interval(values[1:], level) for values, level in zip(versions, levels, strict=True)])
    return [float(np.fmin.reduce(ends[:, 0])), float(np.fmax.reduce(ends[:, 1]))]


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
    standard_errors = np.sqrt(inflation * count / (count - 1)) * stdtrit(count - 1, (1 + level) / 2)
    return float(2 * ndtr(standard_errors) - 1)


def effective_groups(groups: Ints) -> float:
    """Kish's effective number of groups: the count itself if they are equal, and less if uneven."""
    sizes = np.unique(groups, return_counts=True)[1]
    return float(sizes.sum() ** 2 / (sizes @ sizes))
