"""The labelled corpora, and the ways in which they are divided."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

import rumorshape as rs
from benchmarks.measure import DATA
from rumorshape.cascades import Cascades

Rows = Iterator[list[str]]

TWITTER = ("twitter15", "twitter16")
WEIBO = "weibo-ced"
#: The corpora from which the bundled detector learns to judge cascades, by the names that it gives them.
OF_CASCADES = {
    "Twitter15 and Twitter16": TWITTER,
    "Weibo CED": (WEIBO,),
    "GossipCop": ("gossipcop",),
    "PolitiFact": ("politifact",),
    "WICO": ("wico",),
}
#: The same, for whole stories.
OF_STORIES = {"GossipCop": ("gossipcop",), "PolitiFact": ("politifact",), "CoAID": ("coaid",)}


def labels(name: str) -> pl.DataFrame:
    if (path := DATA / name / "labels.parquet").exists():
        table = pl.read_parquet(path).cast(pl.String)
    else:
        path = DATA / f"{name}-labels.csv" if name in TWITTER else DATA / name / "labels.csv"
        table = pl.read_csv(path, infer_schema=False)
    return table.with_columns(pl.col("label").replace({"conspiracy": "false", "other": "non-rumor"}))


@cache
def corpus(*names: str) -> Cascades:
    """One corpus, or several as one. A cascade that two of them hold counts once."""
    paths = [DATA / name if name in TWITTER else DATA / name / "events.parquet" for name in names]
    table = pl.concat(map(labels, names), how="diagonal").unique("cascade", keep="first")
    cascades = rs.read(paths, table)
    return cascades.take(cascades.ids.arg_sort().to_numpy())


def development_and_set_aside(*names: str) -> tuple[Cascades, Cascades]:
    """Set aside: a seeded fifth of Weibo, and every story that either Twitter corpus marks as ``test``."""
    cascades = corpus(*names)
    if names == (WEIBO,):
        aside = np.random.default_rng(0).permutation(len(cascades)) < len(cascades) // 5
    else:
        stories = pl.concat(map(labels, TWITTER)).filter(split="test")["story"]
        aside = cascades.labels["story"].is_in(stories.implode()).to_numpy()
    return cascades[~aside], cascades[aside]


def story_names(cascades: Cascades) -> pl.Series:
    return cascades.labels["story" if "story" in cascades.labels.columns else "cascade"]


def unused_in_choosing(name: str, cascades: Cascades) -> np.ndarray:
    """The half of the stories that played no part in choosing the bundled detector's recipe."""
    prefix = "tw" if name in TWITTER else name
    return np.array([zlib.crc32((prefix + story).encode()) % 2 == 1 for story in story_names(cascades)])


def earlier_and_later(cascades: Cascades, share: float = 0.6) -> tuple[Cascades, Cascades]:
    """The earlier `share` of the cascades, and the rest less the stories that those include."""
    start, story = cascades.info["start"], story_names(cascades)
    earlier = start < start.quantile(share, "higher")
    return cascades[earlier], cascades[~earlier & ~story.is_in(story.filter(earlier).implode())]


def scored(detector: rs.Detector, cascades: Cascades, **options: object) -> pl.DataFrame:
    """The labels beside the queue's columns, row for row. The detector is not shown the labels."""
    queue = detector.score(replace(cascades, labels=None), reasons=False, **options)
    return cascades.labels.select("cascade", "label").join(queue, on="cascade", maintain_order="left")


def percent(share: float | None) -> str:
    return "none" if share is None else f"{100 * share:.1f}"


def points(gain: float, interval: tuple[float, float]) -> str:
    return f"{100 * gain:+.1f} ({100 * interval[0]:+.1f} to {100 * interval[1]:+.1f})"
