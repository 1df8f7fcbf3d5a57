"""`forecast`: how many posts each cascade or story has still to come."""

from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from rumorshape.api.protection import protect_inputs
from rumorshape.api.reading import Location, Reading, takes_reading
from rumorshape.api.running import tabulate, threads_on
from rumorshape.cascades import Cascades
from rumorshape.cascades.stories import Stories, story_of
from rumorshape.durations import Duration
from rumorshape.forecasting import Forecaster
from rumorshape.scoring import ScoreOptions

if TYPE_CHECKING:
    from distributed import Client

    from rumorshape.detector import Detector


@takes_reading
def forecast(
    source: Any,
    *,
    horizon: Duration | None = ScoreOptions.horizon,
    ahead: Duration = ScoreOptions.ahead,
    detector: "Detector | Location | None" = None,
    stories: Any = None,
    jobs: int | None = None,
    client: "Client | None" = None,
    output: Location | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """The further posts of each cascade or story: their mean, their median and an 80% interval.

    `hours` is the age that the forecast is made at, and is null for a complete cascade. `posts` are those
    seen by then. A cascade that is complete, or has been silent for two weeks, has nothing to come.

    Args:
        source: `Cascades`, or anything that `read` takes, with `read`'s keywords.
        horizon: Forecast from this age, and use nothing later. By default from the end of the observation.
        ahead: Count the posts to come within this long.
        detector: A detector or its path, for the forecaster that `train` adapted. By default the bundled one.
        stories: A table of ``cascade, story``, its path, or ``"link"`` to group by the link that is shared.
        jobs: Threads; by default one for each core.
        client: A Dask client, to run on its cluster.
        output: Write the rows to this file, by its suffix, and return only ``file, rows``. They then need
            not fit in memory. With `client` it is a folder, into which each worker writes Parquet.

    >>> rows = rs.forecast("examples/simulated.csv", ahead="1d")
    >>> rows.columns
    ['cascade', 'hours', 'posts', 'expected', 'median', 'low', 'high']
    >>> rows.top_k(1, by="expected").select("cascade", "hours", "posts").row(0)
    ('c1', 9.0, 800)
    """
    options = ScoreOptions(horizon=horizon, ahead=ahead)
    jobs = threads_on(jobs, client)
    work = partial(_rows, _forecaster_of(detector), options, jobs)
    protect_inputs(output, detector)
    return tabulate(work, source, reading=reading, stories=stories, jobs=jobs, client=client, output=output)


def _forecaster_of(detector: "Detector | Location | None") -> Forecaster:
    if detector is None:
        return Forecaster.bundled()
    from rumorshape.detector import open_detector  # slow to import

    return open_detector(detector).forecaster


def _rows(
    forecaster: Forecaster, options: ScoreOptions, jobs: int | None, cascades: Cascades, stories: Any
) -> pl.DataFrame:
    horizon, ahead = options.horizon_hours, options.ahead_hours
    if stories is None:
        ids, rows = cascades.ids, forecaster.forecast(cascades, horizon, ahead, jobs)
    else:
        merged = Stories.of(cascades, story_of(cascades, stories))
        ids = merged.posts.ids.alias("story")
        rows = forecaster.forecast_stories(cascades, merged, horizon, ahead, jobs)
    hours = pl.when(pl.col("hours").is_finite()).then("hours")
    return rows.select(ids, hours, "posts", "expected", "median", "low", "high")
