"""Epidemic fits: their speed beside SciPy's, and how close they are when SciPy solves them again."""

import time
from collections.abc import Iterator

import numpy as np

import rumorshape as rs
from benchmarks import fit_peers as peers
from benchmarks.measure import DATA, Result, ratio, seconds
from rumorshape.epidemic import observed_curve

CORPORA = {"Twitter15": "twitter15", "Twitter16": "twitter16", "Weibo": "weibo-ced/events.parquet"}
PEERS = {"odeint": (peers.by_odeint, 1000), "numbalsoda": (peers.by_numbalsoda, 100)}
HIGHEST_MEAN_RMSE = {4: 4.0, 48: 5.0, 72: 5.0, 120: 5.0, 240: 5.0}
SAMPLE_HOURS, SAMPLE_SIZE = 48, 40


def run() -> Iterator[Result]:
    for name, path in CORPORA.items():
        cascades = rs.read(DATA / path)
        fitted = np.flatnonzero(_fit(cascades, "seiz", SAMPLE_HOURS)["rmse"].is_not_null())
        sample = cascades.take(np.random.default_rng(0).choice(fitted, SAMPLE_SIZE, replace=False))
        if name != "Twitter15":  # which the fitter was tuned on
            yield from _speed(name, sample)
        yield _si_quality(name, sample)
        for hours in [SAMPLE_HOURS] if name == "Weibo" else HIGHEST_MEAN_RMSE:
            yield _seiz_quality(name, cascades, hours)


def _fit(cascades, model, hours):
    return rs.fit(cascades, model=model, horizon=f"{hours}h", jobs=1)


def _curves(cascades, fits):
    """For each cascade that has a fit: its row, every minute up to its horizon, and its counts."""
    for position, row in enumerate(fits.iter_rows(named=True)):
        if row["rmse"] is not None:
            times = np.arange(int(row["hours"] * 60 + 1e-8) + 1) / 60
            yield row, times, observed_curve(cascades, position, times)


def _rmse(values, counts):
    return np.sqrt(np.mean((values - counts) ** 2))


def _true_rmse(row, times, counts):
    return _rmse(peers.by_odeint(np.array([row[name] for name in peers.SEIZ_COLUMNS]), times), counts)


def _speed(name, sample):
    ours = seconds(lambda: _fit(sample, "seiz", SAMPLE_HOURS)) / len(sample)
    curves = list(_curves(sample, _fit(sample, "seiz", SAMPLE_HOURS)))
    our_rmse = np.mean([_true_rmse(*curve) for curve in curves])
    for peer, (solver, target) in PEERS.items():
        peers.fit_seiz(solver, *curves[0][1:])  # compiles outside the timing
        start = time.perf_counter()
        found = [peers.fit_seiz(solver, times, counts) for _, times, counts in curves]
        theirs = (time.perf_counter() - start) / len(sample)
        their_rmse = np.mean(
            [
                _rmse(peers.by_odeint(x, times), counts)
                for x, (_, times, counts) in zip(found, curves, strict=True)
            ]
        )
        work = f"SEIZ fit, {name} at {SAMPLE_HOURS} h (RMSE {our_rmse:.2f})"
        yield ratio(work, ours, f"least_squares + {peer} (RMSE {their_rmse:.2f})", theirs, target)


def _si_quality(name, sample):
    pairs = [
        (
            _rmse(peers.logistic(row["beta"], row["N"], np.log(row["I0"] / row["S0"]), times), counts),
            peers.best_si_rmse(times, counts),
        )
        for row, times, counts in _curves(sample, _fit(sample, "si", SAMPLE_HOURS))
    ]
    ours, theirs = np.mean(pairs, axis=0)
    work = f"SI mean RMSE, {len(pairs)} of {name} at {SAMPLE_HOURS} h"
    beside = f"least_squares, six starts: {theirs:.3f}"
    return Result(work, f"{ours:.3f}", beside, f"{ours / theirs - 1:+.2%}", "at most +1%")


def _seiz_quality(name, cascades, hours):
    curves = _curves(cascades, _fit(cascades, "seiz", hours))
    reported, true = np.array([(curve[0]["rmse"], _true_rmse(*curve)) for curve in curves]).T
    agreeing = np.sum(np.abs(reported - true) <= 0.02 * true + 0.05)
    return Result(
        f"SEIZ mean RMSE, {len(true):,} of {name} at {hours} h",
        f"{reported.mean():.2f}",
        f"solved again by LSODA: {true.mean():.2f}",
        f"{agreeing:,} agree ({agreeing / len(true):.1%})",
        "99% agree" if name == "Weibo" else f"at most {HIGHEST_MEAN_RMSE[hours]}; 99% agree",
    )
