"""`Forecaster`: posts to come for every cascade, and the bytes in which it is stored."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from rumorshape import arrays
from rumorshape.cascades import Cascades
from rumorshape.errors import OptionError
from rumorshape.forecasting import features
from rumorshape.forecasting.features import Snapshots
from rumorshape.forecasting.network import ESTIMATES, Network
from rumorshape.kernels import Floats, Ints, run_in_slices

BUNDLED = Path(__file__).with_name("bundled.forecaster")
FORMAT_VERSION = 1

_ESTIMATES = ("expected", "median", "low", "high")
_POSTS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class _Versions:
    format: int
    features: int


@dataclass(frozen=True)
class _Stored(_Versions):
    cascades: Network
    stories: Network


@dataclass(frozen=True, eq=False, repr=False)
class Forecaster:
    """One network for cascades, and one for whole stories, in which new roots keep arriving.

    >>> from rumorshape.forecasting import Forecaster
    >>> cascades = rs.read("examples/simulated.csv")
    >>> Forecaster.bundled().forecast(cascades, hours=1.0, ahead_hours=24.0).columns
    ['hours', 'posts', 'last_hour', 'expected', 'median', 'low', 'high']
    """

    cascades: Network
    stories: Network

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
        estimates, last_hour = self._estimate(seen, cascades.offsets, np.array([ahead_hours]), jobs, stories)
        known = {"hours": hours, "posts": seen.ends - seen.starts, "last_hour": last_hour}
        return pl.DataFrame(known | dict(zip(_ESTIMATES, estimates[:, 0], strict=True)))

    def curves(
        self, cascades: Cascades, hours: float | Floats, ahead_hours: Floats, stories: bool = False
    ) -> dict[str, Floats]:
        """`expected`, `median`, `low` and `high` as ``[cascade, ahead]``, for little more than one forecast."""
        seen = Snapshots.of(cascades, cascades.hours(hours))
        estimates, _ = self._estimate(seen, cascades.offsets, np.asarray(ahead_hours), 1, stories)
        return dict(zip(_ESTIMATES, estimates.transpose(0, 2, 1), strict=True))

    def _estimate(
        self, seen: Snapshots, offsets: Ints, ahead_hours: Floats, jobs: int | None, stories: bool
    ) -> tuple[Floats, Ints]:
        if not np.all(ahead_hours >= 0):
            raise OptionError(f"ahead_hours holds {ahead_hours.min()}. Give 0 or more.")
        network, rows = self.stories if stories else self.cascades, len(seen.starts)
        estimates, last_hour = np.zeros((len(ESTIMATES), len(ahead_hours), rows)), np.zeros(rows, np.int64)
        run_in_slices(
            lambda first, last: network.fill(seen, first, last, ahead_hours, estimates, last_hour),
            offsets,
            grain=_POSTS_AT_ONCE,
            jobs=jobs,
            description="Forecasting",
        )
        return estimates, last_hour
