"""`Forecaster`: posts to come for every cascade, and the bytes in which it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from rumorshape import arrays
from rumorshape.cascades import Cascades
from rumorshape.cascades.stories import Stories
from rumorshape.errors import OptionError
from rumorshape.forecasting import features
from rumorshape.forecasting.features import Snapshots
from rumorshape.forecasting.network import ESTIMATES, Network
from rumorshape.kernels import Flags, Floats, Ints, run_in_slices

BUNDLED = Path(__file__).with_name("bundled.forecaster")
FORMAT_VERSION = 1

_ESTIMATES = ("expected", "median", "low", "high")
_ROWS_AT_ONCE = 100_000


@dataclass(frozen=True)
class _Versions:
    format: int
    features: int


@dataclass(frozen=True)
class _Stored(_Versions):
    cascades: tuple[Network, ...]
    stories: tuple[Network, ...]

    def __post_init__(self) -> None:
        if not (self.cascades and self.stories):
            raise ValueError("the forecaster has no network")


@dataclass(frozen=True, eq=False, repr=False)
class Forecaster:
    """Networks for cascades, and others for whole stories, in which new roots keep arriving.

    >>> from rumorshape.forecasting import Forecaster
    >>> cascades = rs.read("examples/simulated.csv")
    >>> Forecaster.bundled().forecast(cascades, hours=1.0, ahead_hours=24.0).columns
    ['hours', 'posts', 'last_hour', 'expected', 'median', 'low', 'high']
    """

    #: A row gets the first network that covers it, or else the last.
    cascades: tuple[Network, ...]
    stories: tuple[Network, ...]

    @staticmethod
    @cache
    def bundled() -> "Forecaster":
        """The forecaster that ships with the package."""
        return Forecaster.from_bytes(BUNDLED.read_bytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> "Forecaster":
        """Open what `to_bytes` gave. Raises ValueError if it is damaged or from a newer release."""
        try:
            versions = arrays.decode(data, _Versions)
            if versions != _Versions(FORMAT_VERSION, features.VERSION):
                raise ValueError(
                    f"the forecaster has format {versions.format} and features {versions.features}, "
                    "which need a newer release of rumorshape"
                )
            stored = arrays.decode(data, _Stored)
        except msgspec.MsgspecError as error:
            raise ValueError(f"the forecaster is damaged: {error}") from None
        return cls(stored.cascades, stored.stories)

    def to_bytes(self) -> bytes:
        return arrays.encode(_Stored(FORMAT_VERSION, features.VERSION, self.cascades, self.stories))

    def forecast(
        self,
        cascades: Cascades,
        hours: float | Floats,
        ahead_hours: float,
        jobs: int | None = None,
        stories: bool = False,
    ) -> pl.DataFrame:
        """Each cascade's posts to come within `ahead_hours`, as seen at `hours` or when observation ended.

        `posts` are those in hand, and `last_hour` counts them without the root. `expected` is the mean, and
        `low` to `high` an 80% interval of whole numbers. With `stories`, each cascade is a merged story.
        """
        hours = cascades.hours(hours)
        seen = Snapshots.of(cascades, hours)
        going, last_hour = seen.activity()
        networks = self.stories if stories else self.cascades
        estimates = estimate(networks, seen, going, np.array([ahead_hours], np.float64), jobs)
        known = {"hours": hours, "posts": seen.posts, "last_hour": last_hour}
        return pl.DataFrame(known | dict(zip(_ESTIMATES, estimates[:, 0], strict=True)))

    def forecast_stories(
        self,
        cascades: Cascades,
        stories: Stories,
        horizon: float,
        ahead_hours: float,
        jobs: int | None = None,
    ) -> pl.DataFrame:
        """`forecast`, row for row with `stories`. One of the `cascades` that has none stays a cascade."""
        hours = stories.hours(horizon)
        alone, merged = np.flatnonzero(stories.alone), np.flatnonzero(~stories.alone)
        # A platform counts responses, so each root after the first is to be added.
        counted = pl.col("counted") + (np.bincount(stories.number, minlength=len(stories)) - 1)
        posts = replace(stories.posts, info=stories.posts.info.with_columns(counted))
        rows = [
            self.forecast(cascades.take(stories.first[alone]), hours[alone], ahead_hours, jobs),
            self.forecast(posts.take(merged), hours[merged], ahead_hours, jobs, stories=True),
        ]
        return pl.concat(rows)[np.argsort(np.concatenate([alone, merged]))]

    def curves(
        self, cascades: Cascades, hours: float | Floats, ahead_hours: Floats, stories: bool = False
    ) -> dict[str, Floats]:
        """`expected`, `median`, `low` and `high` as ``[cascade, ahead]``, for many windows at once."""
        seen = Snapshots.of(cascades, cascades.hours(hours))
        networks = self.stories if stories else self.cascades
        estimates = estimate(networks, seen, seen.activity()[0], np.asarray(ahead_hours, np.float64), 1)
        return dict(zip(_ESTIMATES, estimates.transpose(0, 2, 1), strict=True))


def estimate(
    networks: Sequence[Network], seen: Snapshots, going: Flags, ahead_hours: Floats, jobs: int | None
) -> Floats:
    """``[estimate, ahead, row]``, which is zero for a row that is not `going`."""
    if not np.all(ahead_hours >= 0):
        raise OptionError(f"ahead_hours holds {ahead_hours.min()}. Give 0 or more.")
    estimates = np.zeros((len(ESTIMATES), len(ahead_hours), len(going)))
    for network in networks:
        chosen = going if network is networks[-1] else going & network.covers(seen)
        going = going & ~chosen
        _fill(network, seen, np.flatnonzero(chosen), ahead_hours, estimates, jobs)
    return estimates


def _fill(
    network: Network, seen: Snapshots, rows: Ints, ahead_hours: Floats, estimates: Floats, jobs: int | None
) -> None:
    run_in_slices(
        lambda first, last: network.fill(seen, rows[first:last], ahead_hours, estimates),
        np.arange(len(rows) + 1),
        grain=_ROWS_AT_ONCE,
        jobs=jobs,
        description="Forecasting",
    )
