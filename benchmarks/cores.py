"""Two cores beside one."""

from collections.abc import Iterator
from functools import partial

import rumorshape as rs
from benchmarks.measure import DATA, Result, ratio, seconds

ALL_CORES = True


def run() -> Iterator[Result]:
    weibo, simulated = rs.read(DATA / "weibo-ced"), rs.read(rs.simulate(30_000))
    for name, work in {
        "SEIZ fits, Weibo CED": partial(rs.fit, weibo, horizon="48h"),
        "Shape features, Weibo CED": partial(rs.extract_features, weibo, "shape"),
        "Graph features, 10 million posts": partial(rs.extract_features, simulated, "graph"),
    }.items():
        one, two = (seconds(partial(work, jobs=jobs), repeat=7) for jobs in (1, 2))
        yield ratio(f"{name}, two cores", two, "one core", one, 1.7)
