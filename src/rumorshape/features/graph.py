"""The paper's graph features, each in one or two passes over a tree. docs/cascades.md defines them."""

import numpy as np

from rumorshape.cascades.depth import depths
from rumorshape.cascades.fingerprints import first_posts
from rumorshape.features.family import Family
from rumorshape.features.measures import Measure
from rumorshape.features.statistics import ZERO
from rumorshape.kernels import Bytes, Floats, Indices, Ints, kernel

MEASURES = (
    Measure("users", "size", "the number of accounts", "count"),
    Measure("average_degree", "size", "the mean number of reshares of a post"),
    Measure("root_degree", "direct", "the number of reshares of the root", "count"),
    Measure("structural_virality", "depth", "the mean number of hops between two posts"),
    Measure("root_closeness", "depth", "the root's closeness to the other posts"),
    Measure("mean_closeness", "depth", "the posts' mean closeness to each other"),
    Measure("max_hops", "depth", "the number of hops in the longest chain", "count"),
    Measure("level0_nodes", "direct", "the number of posts one hop from the root", "count"),
    Measure("level1_nodes", "indirect", "the number of posts two hops from the root", "count"),
    Measure("level0_mean_minutes", "direct time", "the mean delay one hop from the root", "minutes"),
    Measure("level1_mean_minutes", "indirect time", "the mean delay two hops from the root", "minutes"),
    Measure("level0_minutes_per_user", "direct time", "the delay per account at one hop", "minutes"),
    Measure("level1_minutes_per_user", "indirect time", "the delay per account at two hops", "minutes"),
)


@kernel
def _fill(
    starts: Ints, ends: Ints, parent: Indices, delay: Floats, account: Ints, kind: Bytes, rows: Floats
) -> None:
    for cascade in range(len(starts)):
        start, end = starts[cascade], ends[cascade]
        values = _measure(parent[start:end], delay[start:end], account[start:end])
        for column in range(len(values)):
            rows[cascade, column] = values[column]


@kernel
def _measure(parent: Indices, delay: Floats, account: Ints) -> tuple[float, ...]:
    """The values of `MEASURES`. An undefined one comes out as 0 / 0, which is NaN."""
    n = len(parent)
    users = float(first_posts(account).sum())

    subtree = np.ones(n, np.int32)
    root_distances = ZERO  # the edge above a subtree of s posts lies on s paths from the root ...
    pair_distances = ZERO  # ... and between s (n - s) pairs
    for post in range(n - 1, 0, -1):
        subtree[parent[post]] += subtree[post]
        root_distances += subtree[post]
        pair_distances += float(subtree[post]) * (n - subtree[post])

    hops = depths(parent)
    distances = np.full(n, root_distances)
    closeness = (n - 1) / root_distances
    max_hops, level0, level1, seconds0, seconds1 = 0, ZERO, ZERO, ZERO, ZERO
    for post in range(1, n):
        # A step down brings the post's own subtree one hop nearer and takes all the rest one further.
        distances[post] = distances[parent[post]] + n - 2.0 * subtree[post]
        closeness += (n - 1) / distances[post]
        max_hops = max(max_hops, hops[post])
        level0 += hops[post] == 1
        level1 += hops[post] == 2
        seconds0 += delay[post] * (hops[post] == 1)
        seconds1 += delay[post] * (hops[post] == 2)

    return (
        users,
        (n - 1) / n,
        level0,
        2.0 * pair_distances / (n * (n - 1.0)),
        (n - 1) / root_distances,
        closeness / n,
        float(max_hops),
        level0,
        level1,
        seconds0 / 60 / level0,
        seconds1 / 60 / level1,
        seconds0 / 60 / users if level0 else np.nan,
        seconds1 / 60 / users if level1 else np.nan,
    )


VERSIONS = (Family.from_kernel(MEASURES, _fill),)
