"""`extract_features`: measure each cascade."""

import math
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from rumorshape import epidemic, features
from rumorshape.api.reading import Location, Reading, takes_reading
from rumorshape.api.running import tabulate, threads_on
from rumorshape.cascades import Cascades
from rumorshape.checks import check_choice
from rumorshape.durations import Duration, to_hours
from rumorshape.epidemic import FIT_HOURS

if TYPE_CHECKING:
    from distributed import Client


@takes_reading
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
    """One row of features per cascade, from its posts up to `horizon`.

    `set` is ``graph``, ``timing``, ``structure``, ``si``, ``seiz``, ``paper``, ``shape`` or ``all``. With no
    `horizon`, a set that holds a fit stops at 240 hours, and any other takes all that was observed.
    `jobs`, `client` and `output` are as for `score`.

    >>> rs.extract_features("examples/simulated.csv", "graph", horizon="1h").columns[:3]
    ['cascade', 'hours', 'users']
    """
    check_choice("--set", set, features.SETS)
    families = features.SETS[set]
    default_hours = math.inf if epidemic.PARAMETERS.keys().isdisjoint(families) else FIT_HOURS
    limit = default_hours if horizon is None else to_hours(horizon)
    jobs = threads_on(jobs, client)

    def work(cascades: Cascades, _stories: None) -> pl.DataFrame:
        hours = cascades.hours(limit)
        last_post_hours = cascades.delay[cascades.offsets[1:] - 1] / 3600
        shown = np.where(np.isinf(hours), last_post_hours, hours)
        values = features.extract(cascades, families, hours, jobs)
        return pl.DataFrame([cascades.ids, pl.Series("hours", shown), *values])

    return tabulate(work, source, reading=reading, jobs=jobs, client=client, output=output)
