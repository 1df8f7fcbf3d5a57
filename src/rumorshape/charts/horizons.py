"""How a cascade's score moved from horizon to horizon."""

import math
from datetime import timedelta
from typing import Any

import altair as alt
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.charts import canvas
from rumorshape.detector import Detector
from rumorshape.detector.wording import show
from rumorshape.durations import Duration, to_hours


def score_chart(
    cascades: Cascades,
    cascade: str,
    *,
    detector: Detector | None = None,
    horizon: Duration | None = None,
    base_rate: float | None = None,
    extrapolate: bool = False,
) -> alt.LayerChart:
    """The suspect label's probability at each of the detector's horizons that the cascade has reached."""
    detector = detector or Detector.bundled()
    one = canvas.single(cascades, cascade)
    scores = trajectories(one, detector, horizon, base_rate=base_rate, extrapolate=extrapolate)
    subtitle = f"Probability of “{detector.suspect}”. {caption(scores)}"
    return canvas.filled(layout(), tables(scores), f"Cascade {cascade}", subtitle)


def trajectories(
    cascades: Cascades, detector: Detector, horizon: Duration | None, **options: Any
) -> pl.DataFrame:
    """`score`'s result at each horizon up to `horizon`, earliest first. `options` are `score`'s."""
    limit = math.inf if horizon is None else to_hours(horizon)
    ages = sorted({min(hours, limit) for hours in detector.horizons})
    # A timedelta rounds to the microsecond, and must not fall short of its horizon.
    horizons = [timedelta(hours=hours, microseconds=1) for hours in ages]
    scores = pl.concat(detector.score(cascades, horizon=each, reasons=False, **options) for each in horizons)
    probability = pl.nth(scores.columns.index(f"p_{detector.suspect}"))
    return scores.unique(["cascade", "hours"], keep="first", maintain_order=True).select(
        "cascade", "hours", "posts", "status", "base_rate", probability=probability
    )


def caption(scores: pl.DataFrame) -> str:
    outside = scores.filter(pl.col("status") != "ok")
    if outside.is_empty():
        return "Each point uses only the posts made by that age."
    hollow = " Hollow points are extrapolated." if outside["probability"].is_not_null().any() else ""
    statuses = ", ".join(outside["status"].unique(maintain_order=True))
    ages = "" if outside.height == scores.height else f" at {', '.join(map(age, outside['hours']))}"
    return f"Out of scope{ages}: {statuses}.{hollow}"


def tables(scores: pl.DataFrame) -> canvas.Tables:
    """`scores` are one cascade's rows of `trajectories`."""
    ages = pl.Series("age", map(age, scores["hours"]))
    return {
        "scores": pl.DataFrame([ages, *scores["posts", "status", "probability"]]),
        "base": scores["base_rate"].head(1).to_frame(),
    }


def age(hours: float) -> str:
    return "1 h" if hours == 1 else show(hours * 60, "minutes")


def layout() -> Any:
    axis = alt.Axis(format="%", values=[0, 0.25, 0.5, 0.75, 1])
    y = {"type": "quantitative", "title": None, "scale": alt.Scale(domain=[0, 1]), "axis": axis}
    base = canvas.table("base").encode(y=alt.Y("base_rate", **y))  # type: ignore[arg-type]
    ages = canvas.table("scores").encode(
        x=alt.X(
            "age:O", sort=None, title="Age of the cascade", axis=alt.Axis(labelAngle=0, labelOverlap=True)
        )
    )
    scores = ages.encode(
        y=alt.Y("probability", **y),  # type: ignore[arg-type]
        tooltip=[
            alt.Tooltip("age:O", title="Age"),
            alt.Tooltip("probability:Q", title="Probability", format=".1%"),
            alt.Tooltip("posts:Q", title="Posts", format=","),
            alt.Tooltip("status:N", title="Status"),
        ],
    )
    known = scores.transform_filter("isValid(datum.probability)")
    figures = known.encode(text=alt.Text("probability:Q", format=".0%"))
    fill = alt.expr(f"datum.status == 'ok' ? '{canvas.VERMILION}' : 'white'")
    chart = alt.layer(
        base.mark_rule(color=canvas.GREY, strokeDash=[4, 4]),
        base.mark_text(text="base rate", x=alt.expr("width + 4"), align="left", color=canvas.GREY),
        figures.mark_text(dy=-13, fontSize=12, stroke="white", strokeWidth=5),  # clears the lines behind
        scores.mark_line(color=canvas.VERMILION, invalid="break-paths-show-domains"),
        known.mark_point(stroke=canvas.VERMILION, fill=fill, size=60, opacity=1, aria=True),
        figures.mark_text(dy=-13, color=canvas.INK, fontSize=12),
        ages.transform_filter("!isValid(datum.probability)").mark_text(
            text="none", y=alt.expr("height - 10"), color=canvas.GREY
        ),
        width=canvas.WIDTH,
        height=280,
        description="The cascade's score at each horizon",
    )
    return canvas.styled(chart)
