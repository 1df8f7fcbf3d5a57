"""How fast a served desk of 5 million posts opens its queue and saves a check, at rest and at work."""

import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import polars as pl

import rumorshape as rs
from benchmarks.measure import COMMAND, Result, process, show

ALL_CORES = True

CASCADES = int(os.environ.get("RUMORSHAPE_DESK_CASCADES", 200_000))
POSTS_EACH = 25
_SECONDS_EACH = 10


@contextmanager
def served(folder: Path, *options: str) -> Iterator[httpx.Client]:
    command = [COMMAND, "desk", "serve", str(folder), "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[0] for line in server.stderr if (found := re.search(r"http://\S+", line)))
            with httpx.Client(base_url=address, timeout=600, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def check_while(client: httpx.Client, when: str, lasts: Callable[[], bool]) -> Iterator[Result]:
    """Open the queue and check its top row, five times a second."""
    opens, checks, end = [], [], time.perf_counter() + _SECONDS_EACH * 3
    while lasts() and time.perf_counter() < end:
        page = client.get("/").raise_for_status()
        row, marks = re.search(r'<li data-row="([^"]+)"([^>]*)>', page.text).groups()
        label = "false" if len(checks) % 2 else "true"
        act = {"who": "benchmark", "row": row, "label": label, "random": "data-random" in marks}
        opens.append(page.elapsed.total_seconds())
        checks.append(client.post("/check", json=act).raise_for_status().elapsed.total_seconds())
        time.sleep(0.2)
    for work, times, target in (("Open the queue", opens, "300 ms"), ("Save a check", checks, "50 ms")):
        median, high, worst = np.quantile(times, [0.5, 0.95, 1])
        spread = f"95% within {show(high)}; slowest of {len(times)}: {show(worst)}"
        yield Result(f"Desk: {work.lower()}, {when}", show(median), figure=spread, target=target)


def run() -> Iterator[Result]:
    with TemporaryDirectory() as temporary:
        folder, first, second = (
            Path(temporary, name) for name in ("desk", "first.parquet", "second.parquet")
        )
        events = rs.simulate(CASCADES, POSTS_EACH)
        # Collection ends while the last cascades are young.
        events = events.filter(pl.col("time") <= pl.col("time").filter(pl.col("parent").is_null()).max())
        events = events.with_columns(
            text=pl.when(pl.col("parent").is_null()).then("word " * 30 + pl.col("post"))
        )
        events.write_parquet(first)
        events.sort("time").tail(events.height // 10).write_parquet(second)
        seconds, memory = process(COMMAND, "desk", "add", folder, first, "--keep", "365d")
        work = f"Desk: add {events.height:,} posts in {CASCADES:,} cascades"
        yield Result(work, show(seconds), figure=f"{memory:.1f} GB")

        with served(folder, "--no-learn") as client, ThreadPoolExecutor(1) as pool:
            end = time.perf_counter() + _SECONDS_EACH / 2
            yield from check_while(client, "at rest", lambda: time.perf_counter() < end)
            adding = pool.submit(client.post, "/add?filename=second.parquet", content=second.read_bytes())
            yield from check_while(client, "during an import", lambda: not adding.done())
            adding.result().raise_for_status()

        labels = events.select(pl.col("cascade").unique(maintain_order=True).head(min(CASCADES // 2, 5000)))
        labels.with_columns(label=pl.Series(np.resize(["false", "true"], labels.height))).write_parquet(first)
        process(COMMAND, "desk", "labels", folder, "--import", first)
        with served(folder) as client:
            end = time.perf_counter() + 2 * _SECONDS_EACH
            yield from check_while(
                client,
                "while it learns",
                lambda: time.perf_counter() < end and "Trying to learn" in client.get("/rows?count=1").text,
            )
