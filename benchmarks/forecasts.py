"""What the forecast adds to `score`, and how long it takes to adapt."""

from collections.abc import Iterator
from functools import partial

import rumorshape as rs
from benchmarks.measure import DATA, Result, seconds, show
from rumorshape.forecasting import Forecaster, adapt


def run() -> Iterator[Result]:
    gossip, forecaster = rs.read(DATA / "gossipcop" / "events.parquet"), Forecaster.bundled()
    # Cut young, so that no cascade is over and every one needs its forecast.
    for name, cascades in {
        "GossipCop at 4 hours, a million cascades": gossip.cut(4.0),
        "30,000 simulated cascades at 24 hours": rs.read(rs.simulate(30_000)).cut(24.0),
    }.items():
        ours = seconds(partial(forecaster.forecast, cascades, cascades.hours(), 72.0))
        whole = seconds(partial(rs.score, cascades), repeat=2)
        beside = f"`score` with it, less reading: {show(whole)}"
        yield Result(f"Forecast of {name}", show(ours), beside, f"adds {ours / (whole - ours):.0%}", "25%")
    yield Result("Adapting the forecaster to GossipCop", show(seconds(partial(adapt, gossip), repeat=1)))
