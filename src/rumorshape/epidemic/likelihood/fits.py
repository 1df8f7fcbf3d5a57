"""Tables of likelihood fits: of one model, of all of them side by side, and of one fit's curve."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rumorshape.epidemic.bins import Bins
from rumorshape.epidemic.likelihood.running import row_of, run
from rumorshape.epidemic.likelihood.search import Results
from rumorshape.epidemic.models import MODELS, Model
from rumorshape.epidemic.models.definition import ROWS, Kind
from rumorshape.epidemic.statuses import BAD_COUNTS, STATUSES
from rumorshape.errors import OptionError
from rumorshape.kernels import Floats

#: The share of the bins, at the end, that `compare_models` holds out.
HELD_OUT = 0.25
# A band is profiled at this many bins at most, and a projection has this many.
_BAND_BINS, _PROJECTED_BINS = 48, 24


def model_named(name: str) -> Model:
    if name not in MODELS:
        raise OptionError(f"--model is {name!r}. Give one of {', '.join(MODELS)}, or all.")
    return MODELS[name]


def fit_bins(bins: Bins, model: str, *, intervals: bool = False, jobs: int | None = None) -> pl.DataFrame:
    """Fit `model` to each series, row for row: ``model, status, loglik, aicc`` and its parameters.

    With `intervals`, each parameter is followed by ``<name>_low`` and ``<name>_high``.
    """
    chosen = model_named(model)
    wanted = [row_of(chosen, name) for name in _parameters(chosen)] if intervals else []
    return _tabulate(bins, model, run(chosen, bins, wanted, judged=True, jobs=jobs))


def compare_models(bins: Bins, *, intervals: bool = False, jobs: int | None = None) -> pl.DataFrame:
    """`fit_bins` of every model, series by series, with ``delta_aicc`` and ``heldout_rmse``.

    The first is how far a model's AICc is above the series' best. The second is its error, in posts per
    bin, on the last `HELD_OUT` of the bins when it is fitted to the others alone.
    """
    early = bins.without_end(HELD_OUT)
    hidden = np.isnan(early.counts) & ~np.isnan(bins.counts)
    tables = []
    for name, model in MODELS.items():
        held_out = run(model, early, [], judged=False, jobs=jobs)
        squares = bins.totals(np.where(hidden, held_out.expected - bins.counts, 0.0) ** 2)
        error = np.sqrt(squares / np.maximum(bins.totals(hidden.astype(np.float64)), 1))
        error[np.isnan(held_out.loglik)] = np.nan
        fits = fit_bins(bins, name, intervals=intervals, jobs=jobs)
        tables.append(fits.with_columns(heldout_rmse=pl.Series(error, nan_to_null=True)))
    best = pl.select(
        pl.min_horizontal(fits["aicc"].alias(str(n)) for n, fits in enumerate(tables))
    ).to_series()
    rows = pl.concat([fits.with_columns(delta_aicc=pl.col("aicc") - best) for fits in tables], how="diagonal")
    first = "model", "status", "delta_aicc", "heldout_rmse"
    by_series = np.arange(rows.height).reshape(len(tables), len(bins)).T.ravel()
    return rows.select(*first, pl.exclude(*first, "^dispersion.*$"), "^dispersion.*$")[by_series]


def fitted_curve(series: Bins, model: str, ahead_hours: float) -> tuple[dict[str, Any], pl.DataFrame]:
    """The row of `fit_bins` for one series, and its bins, which go on for `ahead_hours` past its end.

    The bins have ``start, end`` in hours, the observed ``count``, the ``expected`` count with its 95%
    interval ``low, high``, and ``count_low, count_high``, between which at least 95% of counts should lie.
    """
    from scipy.stats import nbinom

    chosen, seen = model_named(model), len(series.counts)
    more = int(min(_PROJECTED_BINS, np.ceil(ahead_hours / series.hours[-1]))) if seen else 0
    hours = np.concatenate([series.hours, np.full(more, ahead_hours / max(more, 1))])
    counts = np.concatenate([series.counts, np.full(more, np.nan)])
    longer = replace(series, offsets=np.array([0, len(hours)]), hours=hours, counts=counts)
    profiled = np.unique(np.linspace(0, len(hours) - 1, min(len(hours), _BAND_BINS)).round().astype(np.int64))
    results = run(chosen, longer, (ROWS + profiled).tolist(), judged=True, jobs=1)
    row = _tabulate(series, model, results._replace(intervals=results.intervals[:, :0])).row(0, named=True)

    ends = np.cumsum(hours)
    curve = {"start": ends - hours, "end": ends, "count": counts, "expected": results.expected}
    for side, (name, share) in enumerate([("low", 0.025), ("high", 0.975)]):
        curve[name] = curve[f"count_{name}"] = results.expected
        if row["loglik"] is not None:
            factors = np.log(np.clip(results.intervals[0, :, side] / results.expected[profiled], 1e-9, 1e9))
            curve[name] = results.expected * np.exp(np.interp(ends, ends[profiled], factors))
            size = 1 / max(row["dispersion"], 1e-6)
            curve[f"count_{name}"] = nbinom.ppf(share, size, size / (size + np.clip(curve[name], 1e-6, 1e12)))
    return row, pl.DataFrame(curve, nan_to_null=True)


def _parameters(model: Model) -> list[str]:
    return [*model.unknowns, *model.derived, "dispersion"]


def _tabulate(bins: Bins, name: str, results: Results) -> pl.DataFrame:
    model = MODELS[name]
    unknowns, observed = len(model.unknowns) + 1, bins.totals(1.0 * ~np.isnan(bins.counts))
    penalty = 2 * unknowns * observed / np.maximum(observed - unknowns - 1, 1)
    columns = {"loglik": results.loglik, "aicc": penalty - 2 * results.loglik}
    for number, parameter in enumerate(_parameters(model)):
        found: dict[str, Floats] = {parameter: results.estimates[:, row_of(model, parameter)]}
        if results.intervals.shape[1]:
            found[f"{parameter}_low"], found[f"{parameter}_high"] = results.intervals[:, number].T
        if model.unknowns.get(parameter) == Kind.CHANCE:
            found = {column: 1 - 1 / (1 + odds) for column, odds in found.items()}
        columns |= found
    status = results.status if bins.bad is None else np.where(bins.bad, BAD_COUNTS, results.status)
    return pl.DataFrame(columns, nan_to_null=True).select(
        pl.lit(name).alias("model"), pl.Series("status", list(STATUSES)).gather(status), pl.all()
    )
