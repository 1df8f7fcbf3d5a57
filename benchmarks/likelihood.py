"""Likelihood fits on one core, beside SciPy's `odeint` and beside the Hawkes packages on PyPI."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

import rumorshape as rs
from benchmarks.measure import DATA, Result, ratio, seconds, show
from benchmarks.model_studies import SCIPY_STARTS, sample, scipy_loglik
from rumorshape.epidemic import bins
from rumorshape.epidemic.models import MODELS
from tests.epidemic import oracle

SAMPLE_SIZE, HAWKES_HOURS = 5, 96.0
# Posts in a Hawkes cascade, and how many such cascades are fitted.
HAWKES_SIZES = {400: 40, 10_000: 5, 1_000_000: 1}


def run() -> Iterator[Result]:
    yield from _beside_scipy(sample("Twitter16", SAMPLE_SIZE))
    for posts, count in HAWKES_SIZES.items():
        yield _beside_hawkes_packages(posts, count)
    corpus = rs.read(DATA / "twitter16")
    each = sum(seconds(partial(_fit, corpus, model), repeat=1) for model in MODELS)
    yield Result("The six models on all of Twitter16", show(each), target="a few seconds")
    yield Result("`--model all` on it, which fits each twice", show(seconds(lambda: _fit(corpus, "all"), 1)))


def _fit(cascades, model, **options):
    return rs.fit(cascades, model, method="likelihood", jobs=1, **options)


def _beside_scipy(cascades):
    """Our time includes counting the bins and judging whether each fit is identified. SciPy's does not."""
    counted = bins.of(cascades, None, None)
    for model in "si", "sis", "sir", "seir", "seiz":
        ours, start = seconds(partial(_fit, cascades, model)), time.perf_counter()
        their_loglik = np.mean([scipy_loglik(model, counted[position]) for position in range(len(counted))])
        theirs = time.perf_counter() - start
        work = f"{MODELS[model].title} by likelihood (mean {_fit(cascades, model)['loglik'].mean():.1f})"
        peer = f"L-BFGS-B + odeint, {SCIPY_STARTS} starts ({their_loglik:.1f})"
        yield ratio(work, ours / len(counted), peer, theirs / len(counted), 200)


def _by_intensify(times):
    import intensify

    start = intensify.Hawkes(mu=1.0, kernel=intensify.ExponentialKernel(alpha=0.5, beta=1.0))
    return start.fit(times, T=HAWKES_HOURS).branching_ratio_


def _by_hawkes_rs(times):
    from hawkes import univariate

    return univariate.fit(times, horizon=HAWKES_HOURS).parameters.excitation


def _beside_hawkes_packages(posts, count):
    """The peers fit the times themselves, and we their counts in bins of half an hour. The true n is 0.7."""
    truth = {"branching_ratio": 0.7, "theta": 1.0, "mu": 0.3 * posts / HAWKES_HOURS, "root_posts": 0}
    rng = np.random.default_rng(0)
    simulated = [oracle.hawkes_times(truth, HAWKES_HOURS, rng) for _ in range(count)]
    tables = (pl.DataFrame({"cascade": str(n), "time": np.r_[0, times]}) for n, times in enumerate(simulated))
    cascades = rs.read(pl.concat(tables), time_unit="h")
    fit = partial(_fit, cascades, "hawkes", horizon=f"{HAWKES_HOURS}h", bin="30m")
    work = f"Hawkes fit of {posts:,} posts (n = {fit()['branching_ratio'].median():.2f})"
    peers = {}
    for name, peer in {"intensify": _by_intensify, "hawkes-rs": _by_hawkes_rs}.items():
        peer(simulated[0][:100])  # imports outside the timing
        start = time.perf_counter()
        found = np.median([peer(times) for times in simulated])
        peers[f"{name} (n = {found:.2f})"] = time.perf_counter() - start
    fastest = min(peers, key=peers.get)
    return ratio(work, seconds(fit) / count, fastest, peers[fastest] / count, 2)
