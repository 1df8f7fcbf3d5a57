"""Graph features against networkx and closed forms."""

import networkx as nx
import numpy as np
import polars as pl
import pytest

import rumorshape as rs


def measure(parents, minutes, users=None, **options):
    frame = pl.DataFrame({"post": range(len(parents)), "time": minutes}).with_columns(
        parent=pl.Series(parents, dtype=pl.Int64),
        user=pl.Series(users or range(len(parents)), dtype=pl.Int64),
    )
    return rs.extract_features(frame, "graph", time_unit="min", **options).row(0, named=True)


@pytest.mark.parametrize("seed", range(12))
def test_random_trees_equal_networkx(seed):
    random = np.random.default_rng(seed)
    n = int(random.integers(20, 80))
    parents = [None, 0, 1, *(int(random.integers(post)) for post in range(3, n))]
    minutes = [0, *np.sort(random.integers(0, 500, n - 1)).tolist()]
    users = random.integers(40, size=n).tolist()

    graph = nx.DiGraph((parent, post) for post, parent in enumerate(parents) if post)
    hops = nx.shortest_path_length(graph, 0)
    closeness = nx.closeness_centrality(graph.to_undirected())
    expected = {
        "users": len(set(users)),
        "average_degree": np.mean([degree for _, degree in graph.out_degree]),
        "root_degree": graph.out_degree[0],
        "structural_virality": nx.average_shortest_path_length(graph.to_undirected()),
        "root_closeness": closeness[0],
        "mean_closeness": np.mean(list(closeness.values())),
        "max_hops": max(hops.values()),
    }
    for level in (0, 1):
        delays = [minutes[post] for post in graph if hops[post] == level + 1]
        expected[f"level{level}_nodes"] = len(delays)
        expected[f"level{level}_mean_minutes"] = np.mean(delays)
        expected[f"level{level}_minutes_per_user"] = sum(delays) / len(set(users))
    found = measure(parents, minutes, users)
    assert found.keys() - expected.keys() == {"cascade", "hours"}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_a_star():
    n = 50
    found = measure([None] + [0] * (n - 1), list(range(n)))
    assert found["structural_virality"] == pytest.approx(2 * (n - 1) / n)
    assert found["mean_closeness"] == pytest.approx((1 + (n - 1) ** 2 / (2 * n - 3)) / n)
    assert (found["root_closeness"], found["level0_mean_minutes"], found["level1_nodes"]) == (1, n / 2, 0)
    assert found["level1_mean_minutes"] is found["level1_minutes_per_user"] is None


def test_a_chain_cut_at_a_horizon():
    found = measure([None, *range(99)], list(range(100)), horizon="30m")
    assert found["max_hops"] == 30
    assert found["structural_virality"] == pytest.approx(32 / 3)
    assert found["root_closeness"] == pytest.approx(2 / 31)


def test_a_lone_root_has_nulls_and_not_zeros():
    found = measure([None], [0])
    assert {name for name, value in found.items() if value is None} == {
        "structural_virality",
        "root_closeness",
        "mean_closeness",
        "level0_mean_minutes",
        "level1_mean_minutes",
        "level0_minutes_per_user",
        "level1_minutes_per_user",
    }


def test_a_post_with_no_account_counts_as_its_own():
    assert measure([None, 0, 0, 0, 0], [0, 1, 2, 3, 4], [7, None, None, 7, 8])["users"] == 4
