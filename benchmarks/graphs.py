"""Graph features beside igraph, on one core."""

from collections.abc import Iterator

import igraph
import numpy as np

import rumorshape as rs
from benchmarks.measure import DATA, Result, ratio, seconds


def by_igraph(parent, delay, account):
    graph = igraph.Graph(len(parent), np.column_stack([parent[1:], np.arange(1, len(parent))]))
    closeness = graph.closeness()
    hops = np.array(graph.distances(0)[0])
    users = len(np.unique(account))
    minutes = [delay[hops == level] / 60 for level in (1, 2)]
    return {
        "users": users,
        "average_degree": graph.ecount() / graph.vcount(),
        "root_degree": graph.degree(0),
        # From the closeness, to spare igraph a second search from every post.
        "structural_virality": np.mean(1 / np.array(closeness)),
        "root_closeness": closeness[0],
        "mean_closeness": np.mean(closeness),
        "max_hops": hops.max(),
        **{f"level{n}_nodes": len(level) for n, level in enumerate(minutes)},
        **{f"level{n}_mean_minutes": level.mean() for n, level in enumerate(minutes) if len(level)},
        **{
            f"level{n}_minutes_per_user": level.sum() / users for n, level in enumerate(minutes) if len(level)
        },
    }


def compare(name: str, cascades) -> Result:
    trees = [
        (cascades.parent[start:end], cascades.delay[start:end], cascades.account[start:end])
        for start, end in zip(cascades.offsets, cascades.offsets[1:], strict=False)
    ]
    theirs = []
    peer = seconds(lambda: theirs.extend(by_igraph(*tree) for tree in trees), repeat=1)
    for ours, expected in zip(rs.extract_features(cascades, "graph").to_dicts(), theirs, strict=True):
        np.testing.assert_allclose([ours[column] for column in expected], list(expected.values()))
    ours = seconds(lambda: rs.extract_features(cascades, "graph", jobs=1), repeat=5)
    return ratio(f"Graph features, {name}, one core", ours, "igraph", peer, 200)


def run() -> Iterator[Result]:
    yield compare("Twitter15 and Twitter16", rs.read([DATA / "twitter15", DATA / "twitter16"]))
    yield compare("Weibo CED", rs.read(DATA / "weibo-ced"))
