"""How long `train` takes at every horizon and with many labels, and what scoring costs for each cascade."""

from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory

import polars as pl

import rumorshape as rs
from benchmarks.measure import COMMAND, DATA, Result, process, seconds, show

ALL_CORES = True


def run() -> Iterator[Result]:
    cascades = rs.read(DATA / "twitter15", DATA / "twitter15-labels.csv")
    trained = []
    taken = seconds(lambda: trained.append(rs.train(cascades, history="same-period")), repeat=1)
    yield Result("Train on Twitter15: every horizon, with history and the forecaster", show(taken))
    for title, detector in {"with history": trained[0], "bundled": rs.Detector.bundled()}.items():
        for reasons in (True, False):
            taken = seconds(partial(detector.score, cascades, reasons=reasons))
            work = f"Score a Twitter15 cascade, {title}, {'with' if reasons else 'no'} reasons"
            yield Result(work, show(taken / len(cascades)))

    simulated, times = rs.read(rs.simulate(2000, 60)), []
    for count in (2, 20):
        labels = simulated.info.select("cascade", label=(pl.row_index() % count).cast(pl.String))
        times.append(seconds(partial(rs.train, simulated, labels, suspect="0", horizons="24h"), repeat=1))
    beside, figure = f"2 labels: {show(times[0])}", f"{times[1] / times[0]:.1f}× as long"
    yield Result("Train on 20 labels", show(times[1]), beside, figure, "at most 10×")

    with TemporaryDirectory() as folder:
        events, labels = (DATA / "gossipcop" / f"{name}.parquet" for name in ("events", "labels"))
        wall, peak = process(COMMAND, "train", events, "--labels", labels, "-o", f"{folder}/detector")
    yield Result(
        "`train`: all of GossipCop, every horizon", show(wall), figure=f"{peak:.2f} GB", target="about 60 s"
    )
