"""`score` on two one-thread Dask workers, beside the same two cores without Dask."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from distributed import Client, LocalCluster

import rumorshape as rs
from benchmarks.growth import simulated
from benchmarks.measure import Result, seconds, show

ALL_CORES = True


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        events, scores = Path(folder, "events"), Path(folder, "scores")
        unlinked = simulated(2 * 10**7).drop("cascade")
        unlinked.sink_parquet(pl.PartitionBy(events, max_rows_per_file=2 * 10**6), mkdir=True)
        posts = pl.scan_parquet(events).select(pl.len()).collect().item()
        alone = seconds(lambda: rs.score(events), repeat=2)
        workers = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
        with workers, Client(workers) as client:
            spread = seconds(lambda: rs.score(events, client=client, output=scores), repeat=2)
    cost = f"{2 * spread / posts * 1e6:.2f} core-µs a post"
    yield Result(
        "`score`: 20 million posts, no `cascade` column, on two Dask workers",
        show(spread),
        f"one process: {show(alone)}",
        cost,
    )
