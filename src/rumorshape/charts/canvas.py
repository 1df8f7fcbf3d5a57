"""What the charts share: colours, fonts, and how a layout gets its tables."""

from collections.abc import Mapping
from textwrap import wrap
from typing import Any, Literal, TypeVar

import altair as alt
import polars as pl
import polars.selectors as cs

Tables = Mapping[str, pl.DataFrame]
_Layout = TypeVar("_Layout", alt.LayerChart, alt.ConcatChart)

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
BLUE, SKY, GREEN, ORANGE, VERMILION, PURPLE = "#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00", "#cc79a7"
INK, GREY, RULE = "#1c2127", "#59626d", "#e6e8eb"

WIDTH = 560

#: The version of Vega-Lite that Altair writes for.
VEGA_LITE = ".".join(alt.SCHEMA_VERSION.split(".")[:2])

#: The labels of a time axis, by minutes.
_TICKS = {
    0: "0",
    1: "1 min",
    10: "10 min",
    60: "1 h",
    360: "6 h",
    1440: "1 d",
    4320: "3 d",
    14400: "10 d",
    43200: "30 d",
    144000: "100 d",
    525600: "1 y",
}


def styled(chart: Any) -> Any:
    """`chart` with the fonts and the pale axes that all charts here have."""
    text = {"labelColor": GREY, "titleColor": GREY, "labelFontSize": 12, "titleFontSize": 12}
    lines = {"gridColor": RULE, "domainColor": "#b9bfc7", "tickColor": "#b9bfc7"}
    return chart.configure(
        font="Helvetica, Arial, Liberation Sans, sans-serif",
        view={"stroke": None},
        mark={"aria": False},  # a screen reader gets the description, not thousands of points
        axis={**text, **lines, "titleFontWeight": "normal", "titlePadding": 8},
        legend={**text, "orient": "top", "title": None, "labelColor": INK, "offset": 10},
        title={"anchor": "start", "color": INK, "subtitleColor": GREY, "fontSize": 15, "limit": 800},
    )


def table(name: str) -> Any:
    """A chart of the table that `filled`, or the report, supplies under `name`."""
    return alt.Chart(alt.NamedData(name=name))


def time_axis(since: str = "the root", scale: Literal["symlog", "sqrt"] = "symlog") -> alt.X:
    """The column ``minutes``, stretched where it is small: most of a cascade's growth comes early."""
    ticks = "{" + ", ".join(f"'{minutes}': '{label}'" for minutes, label in _TICKS.items()) + "}"
    return alt.X(
        "minutes:Q",
        title=f"Time since {since} ({'logarithmic' if scale == 'symlog' else 'square-root scale'})",
        scale=alt.Scale(type=scale, nice=False, domain={"unionWith": [0, 1]}, padding=8),
        axis=alt.Axis(
            values=list(_TICKS), labelExpr=f"{ticks}[datum.value]", labelOverlap="greedy", labelSeparation=6
        ),
    )


def filled(layout: _Layout, tables: Tables, title: str, subtitle: str) -> _Layout:
    """The chart that `layout` draws from `tables`."""
    datasets = {name: rows.with_columns(inert(cs.string())).to_dicts() for name, rows in tables.items()}
    title, subtitle = pl.select(title=inert(pl.lit(title)), subtitle=inert(pl.lit(subtitle))).row(0)
    heading = alt.Title(title, subtitle=wrap(subtitle, 90))
    return layout.properties(datasets=datasets, title=heading)


def inert(text: pl.Expr) -> pl.Expr:
    """An id or a label that is harmless wherever a chart goes.

    Altair pastes a chart into a notebook's ``<script>`` unescaped, so an invisible joiner follows each ``<``.
    vl-convert aborts the process on a character that XML forbids, so those are replaced.
    """
    return text.str.replace_all("<", "<\u2060").str.replace_all(r"[\p{Cc}\uFFFE\uFFFF]", "\ufffd")
