"""Small labelled corpora in which the signal is known."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

import rumorshape as rs
from rumorshape import detector

START = 1_700_000_000

#: Without a forecaster of its own, which is slow to learn and has its own tests.
train = partial(detector.train, forecaster=False)


def events(count=120, *, seed=0, slowdown=6.0, loyalty=0.0, labels=("false", "true"), size=40, name="c"):
    """An event table and its labels, with three cascades to a story.

    Each label spreads `slowdown` times slower than the next. A share `loyalty` of a cascade's accounts
    come from its label's own pool, which is the same for every seed; the rest are never seen again.
    """
    random = np.random.default_rng(seed)
    tables, rows = [], []
    for number in range(count):
        cascade, code = f"{name}{number:03}", number // 3 % len(labels)
        posts = size + int(random.integers(size))
        parent = (random.random(posts) * np.arange(posts) * (random.random(posts) < 0.3)).astype(int)
        waits = random.lognormal(
            np.log(60 * slowdown ** (len(labels) - 1 - code)) + random.normal(0, 0.4), 1.5, posts
        )
        time = np.full(posts, START + 3600.0 * number)
        for post in range(1, posts):
            time[post] = time[parent[post]] + np.ceil(waits[post])
        loyal, pooled = random.random(posts) < loyalty, random.integers(150, size=posts)
        tables.append(
            pl.DataFrame(
                {
                    "cascade": cascade,
                    "post": [f"{cascade}-{post}" for post in range(posts)],
                    "parent": [None, *(f"{cascade}-{post}" for post in parent[1:])],
                    "user": [
                        f"regular-{code}-{pooled[post]}" if loyal[post] else f"{seed}-{cascade}-{post}"
                        for post in range(posts)
                    ],
                    "time": time.astype(np.int64),
                }
            )
        )
        rows.append((cascade, labels[code], f"story{number // 3}"))
    return pl.concat(tables), pl.DataFrame(rows, ["cascade", "label", "story"], orient="row")


def scattered(count=60, *, seed=0, name="s"):
    """Stories of about 30 posts, nearly all lone. False ones arrive in a burst, and true ones over a day."""
    random, tables = np.random.default_rng(seed), []
    for number in range(count):
        label, posts = ("false", "true")[number % 2], int(random.integers(25, 40))
        gaps = random.exponential({"false": 60, "true": 1500}[label], posts)
        time = START + 86_400 * number + np.cumsum(np.ceil(gaps)).astype(np.int64)
        ids = [f"{name}{number}-{post}" for post in range(posts)]
        tables.append(
            pl.DataFrame({"cascade": ids, "post": ids, "user": ids, "time": time}).with_columns(
                label=pl.lit(label), story=pl.lit(f"{name}{number}")
            )
        )
    table = pl.concat(tables)
    return table.drop("label", "story"), table.select("cascade", "label", "story")


def read(table, labels=None, **reading):
    return rs.read(table, labels, **{"as_of": "2025-01-01", **reading})


def corpus(count=120, **options):
    return read(*events(count, **options))


def with_info(cascades, **columns):
    return replace(cascades, info=cascades.info.with_columns(**columns))


def share_right(scored, cascades, column="likely"):
    both = scored.join(cascades.labels, on="cascade")
    return (both[column] == both["label"]).fill_null(False).mean()
