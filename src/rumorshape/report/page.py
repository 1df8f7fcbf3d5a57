"""Scores, charts and the account of the input, put together as one page."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from typing import Any

import jinja2
import polars as pl
from markupsafe import Markup

from rumorshape import progress
from rumorshape.cascades import Cascades
from rumorshape.charts import embed, horizons
from rumorshape.detector import STATUSES, Detector
from rumorshape.report import assets, overview, view
from rumorshape.report.listing import LEADING_MEMBERS, Listing
from rumorshape.scoring import ScoreOptions

_DEFAULTS = ScoreOptions()


def render(
    cascades: Cascades | Iterable[Cascades],
    detector: Detector,
    options: ScoreOptions = _DEFAULTS,
    *,
    stories: Any = None,
    jobs: int | None = None,
) -> str:
    """The report as HTML that needs nothing else. The arguments and the numbers are `Detector.queue`'s.

    >>> render(rs.read("examples/simulated.csv"), rs.Detector.bundled(), ScoreOptions(horizon="4h"))[:15]
    '<!doctype html>'
    """
    partitions = [cascades] if isinstance(cascades, Cascades) else cascades
    if stories is None:
        listing = Listing.by_cascade(partitions, detector, options, jobs)
    else:
        listing = Listing.by_story(partitions, stories, detector, options, jobs)
    data = {
        "terms": view.terms(detector, options),
        "leadingMembers": LEADING_MEMBERS,
        "cascades": _columns(listing.cascades, detector),
        "stories": None if listing.stories is None else _columns(listing.stories, detector),
    }
    return _template().render(
        version=metadata.version("rumorshape"),
        policy=_policy(),
        scripts=scripts(),
        style=assets.style() + Markup(assets.read("report.css")),
        data=view.as_json(data),
        charts=_charts(listing, detector, options, jobs),
        listing=listing,
        options=options,
        statuses=STATUSES,
        result=overview.result(listing, detector),
        read=overview.reading(listing.charted),
        detector=overview.record(detector, listing, options),
        seen=overview.seen_in_training(listing, detector, options, jobs),
    )


@cache
def scripts() -> tuple[Markup]:
    """All the code that a report runs, the same in every report. A host page's policy must allow it."""
    return (assets.view_script() + Markup(assets.read("report.js")),)


@cache
def _policy() -> str:
    return embed.policy(*scripts())


def _columns(rows: pl.DataFrame, detector: Detector) -> dict[str, list[Any]]:
    return view.shown_rows(rows, detector).to_dict(as_series=False)


def _charts(
    listing: Listing, detector: Detector, options: ScoreOptions, jobs: int | None
) -> Iterator[tuple[str, Markup]]:
    """The id of each row's element, and its charts as JSON."""
    rank_of = dict(listing.cascades.select("cascade", "rank").iter_rows())
    with progress.task("Drawing", len(listing.charted)) as advance:
        drawn = view.cascade_charts(listing.charted, detector, options, jobs=jobs, full=True)
        for cascade, charts in zip(listing.charted.ids, drawn, strict=True):
            yield f"cascade-{rank_of[cascade]}", view.as_json(charts)
            advance(1)
    if listing.stories is not None and listing.charted_stories is not None:
        rank_of = dict(listing.stories.filter(alone=False).select("story", "rank").iter_rows())
        charts_of = view.story_charts(*listing.charted_stories, detector, options, jobs=jobs)
        for story, charts in charts_of.items():
            yield f"story-{rank_of[story]}", view.as_json(charts)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {
        "number": "{:,.0f}".format,
        "percent": "{:.0%}".format,
        "age": horizons.age,
        "auc": lambda auc: "–" if auc is None else f"{auc:.2f}",
    }
    return environment.from_string(assets.read("report.html"))
