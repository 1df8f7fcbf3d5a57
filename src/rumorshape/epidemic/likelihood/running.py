"""Hands a model and a batch of series to the compiled search, on all cores."""

from collections.abc import Sequence

import numpy as np

from rumorshape.epidemic.bins import Bins
from rumorshape.epidemic.likelihood.search import Job, Results, fit_series
from rumorshape.epidemic.models.definition import DISPERSION, Model
from rumorshape.kernels import pointer_to, run_in_slices


def row_of(model: Model, quantity: str) -> int:
    return DISPERSION + model.quantities.index(quantity)


def run(model: Model, bins: Bins, wanted: Sequence[int], *, judged: bool, jobs: int | None) -> Results:
    """Fit each series, with intervals for the `wanted` rows. Only a `judged` fit can be not identified."""
    job = Job(
        kinds=np.array(list(model.unknowns.values()), np.int64),
        starts=np.array(model.starts, np.float64),
        essential=np.array([row_of(model, name) for name in model.essential if judged], np.int64),
        wanted=np.array(wanted, np.int64),
        exact=model.exact,
        begin=pointer_to(model.begin, "void(float64[:, ::1])"),
        advance=pointer_to(model.advance, "void(float64[:, ::1], float64, float64)"),
    )
    results = Results(
        status=np.empty(len(bins), np.uint8),
        loglik=np.full(len(bins), np.nan),
        estimates=np.full((len(bins), DISPERSION + len(model.quantities)), np.nan),
        intervals=np.full((len(bins), len(wanted), 2), np.nan),
        expected=np.full(len(bins.counts), np.nan),
    )

    def work(first: int, last: int) -> None:
        fit_series(job, (bins.offsets, bins.hours, bins.counts), first, last, results)

    grain = 20_000 // (len(model.starts) + 10 * len(wanted))
    run_in_slices(work, bins.offsets, grain=grain, jobs=jobs, description=f"Fitting {model.title}")
    return results
