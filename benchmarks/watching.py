"""`watch`: events a second from a file, memory over ten million events, and dropped connections."""

import json
import os
import subprocess
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import psutil
from xopen import xopen

import rumorshape as rs
from benchmarks.measure import COMMAND, Result
from rumorshape.events import KIND
from tests.service.replay import Replay, frames

ALL_CORES = True

EVENTS = int(os.environ.get("RUMORSHAPE_EVENTS", 10_000_000))
#: Four times the longest horizon, so that cascades finish at the rate at which they begin.
DAYS = 40
START = datetime(2024, 3, 1, tzinfo=UTC)
TEXT = "Some words of about the length that a post has, which the reader must pass over. " * 2


def firehose(count: int, days: float) -> pl.DataFrame:
    """Posts in order of time, with no likes to pad the count: 35% roots that nobody reshares, 40% reposts of
    roots older than the stream, 10% in cascades of four posts and 15% in large cascades."""
    random, span = np.random.default_rng(0), int(days * 86_400e6)

    def moments(size: int) -> pl.Series:
        return pl.Series(random.integers(span, size=size)).cast(pl.Duration("us")) + START

    tables = []
    for prefix, share, size in (("small", 0.10, 4), ("large", 0.15, 300)):
        cascades = int(share * count / size)
        events = rs.simulate(cascades, size).drop("user")
        delay = pl.col("time") - pl.col("time").min().over("cascade")
        start = moments(cascades).gather(events["cascade"].rle_id())
        tables.append(
            events.with_columns(
                (prefix + pl.col("cascade", "post", "parent")).name.keep(), time=delay + start
            )
        )
    tables = [table.filter(pl.col("time") < START + timedelta(days=days)) for table in tables]
    rest = count - sum(table.height for table in tables)
    old = pl.Series(random.random(rest) < 40 / 75)
    post, root = pl.format("other{}", pl.row_index()), pl.format("old{}", pl.row_index() % (rest // 5))
    others = pl.DataFrame({"time": moments(rest)}).with_columns(
        cascade=pl.when(old).then(root).otherwise(post),
        post=post,
        parent=pl.when(old).then(root),
        kind=pl.when(old).then(pl.lit("repost", KIND)).otherwise(pl.lit("post", KIND)),
    )
    return pl.concat([*tables, others], how="diagonal").sort("time", maintain_order=True)


def record(events: pl.DataFrame, path: Path) -> None:
    with xopen(path, "wb", compresslevel=1, threads=0) as file:
        for some in events.iter_slices(100_000):
            # Padded to the length of real account ids.
            some = some.with_columns(pl.col("cascade", "post", "parent").str.pad_start(24, "x"))
            file.write(frames(some, 1, TEXT).str.join("\n").item().encode() + b"\n")


def watched(*arguments: object) -> tuple[float, list[float]]:
    """The wall time of a whole process, and its memory in GB ten times a second."""
    start, memory = time.perf_counter(), []
    child = psutil.Popen(
        [COMMAND, "watch", *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while child.poll() is None:
        memory.append(child.memory_info().rss / 1e9)
        time.sleep(0.1)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    return time.perf_counter() - start, memory


def heard(server: Replay, last: str) -> list[bytes]:
    """The results from `server`, up to the one with the id `last`."""
    with (
        server.running() as url,
        subprocess.Popen([COMMAND, "watch", url], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child,
    ):
        patience = threading.Timer(90, child.kill)
        patience.start()
        lines = []
        for line in child.stdout:
            lines.append(line)
            if json.loads(line)["id"] == last:
                break
        patience.cancel()
        child.kill()
    return lines


def dropped_connections(folder: Path) -> Iterator[Result]:
    events, path = firehose(60_000, 3), folder / "short.jsonl"
    path.write_text(frames(events, 1).str.join("\n").item())
    lines = subprocess.run([COMMAND, "watch", path], capture_output=True, check=True).stdout.splitlines(True)
    # A live stream has no end, so its last results are still waiting for late posts.
    settled = f"{START + timedelta(days=3, minutes=-10):%FT%T}"
    expected = [line for line in lines if json.loads(line)["at"] < settled]
    for version in (1, 2):
        server = Replay(events, version, drop_every=5_000)
        lines = heard(server, json.loads(expected[-1])["id"])
        yield Result(
            f"watch, Jetstream v{version} from a replay server",
            f"{len(lines):,} results over {len(server.queries)} connections",
            f"uninterrupted: {len(expected):,} results",
            "identical" if lines == expected else "DIFFERENT",
            "identical",
        )


def run() -> Iterator[Result]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        yield from dropped_connections(folder)

        events, path = firehose(EVENTS, DAYS), folder / "firehose.jsonl.zst"
        record(events, path)
        record(events.head(EVENTS // 10), folder / "tenth.jsonl.zst")
        del events
        duration, memory = watched(path)
        work = f"watch, {EVENTS:,} Jetstream posts from a file"
        yield Result(work, f"{duration:.1f} s", "", f"{EVENTS / duration:,.0f} a second", "50,000")
        peaks = [max(quarter) for quarter in np.array_split(memory, 4)]
        yield Result(
            "watch, peak memory in each quarter of that run",
            ", ".join(f"{peak:.2f}" for peak in peaks) + " GB",
            "",
            f"{peaks[3] / peaks[2] - 1:+.0%} in the last",
            "level",
        )
        duration, _ = watched(
            folder / "tenth.jsonl.zst", "--state", folder / "state", "--save", folder / "saved"
        )
        work = "watch, its first tenth with --state and --save"
        yield Result(work, f"{duration:.1f} s", "", f"{EVENTS // 10 / duration:,.0f} a second", "50,000")
