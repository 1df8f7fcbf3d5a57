"""Time and peak memory of `score`, from Parquet to Parquet, as the input grows and on awkward shapes.

It needs about 30 GB of temporary disk.
"""

import tempfile
from collections.abc import Iterator
from multiprocessing import get_context
from pathlib import Path

import polars as pl

from benchmarks.measure import COMMAND, Result, process, show
from rumorshape.cascades.simulation import simulate

ALL_CORES = True
MEAN_SIZE = 331
START_MS, DAY_MS = 1_704_067_200_000, 86_400_000


def simulated(posts: int) -> pl.LazyFrame:
    return simulate(posts // MEAN_SIZE, None, seed=1)


def shaped(posts: int, **columns: pl.Expr) -> pl.LazyFrame:
    """One star of a post every 50 ms, but for `columns`, which are functions of the post's number."""
    post = pl.col("post")
    star = {
        "cascade": pl.lit(0),
        "parent": pl.when(post > 0).then(0),
        "user": post,
        "time": START_MS + 50 * post,
    }
    return pl.select(post=pl.int_range(posts)).lazy().with_columns(**(star | columns))


def feed(posts: int) -> pl.LazyFrame:
    """As a platform's export of a day: no cascade column, and two roots in three that nobody answers."""
    post = pl.col("post")
    # Of every 100 posts, 40 are lone, 20 are roots with one reshare, and 20 form one star.
    place = post % 100
    parent = pl.when(place > 80).then(post - place + 80).when(place.is_between(60, 79)).then(post - 20)
    blocks = (pl.LazyFrame().select(post=pl.int_range(at, at + 10**6)) for at in range(0, posts, 10**6))
    return pl.concat(blocks).with_columns(
        parent=parent, user=post % 9_999_991, time=START_MS + post * DAY_MS // posts + 7_000 * place
    )


def cases() -> dict[str, pl.LazyFrame]:
    post, ids = pl.col("post"), pl.col("cascade", "post", "parent", "user")
    return {
        "1 million posts": simulated(10**6),
        "10 million posts": simulated(10**7),
        "100 million posts": simulated(10**8),
        "1 million posts, no `cascade` column": simulated(10**6).drop("cascade"),
        "10 million posts, no `cascade` column": simulated(10**7).drop("cascade"),
        "100 million posts, no `cascade` column": simulated(10**8).drop("cascade"),
        "A day's feed of 10 million posts in 6.1 million cascades": feed(10**7),
        "A day's feed of 100 million posts in 61 million cascades": feed(10**8),
        "One star of 10 million posts": shaped(10**7),
        "One chain of 10 million posts": shaped(10**7, parent=pl.when(post > 0).then(post - 1)),
        "5 million root-only cascades": shaped(5 * 10**6, cascade=post, parent=pl.lit(None, pl.Int64)),
        "10 million posts in one second": simulated(10**7).with_columns(time=pl.lit(START_MS)),
        "10 million posts, ids of 200 characters": simulated(10**7).with_columns(ids.str.pad_start(200, "x")),
    }


def write(name: str, path: Path) -> None:
    cases()[name].sink_parquet(path)


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        events, scores = Path(folder, "events.parquet"), Path(folder, "scores.parquet")
        for name in cases():
            # In another process, because a child's peak memory starts from its parent's.
            writer = get_context("spawn").Process(target=write, args=(name, events))
            writer.start()
            writer.join()
            assert writer.exitcode == 0
            # Most awkward shapes are out of scope, and would otherwise never be measured.
            anyway = [] if "root-only" in name or "feed" in name else ["--extrapolate"]
            ended = [] if "feed" in name else ["--as-of", "now"]
            wall, peak = process(COMMAND, "score", events, *anyway, *ended, "-o", scores)
            yield Result(f"`score`: {name}", show(wall), figure=f"{peak:.2f} GB")
