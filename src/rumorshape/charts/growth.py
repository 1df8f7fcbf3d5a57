"""A cascade's growth, the SI and SEIZ curves fitted to it, and SEIZ's compartments."""

from collections.abc import Iterator, Mapping
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from rumorshape import epidemic
from rumorshape.cascades import Cascades
from rumorshape.charts import canvas
from rumorshape.durations import Duration, to_hours
from rumorshape.kernels import Floats

#: Each model's row from `epidemic.fit`.
Fits = Mapping[str, Mapping[str, Any]]

#: Where a chart stops when no horizon is given, as `fit` does.
LONGEST_HOURS = 240.0

COMPARTMENTS_CAPTION = "Only I is observed. Very different S, E and Z can fit the same growth equally well."

_SOLID, _DASHED, _DOTTED, _MIXED = [1, 0], [7, 4], [2, 3], [9, 3, 2, 3]
# Column: name in the legend, colour, dashes.
_CURVES = {
    "observed": ("Observed", "#aab1ba", _SOLID),
    "si": ("SI fit", canvas.ORANGE, _DASHED),
    "I": ("SEIZ fit", canvas.BLUE, _SOLID),
}
_COMPARTMENTS = {
    "S": ("S susceptible", canvas.GREY, _DOTTED),
    "E": ("E exposed", canvas.GREEN, _DASHED),
    "I": ("I posting", canvas.BLUE, _SOLID),
    "Z": ("Z skeptic", canvas.PURPLE, _MIXED),
}


def growth_chart(cascades: Cascades, cascade: str, *, horizon: Duration | None = None) -> alt.LayerChart:
    """Accounts that had posted, over time, with the SI and SEIZ fits up to `horizon`."""
    return _chart(layout(), cascades, cascade, horizon)


def compartments_chart(
    cascades: Cascades, cascade: str, *, horizon: Duration | None = None
) -> alt.LayerChart:
    """The sizes of S, E, I and Z under the SEIZ fit up to `horizon`. Only I is ever observed."""
    return _chart(compartments_layout(), cascades, cascade, horizon, COMPARTMENTS_CAPTION)


def fit_both(cascades: Cascades, hours: Floats, jobs: int | None = None) -> Iterator[Fits]:
    si, seiz = (epidemic.fit(cascades, model, hours, jobs).to_dicts() for model in ("si", "seiz"))
    return ({"si": one, "seiz": other} for one, other in zip(si, seiz, strict=True))


def caption(fits: Fits) -> str:
    errors = [f"{model.upper()} {fit['rmse']:,.1f}" for model, fit in fits.items() if fit["rmse"] is not None]
    fitted = [f"Error of the fit (RMSE), in accounts: {', '.join(errors)}."] if errors else []
    unfitted = [
        f"No {model.upper()} fit: {fit['status']}." for model, fit in fits.items() if fit["rmse"] is None
    ]
    return " ".join(fitted + unfitted)


def tables(cascades: Cascades, position: int, hours: float, fits: Fits) -> canvas.Tables:
    minutes = np.expm1(np.linspace(0, np.log1p(hours * 60), 80))  # evenly spaced on the axis
    times = np.minimum(minutes / 60, hours)
    curves = {"minutes": minutes.round(2), "observed": epidemic.observed_curve(cascades, position, times)}
    if fits["si"]["rmse"] is not None:
        curves["si"] = epidemic.solve("si", fits["si"], times)["I"].to_numpy().round(1)
    if fits["seiz"]["rmse"] is not None:
        solved = epidemic.solve("seiz", fits["seiz"], times)
        curves |= {name: solved[name].to_numpy().round(1) for name in _COMPARTMENTS}
    return {"curves": pl.DataFrame(curves)}


def layout() -> Any:
    return _lines(_CURVES, "Accounts that had posted", "The cascade's growth, with the SI and SEIZ fits")


def compartments_layout() -> Any:
    return _lines(
        _COMPARTMENTS, "Accounts, by the SEIZ fit", "The four compartments of the SEIZ fit over time"
    )


def _chart(
    layout: Any, cascades: Cascades, cascade: str, horizon: Duration | None, *notes: str
) -> alt.LayerChart:
    one = canvas.single(cascades, cascade)
    hours = one.hours(LONGEST_HOURS if horizon is None else to_hours(horizon))
    fits = next(fit_both(one, hours))
    subtitle = " ".join([caption(fits), *notes])
    return canvas.filled(layout, tables(one, 0, hours[0], fits), f"Cascade {cascade}", subtitle)


def _lines(series: Mapping[str, tuple[str, str, list[int]]], quantity: str, description: str) -> Any:
    names, colours, dashes = map(list, zip(*series.values(), strict=True))
    columns = 2 if len(series) > 3 else 3  # so that the legend fits a phone
    legend = alt.Legend(symbolType="stroke", symbolStrokeWidth=2.5, symbolSize=400, columns=columns)
    accounts = alt.Y("accounts:Q", title=quantity).scale(domain={"unionWith": [0, 5]}, nice=True)
    curves = (
        canvas.table("curves")
        .transform_fold(list(series), as_=["column", "accounts"])
        .transform_filter("isValid(datum.accounts)")
        .transform_calculate(curve=f"{names}[indexof({list(series)}, datum.column)]")
        .encode(x="minutes:Q", y="accounts:Q")
    )
    lines = curves.mark_line(strokeWidth=alt.expr("datum.column == 'observed' ? 5 : 2")).encode(
        x=canvas.time_axis(),
        y=accounts.axis(tickCount=5),
        color=alt.Color("curve:N", scale=alt.Scale(domain=names, range=colours), legend=legend),
        strokeDash=alt.StrokeDash("curve:N", scale=alt.Scale(domain=names, range=dashes), legend=legend),
    )
    # A line has one tooltip for its whole length, so unseen points carry the values.
    points = curves.mark_circle(size=120, opacity=0).encode(
        tooltip=[
            alt.Tooltip("curve:N", title="Curve"),
            alt.Tooltip("minutes:Q", title="Minutes since the root", format=",.1f"),
            alt.Tooltip("accounts:Q", title="Accounts", format=",.0f"),
        ]
    )
    return canvas.styled(alt.layer(lines, points, width=canvas.WIDTH, height=240, description=description))
