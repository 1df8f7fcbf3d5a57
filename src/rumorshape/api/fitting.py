"""`fit` and `extract_features`: measure each cascade."""

import math
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from rumorshape import epidemic, features
from rumorshape.api.reading import (
    Location,
    Reading,
)
from rumorshape.api.running import tabulate, threads_on
from rumorshape.cascades import Cascades
from rumorshape.cascades.stories import merge_stories
from rumorshape.durations import Duration, to_hours
from rumorshape.errors import OptionError

if TYPE_CHECKING:
    from distributed import Client


#: The horizon of a fit when none is given: the paper's longest.
FIT_HOURS = 240.0


def fit(
    source: Any,
    model: str = "seiz",
    *,
    horizon: Duration | None = None,
    stories: Any = None,
    jobs: int | None = None,
    client: "Client | None" = None,
    output: Location | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """Fit the SI or SEIZ model to each cascade up to `horizon` (240 h), or to each story's merged curve."""
    epidemic.parameters_of(model)  # refuse an unknown model before any reading
    limit, jobs = FIT_HOURS if horizon is None else to_hours(horizon), threads_on(jobs, client)

    def work(cascades: Cascades, stories: pl.DataFrame | None) -> pl.DataFrame:
        curves = cascades if stories is None else merge_stories(cascades, stories)
        hours = curves.hours(limit)
        names = curves.ids.alias("cascade" if stories is None else "story")
        return pl.DataFrame([names, pl.Series("hours", hours), *epidemic.fit(curves, model, hours, jobs)])

    return tabulate(work, source, stories, jobs, client, output, reading)


def extract_features(
    source: Any,
    set: str = "all",
    *,
    horizon: Duration | None = None,
    jobs: int | None = None,
    client: "Client | None" = None,
    output: Location | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """One row of features per cascade. With no `horizon`, a set that holds a fit stops at 240 h, and any
    other takes all that was observed."""
    if set not in features.SETS:
        raise OptionError(f"--set is {set!r}. Choose from {', '.join(features.SETS)}.")
    families = features.SETS[set]
    unasked = math.inf if epidemic.PARAMETERS.keys().isdisjoint(families) else FIT_HOURS
    limit, jobs = unasked if horizon is None else to_hours(horizon), threads_on(jobs, client)

    def work(cascades: Cascades, _stories: None) -> pl.DataFrame:
        hours = cascades.hours(limit)
        hours = np.where(np.isinf(hours), cascades.delay[cascades.offsets[1:] - 1] / 3600, hours)
        values = features.extract(cascades, families, hours, jobs)
        return pl.DataFrame([cascades.ids, pl.Series("hours", hours), *values])

    return tabulate(work, source, None, jobs, client, output, reading)
