"""When a cascade that nobody labelled leaves the desk."""

import math

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.desk.store import DEFAULT_KEEP_DAYS, DeskSettings
from rumorshape.events import MICROSECONDS_PER_HOUR
from rumorshape.kernels import Flags, Floats, Ints


def live_and_kept(cascades: Cascades, settings: DeskSettings, labelled: pl.Series) -> tuple[Flags, Flags]:
    """A cascade is live if it had a post within ``--keep``. It is kept if it is live or `labelled`."""
    live = _quiet_hours(cascades) <= settings.keep_hours
    return live, live | cascades.ids.is_in(labelled.implode()).to_numpy()


def first_keep(cascades: Cascades, labelled: pl.Series) -> str:
    """A ``--keep`` that is long enough for nothing in a desk's first export to expire as it arrives."""
    unlabelled = ~cascades.ids.is_in(labelled.implode()).to_numpy()
    longest_days = math.ceil(_quiet_hours(cascades)[unlabelled].max(initial=0) / 24)
    return f"{max(longest_days, DEFAULT_KEEP_DAYS)}d"


def last_post_times(cascades: Cascades) -> Ints:
    start: Ints = cascades.info["start"].to_physical().to_numpy()
    return start + np.rint(cascades.delay[cascades.offsets[1:] - 1] * 1e6).astype(np.int64)


def _quiet_hours(cascades: Cascades) -> Floats:
    """From each cascade's last post to the desk's latest post."""
    last = last_post_times(cascades)
    hours: Floats = (last.max() - last) / MICROSECONDS_PER_HOUR
    return hours
