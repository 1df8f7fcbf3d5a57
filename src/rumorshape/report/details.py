"""The tables behind the charts, for the top of the queue."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from rumorshape import epidemic, progress
from rumorshape.cascades import Cascades
from rumorshape.charts import canvas, deciding, growth, horizons, tree
from rumorshape.detector import Detector
from rumorshape.durations import Duration, to_hours

MOST_CASCADES = 1000
#: Posts drawn in all trees together. At about 20 bytes each, they make up most of a large report.
MOST_POSTS = 400_000


@cache
def layouts() -> dict[str, Any]:
    """Each chart's Vega-Lite specification, which names its tables and holds no data."""
    charts = {
        "tree": tree.layout(),
        "growth": growth.layout(),
        "compartments": growth.compartments_layout(),
        "horizons": horizons.layout(),
        "deciding": deciding.layout(),
    }
    return {name: chart.to_dict(validate=False) for name, chart in charts.items()}


def affordable(cascades: Cascades, listed: pl.DataFrame) -> pl.DataFrame:
    """The leading rows of `listed` that get charts."""
    drawn = np.minimum(cascades.sizes[listed["position"].head(MOST_CASCADES).to_numpy()], tree.MOST_POSTS)
    return listed.head(int(np.searchsorted(drawn.cumsum(), MOST_POSTS, side="right")))


def details(
    top: Cascades,
    detector: Detector,
    *,
    horizon: Duration | None,
    base_rate: float | None,
    extrapolate: bool,
    jobs: int | None,
) -> Iterator[dict[str, Any]]:
    """For each cascade of `top`, the charts' tables as columns, and a caption for each chart."""
    longest = max(growth.LONGEST_HOURS, *detector.horizons) if horizon is None else to_hours(horizon)
    hours = top.hours(min(longest, epidemic.MAX_HOURS))
    shown, fits = top.cut(hours), growth.fit_both(top, hours, jobs)
    options: dict[str, Any] = {"extrapolate": extrapolate, "jobs": jobs}
    scores = horizons.trajectories(top, detector, horizon, base_rate=base_rate, **options)
    scores_of = scores.partition_by("cascade", as_dict=True)
    explained = detector.explain(top, horizon=horizon, most=deciding.MOST_FEATURES, **options)
    reasons_of = explained.rows_by_key("cascade", named=True)
    sizes = zip(top.ids, top.info["flat"], shown.sizes.tolist(), top.sizes.tolist(), fits, strict=True)
    with progress.task("Drawing", len(top)) as advance:
        for position, (cascade, flat, posts, all_posts, fitted) in enumerate(sizes):
            trajectory, reasons = scores_of[cascade,], reasons_of.get(cascade, [])
            tables: canvas.Tables = {
                **tree.tables(shown, position),
                **growth.tables(top, position, hours[position], fitted),
                **horizons.tables(trajectory),
                **deciding.tables(reasons, detector.suspect),
            }
            later = f" Left out: {all_posts - posts:,} after {horizons.age(hours[position])}."
            captions = {
                "tree": tree.caption(posts, tables["posts"].height, flat) + later * (posts < all_posts),
                "growth": growth.caption(fitted) if posts > 1 else None,
                "compartments": growth.COMPARTMENTS_CAPTION if "S" in tables["curves"].columns else None,
                "horizons": horizons.caption(trajectory) if trajectory["probability"].count() else None,
                "deciding": deciding.caption(reasons) if reasons else None,
            }
            columns = {name: table.to_dict(as_series=False) for name, table in tables.items()}
            yield {"tables": columns, "captions": captions}
            advance(1)
