"""`fit`, `read_series` and `extract_features`: measure each cascade."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
import polars as pl

from rumorshape import epidemic, features, progress
from rumorshape.api.protection import protect_inputs
from rumorshape.api.reading import Location, Reading, read_settings, takes_reading
from rumorshape.api.running import tabulate, threads_on
from rumorshape.cascades import Cascades
from rumorshape.cascades.stories import merge_stories
from rumorshape.durations import Duration, to_hours
from rumorshape.epidemic import FIT_HOURS, Bins, bins
from rumorshape.errors import InputError, OptionError
from rumorshape.readers.series.names import SeriesError

if TYPE_CHECKING:
    from distributed import Client

Method = Literal["least-squares", "likelihood"]

_SERIES_KEYWORDS = ("columns", "time_unit", "date_order", "encoding")


@takes_reading
def fit(
    source: Any,
    model: str = "seiz",
    *,
    horizon: Duration | None = None,
    method: Method | None = None,
    intervals: bool = False,
    bin: Duration | None = None,
    cumulative: bool = False,
    stories: Any = None,
    plot: Location | None = None,
    plot_cascade: str | None = None,
    ahead: Duration | None = None,
    jobs: int | None = None,
    client: "Client | None" = None,
    output: Location | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """Fit an epidemic model to each cascade, to each of the `stories`, or to each series of counts.

    `model` is ``si``, ``sis``, ``sir``, ``seir``, ``seiz``, ``hawkes``, or ``all`` to compare them. SI and
    SEIZ are fitted to posts by the paper's least squares, unless `method` is ``likelihood`` or `intervals`
    or a `bin` length is asked for. Everything else is by likelihood. Without a `horizon`, a cascade is fitted
    over 240 hours and a series whole. `cumulative` says that a series holds running totals.

    `plot` names a PNG, SVG or PDF file for a chart of `plot_cascade`, by default the largest, with a
    projection that goes `ahead`. With a Dask `client`, `output` is a folder for the workers' Parquet.

    >>> series = pl.DataFrame({"time": range(12), "count": [2, 5, 14, 36, 80, 141, 160, 118, 64, 30, 13, 5]})
    >>> row = rs.fit(series, "si", intervals=True, time_unit="h").row(0, named=True)
    >>> row["status"], row["beta_low"] < 0.9 < row["beta_high"]
    ('converged', True)
    """
    fitter = _Fitter(model, horizon, method, intervals, bin, threads_on(jobs, client))
    _check_flag("cumulative", cumulative)
    drawing = _Drawing(plot, plot_cascade, ahead, client)
    protect_inputs(plot, source, stories)

    def work(cascades: Cascades, stories: Any) -> pl.DataFrame:
        curves = cascades if stories is None else merge_stories(cascades, stories)
        drawing.consider(curves)
        return fitter.rows(curves).rename({} if stories is None else {"cascade": "story"})

    said_series = cumulative or reading.get("format") == "series" or "count" in reading.get("columns", {})
    if not (said_series or isinstance(source, Bins)):
        try:
            rows = tabulate(work, source, stories, fitter.jobs, client, output, reading)
        except SeriesError as error:
            if any(map(_is_pipe, read_settings(source, reading)[0])):
                raise InputError(f"{error} From a pipe, give --format series.") from None
        else:
            drawing.save(fitter)
            return rows

    for option, value in {"--stories": stories, "--scheduler": client, "output": output}.items():
        if value is not None:
            raise OptionError(f"{option} is for posts, and this input is a series. Leave it out.")
    series = _as_series(source, cumulative, reading)
    rows = fitter.rows(series)
    drawing.consider(series)
    drawing.save(fitter)
    return rows


def read_series(
    source: Any,
    *,
    cumulative: bool = False,
    columns: Mapping[str, str] | None = None,
    time_unit: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
) -> Bins:
    """Read counts per bin, for `fit` and `charts.fit_chart`.

    `source` is a path, a table or a list of these: ``time, count`` and optionally ``cascade`` and ``end``,
    a response of X's counts endpoint, or a Google Trends CSV. `cumulative` says that the counts are running
    totals. The other keywords are those of `read`.

    >>> totals = pl.DataFrame({"time": [0, 1, 2], "count": [4, 9, 11]})
    >>> rs.read_series(totals, cumulative=True, time_unit="h")
    <Bins: 1 series, 11 posts in 3 bins>
    """
    from rumorshape.readers.series.reading import read_rows

    _check_flag("cumulative", cumulative)
    reading = {
        "columns": columns or {},
        "time_unit": time_unit,
        "date_order": date_order,
        "encoding": encoding,
    }
    inputs, options, _ = read_settings(source, reading)
    return bins.from_rows(read_rows(inputs, options, cumulative=cumulative))


@takes_reading
def extract_features(
    source: Any,
    set: str = "all",
    *,
    horizon: Duration | None = None,
    jobs: int | None = None,
    client: "Client | None" = None,
    output: Location | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """One row of features per cascade, from its posts up to `horizon`.

    `set` is ``graph``, ``timing``, ``structure``, ``si``, ``seiz``, ``paper``, ``shape`` or ``all``. With no
    `horizon`, a set that holds a fit stops at 240 hours, and any other takes all that was observed. With a
    Dask `client`, `output` is a folder for the workers' Parquet.

    >>> rs.extract_features("examples/simulated.csv", "graph", horizon="1h").columns[:3]
    ['cascade', 'hours', 'users']
    """
    if set not in features.SETS:
        raise OptionError(f"--set is {set!r}. Choose from {', '.join(features.SETS)}.")
    families = features.SETS[set]
    unasked = math.inf if epidemic.PARAMETERS.keys().isdisjoint(families) else FIT_HOURS
    limit, jobs = unasked if horizon is None else to_hours(horizon), threads_on(jobs, client)

    def work(cascades: Cascades, _stories: None) -> pl.DataFrame:
        hours = cascades.hours(limit)
        shown = np.where(np.isinf(hours), cascades.delay[cascades.offsets[1:] - 1] / 3600, hours)
        values = features.extract(cascades, families, hours, jobs)
        return pl.DataFrame([cascades.ids, pl.Series("hours", shown), *values])

    return tabulate(work, source, None, jobs, client, output, reading)


@dataclass(frozen=True)
class _Fitter:
    """The options of `fit` that decide its rows, checked before anything is read."""

    model: str
    horizon: Duration | None
    method: Method | None
    intervals: bool
    bin: Duration | None
    jobs: int | None

    def __post_init__(self) -> None:
        _check_flag("intervals", self.intervals)
        if self.method not in (None, "least-squares", "likelihood"):
            raise OptionError(f"--method is {self.method!r}. Give least-squares or likelihood.")
        if self.model != "all" and self.model not in epidemic.PARAMETERS:
            from rumorshape.epidemic.likelihood import model_named

            model_named(self.model)
        if self.method == "least-squares" and not self._least_squares_will_do:
            raise OptionError(
                "--method least-squares fits only si and seiz, without --intervals or --bin. Leave it out."
            )
        for option, duration in {"--horizon": self.horizon, "--bin": self.bin}.items():
            if duration is not None:
                to_hours(duration, option)

    @property
    def _least_squares_will_do(self) -> bool:
        return self.model in epidemic.PARAMETERS and not self.intervals and self.bin is None

    @property
    def by_least_squares(self) -> bool:
        return self.method != "likelihood" and self._least_squares_will_do

    def rows(self, data: Cascades | Bins) -> pl.DataFrame:
        if isinstance(data, Cascades):
            hours = data.hours(self.horizon or FIT_HOURS)
            head = pl.DataFrame({"cascade": data.ids, "hours": hours})
            if self.by_least_squares:
                return head.hstack(epidemic.fit(data, self.model, hours, self.jobs))
        elif self.method == "least-squares":
            raise OptionError(
                "--method least-squares is for posts, and this input is a series. Leave it out."
            )

        from rumorshape.epidemic import likelihood

        binned = bins.of(data, self.horizon, self.bin)
        if isinstance(data, Bins):
            window = binned.totals(binned.hours).round(9)
            head = pl.DataFrame({"cascade": data.ids, "hours": window, "start_hours": data.start_hours})
        if self.model == "all":
            fits = likelihood.compare_models(binned, intervals=self.intervals, jobs=self.jobs)
        else:
            fits = likelihood.fit_bins(binned, self.model, intervals=self.intervals, jobs=self.jobs)
        return head[np.repeat(np.arange(len(data)), fits.height // max(len(data), 1))].hstack(fits)


class _Drawing:
    """Keeps the cascade that `fit` is to draw, as the partitions go by."""

    def __init__(
        self, path: Location | None, cascade: str | None, ahead: Duration | None, client: Any
    ) -> None:
        self._path, self._cascade, self._ahead = path, None if cascade is None else str(cascade), ahead
        self._chosen: Cascades | Bins | None = None
        self._posts, self._candidates = -1.0, 0
        if path is None:
            if cascade is not None or ahead is not None:
                raise OptionError("--plot-cascade and --ahead are for a chart. Give --plot FILE too.")
            return
        from rumorshape.charts.saving import check_chart_path

        check_chart_path(path)
        to_hours(ahead or "1h", "--ahead")
        if client is not None:
            raise OptionError("--plot draws on this machine. Leave out --scheduler.")

    def consider(self, data: Cascades | Bins) -> None:
        if self._path is None or not len(data):
            return
        self._candidates += len(data)
        sizes = data.sizes
        position = int(np.argmax(sizes)) if self._cascade is None else data.ids.index_of(self._cascade)
        if position is not None and sizes[position] > self._posts:
            self._chosen, self._posts = data[position], sizes[position]

    def save(self, fitter: _Fitter) -> None:
        if self._path is None:
            return
        if self._chosen is None:
            raise OptionError(f"--plot-cascade is {self._cascade!r}, which the input does not have.")
        from rumorshape.charts.fits import fit_chart
        from rumorshape.charts.saving import save_chart

        chart = fit_chart(
            self._chosen,
            model=fitter.model,
            horizon=fitter.horizon,
            ahead=self._ahead,
            bin=fitter.bin,
            least_squares=fitter.by_least_squares,
        )
        save_chart(chart, self._path)
        if self._cascade is None and self._candidates > 1:
            progress.notes.info(f"Drew {self._chosen.ids[0]!r}, the largest. --plot-cascade picks another.")


def _as_series(source: Any, cumulative: bool, reading: Mapping[str, Any]) -> Bins:
    if isinstance(source, Cascades | Bins):
        if isinstance(source, Cascades) or cumulative or reading:
            given = ", ".join(["cumulative"] * cumulative + list(reading))
            raise OptionError(f"This input is already read. Pass {given} to read_series() instead.")
        return source
    if unusable := reading.keys() - {"format", *_SERIES_KEYWORDS}:
        option = "--" + min(unusable).replace("_", "-")
        raise OptionError(f"{option} is for posts, and this input is a series. Leave it out.")
    keywords = {name: reading[name] for name in _SERIES_KEYWORDS if name in reading}
    return read_series(source, cumulative=cumulative, **keywords)


def _is_pipe(item: Any) -> bool:
    """Such an input cannot be read a second time."""
    return isinstance(item, str | os.PathLike) and (item == "-" or Path(item).is_fifo())


def _check_flag(name: str, value: object) -> None:
    if value not in (True, False):
        raise OptionError(f"{name} is {value!r}. Give True or False.")
