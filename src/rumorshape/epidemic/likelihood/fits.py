"""Tables of likelihood fits: of one model, of all of them side by side, and of one fit's curve."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rumorshape.epidemic.bins import Bins
from rumorshape.epidemic.likelihood.running import FitArrays, run
from rumorshape.epidemic.models import MODELS, Model
from rumorshape.epidemic.models.definition import FIRST_BIN, Dimension
from rumorshape.epidemic.statuses import BAD_COUNTS, STATUSES
from rumorshape.errors import OptionError
from rumorshape.kernels import Floats

# The share of the bins, at the end, that `compare_models` holds out.
_HELD_OUT = 0.25
# A curve's band is profiled at no more than this many bins, and interpolated between them.
_MOST_PROFILED_BINS = 48
_MOST_PROJECTED_BINS = 24


def model_named(name: str) -> Model:
    if not isinstance(name, str) or name not in MODELS:
        raise OptionError(f"--model is {name!r}. Choose from {', '.join(MODELS)}, or all.")
    return MODELS[name]


def fit_bins(bins: Bins, model: str, *, intervals: bool = False, jobs: int | None = None) -> pl.DataFrame:
    """Fit `model` to each series, row for row: ``model, status, loglik, aicc`` and its parameters.

    With `intervals`, each parameter is followed by ``<name>_low`` and ``<name>_high``.
    """
    chosen = model_named(model)
    interval_rows = [chosen.row_of(name) for name in chosen.parameters] if intervals else []
    fits = run(chosen, bins, interval_rows=interval_rows, jobs=jobs)
    return _tabulate(bins, model, fits, intervals=intervals)


def compare_models(bins: Bins, *, intervals: bool = False, jobs: int | None = None) -> pl.DataFrame:
    """`fit_bins` of every model, series by series, with ``delta_aicc`` and ``heldout_rmse``.

    The first is how far a model's AICc is above the series' best. The second is its error, in posts per
    bin, on the last quarter of the bins when it is fitted to the others alone.
    """
    tables, aiccs = [], {}
    for name, model in MODELS.items():
        table = fit_bins(bins, name, intervals=intervals, jobs=jobs)
        tables.append(table.with_columns(heldout_rmse=_heldout_rmse(bins, model, jobs)))
        aiccs[name] = table["aicc"]
    best_aicc = pl.DataFrame(aiccs).min_horizontal()
    rows = pl.concat(
        [table.with_columns(delta_aicc=pl.col("aicc") - best_aicc) for table in tables], how="diagonal"
    )
    leading, trailing = ("model", "status", "delta_aicc", "heldout_rmse"), "^dispersion.*$"
    by_series = np.arange(rows.height).reshape(len(tables), len(bins)).T.ravel()
    return rows.select(*leading, pl.exclude(*leading, trailing), trailing)[by_series]


def _heldout_rmse(bins: Bins, model: Model, jobs: int | None) -> pl.Series:
    """This takes a fit of its own. One that began from the whole series' fit would have seen the end."""
    early = bins.without_end(_HELD_OUT)
    hidden = np.isnan(early.counts) & ~np.isnan(bins.counts)
    fits = run(model, early, identify=False, jobs=jobs)
    errors = np.where(hidden, fits.expected - bins.counts, 0.0)
    hidden_bins = bins.totals(hidden.astype(np.float64))
    rmse = np.sqrt(bins.totals(errors**2) / np.maximum(hidden_bins, 1))
    rmse[np.isnan(fits.loglik)] = np.nan
    return pl.Series(rmse, nan_to_null=True)


def fitted_curve(series: Bins, model: str, ahead_hours: float) -> tuple[dict[str, Any], pl.DataFrame]:
    """The row of `fit_bins` for one series, and its bins, which go on for `ahead_hours` past its end.

    The bins have ``start, end`` in hours, the observed ``count``, the ``expected`` count with its 95%
    interval ``low, high``, and ``count_low, count_high``, between which at least 95% of counts should lie.
    """
    extended = _with_projection(series, ahead_hours)
    bin_count, ends = len(extended.hours), np.cumsum(extended.hours)
    evenly_spaced = np.linspace(0, bin_count - 1, min(bin_count, _MOST_PROFILED_BINS))
    profiled = np.unique(evenly_spaced.round().astype(np.int64))
    fits = run(model_named(model), extended, interval_rows=(FIRST_BIN + profiled).tolist(), jobs=1)
    row = _tabulate(series, model, fits, intervals=False).row(0, named=True)

    curve = {"start": ends - extended.hours, "end": ends, "count": extended.counts, "expected": fits.expected}
    for side, profiled_means, quantile in ("low", fits.lows[0], 0.025), ("high", fits.highs[0], 0.975):
        if row["loglik"] is None:
            curve[side] = curve[f"count_{side}"] = np.full(bin_count, np.nan)
            continue
        log_ratios = np.log(np.clip(profiled_means / fits.expected[profiled], 1e-9, 1e9))
        curve[side] = fits.expected * np.exp(np.interp(ends, ends[profiled], log_ratios))
        curve[f"count_{side}"] = _count_quantile(quantile, curve[side], row["dispersion"])
    return row, pl.DataFrame(curve, nan_to_null=True)


def _with_projection(series: Bins, ahead_hours: float) -> Bins:
    """One series, followed by `ahead_hours` of bins that were not observed."""
    if not len(series.hours):
        return series
    added = int(min(_MOST_PROJECTED_BINS, np.ceil(ahead_hours / series.hours[-1])))
    hours = np.concatenate([series.hours, np.full(added, ahead_hours / max(added, 1))])
    counts = np.concatenate([series.counts, np.full(added, np.nan)])
    return replace(series, offsets=np.array([0, len(hours)]), hours=hours, counts=counts)


def _count_quantile(quantile: float, means: Floats, dispersion: float) -> Floats:
    from scipy.stats import nbinom

    size = 1 / max(dispersion, 1e-6)
    return np.asarray(nbinom.ppf(quantile, size, size / (size + np.clip(means, 1e-6, 1e12))))


def _tabulate(bins: Bins, name: str, fits: FitArrays, *, intervals: bool) -> pl.DataFrame:
    model = MODELS[name]
    unknowns = len(model.unknowns) + 1  # with the dispersion
    observed_bins = bins.totals(np.where(np.isnan(bins.counts), 0.0, 1.0))
    aicc_penalty = 2 * unknowns * observed_bins / np.maximum(observed_bins - unknowns - 1, 1)
    columns = {"loglik": fits.loglik, "aicc": aicc_penalty - 2 * fits.loglik}
    for place, parameter in enumerate(model.parameters):
        values: dict[str, Floats] = {parameter: fits.estimates[:, model.row_of(parameter)]}
        if intervals:
            values[f"{parameter}_low"] = fits.lows[:, place]
            values[f"{parameter}_high"] = fits.highs[:, place]
        if model.unknowns.get(parameter) == Dimension.CHANCE:
            values = {column: 1 - 1 / (1 + odds) for column, odds in values.items()}
        columns |= values
    status = fits.status if bins.bad is None else np.where(bins.bad, BAD_COUNTS, fits.status)
    return pl.DataFrame(columns, nan_to_null=True).select(
        pl.lit(name).alias("model"), pl.Series("status", list(STATUSES)).gather(status), pl.all()
    )
