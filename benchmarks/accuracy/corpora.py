"""The labelled corpora, and the part of each that was set aside while the detector was developed."""

from functools import cache

import numpy as np
import polars as pl

import rumorshape as rs
from benchmarks.measure import DATA
from rumorshape.cascades import Cascades

TWITTER = ("twitter15", "twitter16")
WEIBO = "weibo-ced"


def labels(name: str) -> pl.DataFrame:
    path = DATA / f"{name}-labels.csv" if name in TWITTER else DATA / name / "labels.csv"
    return pl.read_csv(path, infer_schema=False)


@cache
def corpus(*names: str) -> Cascades:
    """One corpus, or several as one. A cascade that two of them hold counts once."""
    paths = [DATA / name if name in TWITTER else DATA / name / "events.parquet" for name in names]
    table = pl.concat(map(labels, names), how="diagonal").unique("cascade", keep="first")
    cascades = rs.read(paths, table)
    return cascades.take(cascades.ids.arg_sort().to_numpy().astype(np.int64))


def development_and_set_aside(*names: str) -> tuple[Cascades, Cascades]:
    """Set aside: a seeded fifth of Weibo, and every story that either Twitter corpus marks as ``test``."""
    cascades = corpus(*names)
    if names == (WEIBO,):
        aside = np.random.default_rng(0).permutation(len(cascades)) < len(cascades) // 5
    else:
        stories = pl.concat(map(labels, TWITTER)).filter(split="test")["story"]
        aside = cascades.labels["story"].is_in(stories.implode()).to_numpy()
    return cascades.take(np.flatnonzero(~aside)), cascades.take(np.flatnonzero(aside))


def percent(share: float | None) -> str:
    return "none" if share is None else f"{100 * share:.1f}"


def points(gain: float, interval: tuple[float, float]) -> str:
    return f"{100 * gain:+.1f} ({100 * interval[0]:+.1f} to {100 * interval[1]:+.1f})"
