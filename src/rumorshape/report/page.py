"""Scores, charts and the account of the input, put together as one page."""

from functools import cache
from importlib import metadata, resources
from typing import Any

import jinja2
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.charts import embed, horizons
from rumorshape.detector import UNDECIDED, Detector
from rumorshape.durations import Duration, to_hours
from rumorshape.report import details, overview
from rumorshape.report.listing import LEADING_MEMBERS, Listing


def render(
    cascades: Cascades,
    detector: Detector,
    *,
    horizon: Duration | None = None,
    stories: pl.DataFrame | None = None,
    precision: float = 0.8,
    base_rate: float | None = None,
    extrapolate: bool = False,
    jobs: int | None = None,
) -> str:
    """The report as HTML that needs nothing else. The options and the numbers are `Detector.score`'s."""
    options: dict[str, Any] = {
        "horizon": horizon,
        "base_rate": base_rate,
        "extrapolate": extrapolate,
        "jobs": jobs,
    }
    listing = Listing.of(cascades, detector, stories, precision=precision, **options)
    listed = listing.listed()
    detailed = details.affordable(cascades, listed)
    top = cascades.take(detailed["position"].to_numpy())
    story_rows = None if listing.stories is None else listing.stories.head(listed["story"].n_unique())
    data = {
        "labels": detector.labels,
        "suspect": detector.labels.index(detector.suspect),
        "baseRate": listed["base_rate"][0],
        "undecided": UNDECIDED,
        "leadingMembers": LEADING_MEMBERS,
        "cascades": _columns(listed.sort("rank").drop("position")),
        "stories": None if story_rows is None else _columns(story_rows),
        "layouts": details.layouts(),
        "embed": embed.OPTIONS,
    }
    return _template().render(
        version=metadata.version("rumorshape"),
        policy=embed.policy(*scripts()),
        scripts=scripts(),
        style=_asset("report.css"),
        data=data,
        details=zip(detailed["rank"], details.details(top, detector, **options), strict=True),
        result=overview.result(listing.queue, detector),
        read=overview.reading(cascades),
        detector=overview.accuracy(detector, listing.cascades),
        seen=overview.seen_in_training(cascades, listed, detector, horizon=horizon, jobs=jobs),
        horizon=None if horizon is None else to_hours(horizon),
        precision=precision,
        extrapolate=extrapolate,
        listed=listed.height,
        listed_stories=None if story_rows is None else story_rows.height,
        detailed=detailed.height,
    )


def scripts() -> tuple[str, str]:
    """All the code that a report runs, the same in every report. A host page's policy must allow it."""
    return embed.library(), _asset("report.js")


def _columns(rows: pl.DataFrame) -> dict[str, list[Any]]:
    return rows.drop("base_rate").to_dict(as_series=False) | {"age": list(map(horizons.age, rows["hours"]))}


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {"number": "{:,}".format, "percent": "{:.0%}".format, "age": horizons.age}
    return environment.from_string(_asset("report.html"))
