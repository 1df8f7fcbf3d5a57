"""The chart of a comparison: each feature's distribution for two labels, raw and matched on size."""

from typing import TYPE_CHECKING, Any

import altair as alt
import numpy as np
import polars as pl

from rumorshape.charts import canvas

if TYPE_CHECKING:
    from rumorshape.study.comparison import Sample

#: A curve is drawn through at most this many values.
_STEPS = 200
#: An axis is logarithmic if the largest values are this many times the median.
_SKEWED = 8


def distributions_chart(suspect: str, samples: dict[str, dict[str, "Sample"]]) -> Any:
    """Two rows of panels for each other label in `samples`, and a column for each feature."""
    rows = []
    for other, features in samples.items():
        names = pl.select(canvas.inert(pl.lit(pl.Series([suspect, other])))).to_series().to_list()
        colours = alt.Scale(domain=names, range=[canvas.VERMILION, canvas.BLUE])
        pair = [
            alt.hconcat(
                *(
                    _panel(feature, sample, matched, names, first=number == 0).encode(
                        alt.Color("label:N", scale=colours)
                    )
                    for number, (feature, sample) in enumerate(features.items())
                ),
                title=f"{names[0]} and {names[1]}, " + ("matched on size" if matched else "as they are"),
            )
            for matched in (False, True)
        ]
        rows.append(alt.vconcat(*pair).resolve_scale(color="shared"))
    chart = alt.vconcat(*rows, spacing=36).resolve_scale(color="independent")
    return canvas.styled(chart).properties(description="The distributions of features, by label")


def _panel(feature: str, sample: "Sample", matched: bool, names: list[str], first: bool) -> Any:
    weights, points = sample.weights(matched), []
    for name, side in zip(names, (sample.is_suspect, ~sample.is_suspect), strict=True):
        order = np.flatnonzero(side & (weights > 0))
        if len(order):
            order = order[np.argsort(sample.values[order])]
            values, at_least = sample.values[order], np.cumsum(weights[order][::-1])[::-1]
            steps = np.unique(np.quantile(values, np.linspace(0, 1, _STEPS), method="nearest"))
            shares = at_least[np.searchsorted(values, steps)] / at_least[0]
            points += pl.DataFrame({"label": name, "value": steps, "share": shares}).to_dicts()
    share = alt.Y("share:Q", title="Share with at least this value" if first else None)
    return (
        alt.Chart({"values": points}, width=210, height=170)
        .mark_line(interpolate="step-before", strokeWidth=1.5)
        .encode(_axis(feature, sample), share.scale(domain=[0, 1]).axis(format="%", tickCount=4))
    )


def _axis(feature: str, sample: "Sample") -> Any:
    """One range for the raw and the matched panel. It is logarithmic for a heavy tail, and still shows 0."""
    axis, positive = alt.X("value:Q", title=feature), sample.values[sample.values > 0]
    if len(sample.values) == 0:
        return axis
    domain = [float(sample.values.min()), float(sample.values.max())]
    if domain[0] < 0 or len(positive) == 0 or domain[1] < _SKEWED * np.median(positive):
        return axis.scale(domain=domain, zero=False).axis(tickCount=4)
    powers = range(int(np.log10(np.quantile(positive, 0.05)) // 1), int(np.log10(domain[1]) // 1) + 1)
    ticks = [10.0**power for power in powers]
    return (
        axis.title(f"{feature} (log)")
        .scale(type="symlog", constant=ticks[0], domain=domain, nice=False)
        .axis(values=[0, *ticks], format=",.7~g", labelOverlap="greedy", labelSeparation=6)
    )
