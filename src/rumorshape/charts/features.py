"""The features that decided a score, each beside its spread within the training labels."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from rumorshape.features import show

#: A row of `Detector.explain`.
Reason = Mapping[str, Any]

MOST_FEATURES = 3

_PERCENTILES = ("p10", "p25", "p50", "p75", "p90")
#: The chart is a list of lines. A feature has lines of the `kind` title, effect and value, then one for each
#: training label (``suspect`` or ``label``). Each feature has a scale of its own, so the percentiles and the
#: cascade's own value (``here``) are positions from 0 to 1, and values are shown as text.
_LINES = pl.Schema(
    {"kind": pl.String(), "text": pl.String(), "note": pl.String(), "here": pl.Float64()}
    | dict.fromkeys(_PERCENTILES, pl.Float64())
)


def caption(reasons: Sequence[Reason], nouns: str = "cascades") -> str:
    if not reasons:
        return "No feature decided anything: the cascade has no score."
    return f"Training {nouns} by label: middle half (bar), middle 80% (line) and median (figure)."


def tables(reasons: Sequence[Reason], suspect: str, noun: str = "cascade") -> dict[str, pl.DataFrame]:
    lines = [line for reason in reasons for line in _lines(reason, suspect, noun)]
    return {"lines": pl.DataFrame(lines, schema=_LINES).with_row_index("line")}


def _lines(reason: Reason, suspect: str, noun: str) -> Iterator[dict[str, Any]]:
    title, effect, spreads = reason["title"], reason["effect"], reason["labels"]
    if reason["rank"] > 1:
        yield {"kind": "effect", "text": ""}  # a gap
    title = title.removeprefix("the ")
    yield {"kind": "title", "text": title[0].upper() + title[1:]}
    direction = (
        "▲ raises the score" if effect > 0 else "▼ lowers the score" if effect < 0 else "has no effect"
    )
    yield {"kind": "effect", "text": direction}
    if not spreads:
        return
    values = [reason["value"], *(spread[percentile] for spread in spreads for percentile in _PERCENTILES)]
    here, *places = _places(values, reason["unit"] in ("count", "seconds", "minutes"))
    yield {"kind": "value", "text": f"this {noun}: {reason['value_text']}", "here": here}
    for number, spread in enumerate(spreads):
        first = number * len(_PERCENTILES)
        yield {
            "kind": "suspect" if spread["label"] == suspect else "label",
            "text": spread["label"],
            "note": show(spread["p50"], reason["unit"]),
            "here": here,
            **dict(zip(_PERCENTILES, places[first : first + len(_PERCENTILES)], strict=True)),
        }


def _places(values: Sequence[float], logarithmic: bool) -> list[float | None]:
    """`values` spread from 0 to 1, with None for one that is undefined."""
    scaled = np.arcsinh(values) if logarithmic else np.array(values)
    low, high = np.nanmin(scaled), np.nanmax(scaled)
    places = (scaled - low) / (high - low) if high > low else np.where(np.isnan(scaled), np.nan, 0.5)
    return [None if np.isnan(place) else round(place, 3) for place in places.tolist()]
