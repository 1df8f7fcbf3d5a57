"""The view of one row of a queue, which the report and the desk share. static/view.js draws it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec
import polars as pl
from markupsafe import Markup

from rumorshape.cascades import Cascades
from rumorshape.cascades.stories import Stories
from rumorshape.charts import deciding, growth, horizons, tree
from rumorshape.detector import Detector
from rumorshape.scoring import ScoreOptions


@dataclass
class Charts:
    """One row's tables, as columns, and a caption for each chart that it has."""

    tables: dict[str, dict[str, list[Any]]] = field(default_factory=dict)
    captions: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, caption: str, tables: Mapping[str, pl.DataFrame]) -> None:
        self.captions[name] = caption
        self.tables |= {table: rows.to_dict(as_series=False) for table, rows in tables.items()}


def cascade_view(
    row: Mapping[str, Any], cascades: Cascades, detector: Detector, options: ScoreOptions
) -> Markup:
    """A ``<cascade-view>`` element for a queue's `row`. `cascades` are its cascade, or its story's."""
    if "story" in row and len(cascades) > 1:
        story = Stories.of(cascades, pl.repeat(row["story"], len(cascades), eager=True))
        (charts,) = story_charts(story, detector, options)
    else:
        (charts,) = cascade_charts(cascades, detector, options, jobs=1)
    (shown,) = shown_rows(pl.DataFrame([row]), detector).to_dicts()
    content = as_json({"row": shown, "charts": charts, "terms": terms(detector, options)})
    return Markup('<cascade-view><script type="application/json">{}</script></cascade-view>').format(content)


def terms(detector: Detector, options: ScoreOptions) -> dict[str, Any]:
    """What the numbers of every row are relative to."""
    return {"labels": detector.labels, "suspect": detector.suspect, "aheadHours": options.ahead_hours}


def shown_rows(queue: pl.DataFrame, detector: Detector) -> pl.DataFrame:
    """Rows of a queue, with the cascade or story as ``id`` and the probabilities as one list, ``p``."""
    name = "story" if "story" in queue.columns else "cascade"
    probabilities = [queue[f"p_{label}"].cast(pl.Float64) for label in detector.labels]
    rest = queue[[column for column in queue.columns if column != name and not column.startswith("p_")]]
    return rest.with_columns(id=queue[name], p=pl.concat_list(probabilities))


def cascade_charts(
    cascades: Cascades, detector: Detector, options: ScoreOptions, *, jobs: int | None, full: bool = False
) -> Iterator[Charts]:
    """Each cascade's growth, tree and deciding features. `full` adds its earlier scores and epidemic fits."""
    seen, ahead_hours = cascades.cut(options.horizon_hours), options.ahead_hours
    to_come = growth.forecasts(seen, ahead_hours, detector.forecaster)
    sizes, reasons_of = seen.sizes, {}
    if options.reasons:
        reasons_of = detector.explain(
            cascades,
            horizon=options.horizon,
            extrapolate=options.extrapolate,
            most=deciding.MOST_FEATURES,
            jobs=jobs,
        ).rows_by_key("cascade", named=True)
    further = _further_charts(cascades, detector, options, jobs) if full else (Charts() for _ in cascades.ids)
    for position, (cascade, charts) in enumerate(zip(cascades.ids, further, strict=True)):
        drawn = seen, position, ahead_hours, to_come[position]
        charts.add("growth", growth.caption(*drawn), growth.tables(*drawn))
        if sizes[position] > 1:
            charts.add("tree", tree.caption(seen, position), tree.tables(seen, position))
        if reasons := reasons_of.get(cascade):
            charts.add("deciding", deciding.caption(reasons), deciding.tables(reasons, detector.suspect))
        yield charts


def story_charts(stories: Stories, detector: Detector, options: ScoreOptions) -> Iterator[Charts]:
    """Each story's growth: the posts of all its cascades, from its onset."""
    seen, ahead_hours = stories.posts.cut(stories.hours(options.horizon_hours)), options.ahead_hours
    for position, to_come in enumerate(
        growth.forecasts(seen, ahead_hours, detector.forecaster, stories=True)
    ):
        charts, drawn = Charts(), (seen, position, ahead_hours, to_come)
        charts.add("growth", f"All its cascades together. {growth.caption(*drawn)}", growth.tables(*drawn))
        yield charts


def as_json(value: Any) -> Markup:
    """JSON that is safe inside a ``<script>`` element. Infinity becomes null."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


def _further_charts(
    cascades: Cascades, detector: Detector, options: ScoreOptions, jobs: int | None
) -> Iterator[Charts]:
    scores_of = horizons.trajectories(cascades, detector, options, jobs).partition_by("cascade", as_dict=True)
    hours = growth.fit_hours(cascades, options.horizon)
    for position, (cascade, fits) in enumerate(
        zip(cascades.ids, growth.fit_both(cascades, hours, jobs), strict=True)
    ):
        charts, scores = Charts(), scores_of[cascade,]
        if scores["probability"].count():
            charts.add("horizons", horizons.caption(scores), horizons.tables(scores))
        if any(fit["rmse"] is not None for fit in fits.values()):
            charts.add(
                "fits", growth.fit_caption(fits), growth.fit_tables(cascades, position, hours[position], fits)
            )
        if fits["seiz"]["rmse"] is not None:
            charts.add("compartments", growth.COMPARTMENTS_CAPTION, {})
        yield charts
