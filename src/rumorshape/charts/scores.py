"""How a cascade's score moved from horizon to horizon."""

from dataclasses import replace
from datetime import timedelta

import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.detector import Detector
from rumorshape.features import show
from rumorshape.scoring import ScoreOptions


def by_age(
    cascades: Cascades, detector: Detector, options: ScoreOptions, jobs: int | None = None
) -> pl.DataFrame:
    """`score`'s result at each of the detector's horizons up to that of `options`, earliest first."""
    ages = sorted({min(hours, options.horizon_hours) for hours in detector.horizons})
    # A timedelta rounds to the microsecond, and must not fall short of its horizon.
    at_ages = [
        replace(options, horizon=timedelta(hours=hours, microseconds=1), reasons=False) for hours in ages
    ]
    scores = pl.concat(detector.queue(cascades, at_age, jobs=jobs) for at_age in at_ages)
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


def tables(scores: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """`scores` are one cascade's rows of `by_age`."""
    ages = pl.Series("age", map(age, scores["hours"]))
    return {
        "scores": pl.DataFrame([ages, *scores["posts", "status", "probability"]]),
        "base": scores["base_rate"].head(1).to_frame(),
    }


def age(hours: float) -> str:
    return "1 h" if hours == 1 else show(hours * 60, "minutes")
