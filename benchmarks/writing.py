"""`score` of a million cascades to each kind of file."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import COMMAND, DATA, Result, process, seconds, show

ALL_CORES = True


def run() -> Iterator[Result]:
    with TemporaryDirectory() as folder:
        command = partial(process, COMMAND, "score", DATA / "gossipcop" / "events.parquet", "-o")
        taken = {
            suffix: seconds(partial(command, Path(folder, f"queue.{suffix}")), repeat=2)
            for suffix in ("csv", "parquet", "xlsx")
        }
    for suffix, target in (("parquet", ""), ("xlsx", "at most 3×")):
        times = f"{taken[suffix] / taken['csv']:.2f}× its time"
        beside = f"to .csv: {show(taken['csv'])}"
        yield Result(f"score of GossipCop to .{suffix}", show(taken[suffix]), beside, times, target)
