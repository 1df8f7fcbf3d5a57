"""The features that decided a score, each beside its spread within the training labels."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.charts import canvas
from rumorshape.detector import Detector
from rumorshape.detector.wording import show
from rumorshape.durations import Duration

#: A row of `Detector.explain`.
Reason = Mapping[str, Any]

MOST_FEATURES = 3

_LEVELS = ("p10", "p25", "p50", "p75", "p90")
# Every feature has a scale of its own, so positions are given from 0 to 1 and values as text.
_LINES = pl.Schema(
    {"kind": pl.String(), "text": pl.String(), "note": pl.String(), "here": pl.Float64()}
    | dict.fromkeys(_LEVELS, pl.Float64())
)


def features_chart(
    cascades: Cascades,
    cascade: str,
    *,
    detector: Detector | None = None,
    horizon: Duration | None = None,
    extrapolate: bool = False,
    most: int = MOST_FEATURES,
) -> alt.LayerChart:
    """Where the cascade's `most` deciding features lie among the training cascades of each label."""
    detector = detector or Detector.bundled()
    one = canvas.single(cascades, cascade)
    reasons = detector.explain(one, horizon=horizon, extrapolate=extrapolate, most=most).to_dicts()
    return canvas.filled(layout(), tables(reasons, detector.suspect), f"Cascade {cascade}", caption(reasons))


def caption(reasons: Sequence[Reason]) -> str:
    if not reasons:
        return "No feature decided anything: the cascade has no score."
    return "Training cascades by label: middle half (bar), middle 80% (line) and median (figure)."


def tables(reasons: Sequence[Reason], suspect: str) -> canvas.Tables:
    lines = [line for reason in reasons for line in _lines(reason, suspect)]
    return {"lines": pl.DataFrame(lines, schema=_LINES).with_row_index("line")}


def layout() -> Any:
    scale = alt.Scale(domain=[0, 1], range=[96, alt.ExprRef("width - 72")])
    lines = canvas.table("lines").encode(y=alt.Y("line:O", axis=None))

    def of(*kinds: str) -> Any:
        return lines.transform_filter(alt.FieldOneOfPredicate(field="kind", oneOf=kinds))

    def at(field: str) -> alt.X:
        return alt.X(f"{field}:Q", scale=scale, axis=None)

    def text(rows: Any, field: str, **style: Any) -> Any:
        return rows.mark_text(**{"fontSize": 12, "color": canvas.GREY} | style).encode(text=f"{field}:N")

    labels, values = of("suspect", "label"), of("value").transform_filter("isValid(datum.here)")
    colour = alt.expr(f"datum.kind == 'suspect' ? '{canvas.VERMILION}' : '#9aa3ad'")
    left, right = {"x": 0, "align": "left"}, {"x": "width", "align": "right"}
    chart = alt.layer(
        text(
            of("title"), "text", **left, limit=alt.expr("width"), color=canvas.INK, fontWeight="bold"
        ).encode(tooltip="text:N"),
        text(of("effect"), "text", **left),
        text(values.encode(x=at("here")), "text", color=canvas.INK),
        text(labels, "text", **left, limit=88),
        text(labels, "note", **right),
        labels.mark_rule(color=colour, strokeWidth=1.5).encode(x=at("p10"), x2="p90:Q"),
        labels.mark_rule(color=colour, strokeWidth=9).encode(x=at("p25"), x2="p75:Q"),
        labels.mark_tick(color="white", thickness=2, size=9, opacity=1).encode(x=at("p50")),
        labels.transform_filter("isValid(datum.here)")
        .mark_tick(color=canvas.INK, thickness=2, size=16, opacity=1)
        .encode(x=at("here")),
        width=canvas.WIDTH,
        height=alt.Step(16),
        description="The deciding features, beside their spread within each training label",
    )
    return canvas.styled(chart)


def _lines(reason: Reason, suspect: str) -> Iterator[dict[str, Any]]:
    title, effect, spreads = reason["title"], reason["effect"], reason["labels"]
    if reason["rank"] > 1:
        yield {"kind": "effect", "text": ""}  # a gap
    title = title.removeprefix("the ")
    yield {"kind": "title", "text": title[0].upper() + title[1:]}
    push = "▲ raises the score" if effect > 0 else "▼ lowers the score" if effect < 0 else "has no effect"
    yield {"kind": "effect", "text": push}
    if not spreads:
        return
    values = [reason["value"], *(spread[level] for spread in spreads for level in _LEVELS)]
    here, *places = _places(values, reason["unit"] in ("count", "seconds", "minutes"))
    yield {"kind": "value", "text": f"this cascade: {reason['value_text']}", "here": here}
    for number, spread in enumerate(spreads):
        yield {
            "kind": "suspect" if spread["label"] == suspect else "label",
            "text": spread["label"],
            "note": show(spread["p50"], reason["unit"]),
            "here": here,
            **dict(zip(_LEVELS, places[number * len(_LEVELS) :], strict=False)),
        }


def _places(values: Sequence[float], logarithmic: bool) -> list[float | None]:
    """`values` spread from 0 to 1, with None for one that is undefined."""
    scaled = np.arcsinh(values) if logarithmic else np.array(values)
    low, high = np.nanmin(scaled), np.nanmax(scaled)
    places = (scaled - low) / (high - low) if high > low else scaled * 0 + 0.5
    return [None if np.isnan(place) else round(place, 3) for place in places.tolist()]
