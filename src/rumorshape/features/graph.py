"""The paper's graph features, each in one or two passes over a tree. docs/cascades.md defines them."""

import numpy as np

from rumorshape.cascades.depth import depths
from rumorshape.features.family import Family, Row, Rows
from rumorshape.features.measures import Measure
from rumorshape.features.statistics import MINUTE, ZERO, count_returns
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
    starts: Ints, ends: Ints, parent: Indices, delay: Floats, account: Ints, kind: Bytes, rows: Rows
) -> None:
    for cascade in range(len(starts)):
        start, end = starts[cascade], ends[cascade]
        _measure(parent[start:end], delay[start:end], account[start:end], rows[cascade])


@kernel
def _measure(parent: Indices, delay: Floats, account: Ints, row: Row) -> None:
    """An undefined value comes out as 0 / 0, which is NaN."""
    n = len(parent)
    returning, _ = count_returns(account)
    users = n - returning

    # The edge above a subtree of s posts lies on s paths from the root, and between s (n − s) pairs.
    subtree = np.ones(n, np.int32)
    root_distances = pair_distances = ZERO
    for post in range(n - 1, 0, -1):
        subtree[parent[post]] += subtree[post]
        root_distances += subtree[post]
        pair_distances += float(subtree[post]) * (n - subtree[post])

    hops = depths(parent)
    distances = np.full(n, root_distances)  # from each post to all the others
    root_closeness = total_closeness = (n - 1) / root_distances
    max_hops = 0
    level0_nodes = level1_nodes = level0_seconds = level1_seconds = ZERO
    for post in range(1, n):
        # A step down brings the post's own subtree one hop nearer and takes all the rest one further.
        distances[post] = distances[parent[post]] + n - 2.0 * subtree[post]
        total_closeness += (n - 1) / distances[post]
        max_hops = max(max_hops, hops[post])
        level0_nodes += hops[post] == 1
        level1_nodes += hops[post] == 2
        level0_seconds += delay[post] * (hops[post] == 1)
        level1_seconds += delay[post] * (hops[post] == 2)

    row["users"] = users
    row["average_degree"] = (n - 1) / n
    row["root_degree"] = level0_nodes
    row["structural_virality"] = 2.0 * pair_distances / (n * (n - 1.0))
    row["root_closeness"] = root_closeness
    row["mean_closeness"] = total_closeness / n
    row["max_hops"] = max_hops
    row["level0_nodes"] = level0_nodes
    row["level1_nodes"] = level1_nodes
    row["level0_mean_minutes"] = level0_seconds / MINUTE / level0_nodes
    row["level1_mean_minutes"] = level1_seconds / MINUTE / level1_nodes
    row["level0_minutes_per_user"] = level0_seconds / MINUTE / users if level0_nodes else np.nan
    row["level1_minutes_per_user"] = level1_seconds / MINUTE / users if level1_nodes else np.nan


VERSIONS = (Family.from_kernel(MEASURES, _fill),)
