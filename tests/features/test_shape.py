"""The timing and structure kernels against slow, obvious twins, and against closed forms."""

import re
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rumorshape.cascades import Cascades
from rumorshape.features import FAMILIES, extract

NAN = float("nan")


def measured(parent, delay, account=None, hours=np.inf):
    count = len(parent)
    cascades = Cascades(
        pl.DataFrame({"cascade": ["c"], "observed_hours": [np.inf]}),
        np.array([0, count]),
        np.array(parent, np.int32),
        np.array(delay, np.float64),
        np.arange(1, count + 1) if account is None else np.array(account, np.int64),
        np.zeros(count, np.uint8),
    )
    return extract(cascades, ["timing", "structure"], hours).row(0, named=True)


def mean(values):
    return np.mean(values) if len(values) else NAN


def usual(seconds):
    return np.expm1(mean(np.log1p(seconds)))


def spread(seconds):
    return np.log1p(seconds).std() if len(seconds) > 1 else NAN


def correlation(x, y):
    return stats.pearsonr(x, y)[0] if len(x) > 2 and np.ptp(x) and np.ptp(y) else NAN


def naive_timing(times, account):
    delays, gaps = times[1:], np.diff(times)
    by = {s: (times <= s).sum() for s in (300, 900, 3600, 4 * 3600, 12 * 3600, 86400, 3 * 86400)}
    counts = list(by.values())
    spans = {block: np.log1p(np.diff(times[::block])) for block in (5, 15)}
    within = {w: [((delays >= d) & (delays <= d + w)).sum() for d in delays] for w in (60, 600)}
    return {
        "posts": len(times),
        "reshares_5min": by[300] - 1,
        "reshares_1h": by[3600] - 1,
        "reshares_4h": by[4 * 3600] - 1,
        **{
            f"growth_{name}": counts[n + 1] / counts[n] - 1
            for n, name in enumerate(["15min", "1h", "4h", "12h", "1d", "3d"])
        },
        **{f"time_to_{k}": delays[k - 1] if k <= len(delays) else NAN for k in (1, 5, 10, 50, 100)},
        **{
            f"time_to_{name}": next(d for n, d in enumerate(delays, 1) if 100 * n >= percent * len(delays))
            for name, percent in {"quarter": 25, "half": 50, "most": 90, "last": 100}.items()
        },
        "delay_spread": spread(delays),
        "delay_skew": stats.skew(np.log1p(delays)),
        "gap_usual": usual(gaps),
        "gap_spread": spread(gaps),
        "gap_memory": correlation(np.log1p(gaps[1:]), np.log1p(gaps[:-1])),
        "gap_trend": correlation(np.log1p(gaps), np.log1p(delays)),
        "burstiness": (gaps.std() - gaps.mean()) / (gaps.std() + gaps.mean()),
        "revival": (np.maximum.accumulate(spans[5]) - spans[5]).max() if len(spans[5]) > 1 else NAN,
        "roughness": mean(np.abs(np.diff(spans[15]))),
        "peak_minute": max(within[60]),
        "peak_start": delays[np.argmax(within[600])],
        "returning_share": 1 - len(set(account)) / len(account),
        "author_share": mean(account[1:] == account[0]),
    }


def naive_structure(parent, times, account):
    tree = nx.DiGraph((parent[post], post) for post in range(1, len(parent)))
    hops = nx.shortest_path_length(tree, 0)
    depth = np.array([hops[post] for post in range(1, len(parent))])
    children = np.array([tree.out_degree(post) for post in range(1, len(parent))])
    direct, waits = depth == 1, times[1:] - times[parent[1:]]
    return {
        "depth_mean": mean(depth),
        "direct_share": mean(direct),
        "indirect_reshares": (~direct).sum(),
        "early_direct_share": mean(direct[times[1:] <= times[1:][:50].max()]),
        "passed_on_share": mean(children > 0),
        "indirect_passed_on": mean(children[~direct] > 0),
        "fork_share": mean(np.isin(children, [2, 3, 4])),
        "hub_share": mean(children >= 5),
        "top_hub_share": children.max() / len(depth),
        "branch_concentration": sum(
            ((len(nx.descendants(tree, it)) + 1) / len(depth)) ** 2 for it in tree[0]
        ),
        "direct_wait": usual(waits[direct]),
        "direct_wait_spread": spread(waits[direct]),
        "indirect_wait": usual(waits[~direct]),
        "indirect_wait_spread": spread(waits[~direct]),
        "time_to_indirect": min(times[1:][~direct], default=NAN),
        "self_share": mean(account[1:] == account[parent[1:]]),
    }


def random_cascade(seed, size, tick=1):
    random = np.random.default_rng(seed)
    parent = (random.random(size) ** 4 * np.arange(size)).astype(np.int64)
    parent[0] = -1
    times = np.append(0, np.sort(random.lognormal(7, 3, size - 1)) // tick * tick)
    return parent, times, random.integers(1, 2 * size, size)


@given(seed=st.integers(0, 10**6), size=st.integers(4, 250))
def test_every_feature_equals_its_naive_twin(seed, size):
    parent, times, account = random_cascade(seed, size)
    ours = measured(parent, times, account)
    expected = naive_timing(times, account) | naive_structure(parent, times, account)
    assert set(ours) == set(expected)
    for name, value in expected.items():
        assert ours[name] == (None if np.isnan(value) else pytest.approx(value, rel=1e-3, abs=3e-3)), name


@given(seed=st.integers(0, 10**6))
def test_the_order_of_tied_posts_changes_nothing(seed):
    parent, times, account = random_cascade(seed, 200, tick=600)
    depth = np.zeros(200)
    for post in range(1, 200):
        depth[post] = depth[parent[post]] + 1
    order = np.lexsort((np.random.default_rng(seed).random(200), depth, times))
    moved = np.append(-1, np.argsort(order)[parent[order[1:]]])
    assert (order != np.arange(200)).any()
    assert measured(moved, times[order], account[order]) == measured(parent, times, account)


def test_a_horizon_is_a_prefix_and_a_finer_clock_changes_nothing():
    parent, times, account = random_cascade(0, 200)
    kept = (times <= 3600).sum()
    assert measured(parent, times, account, 1) == measured(parent[:kept], times[:kept], account[:kept], 1)
    assert measured(parent, times + 0.3 * (times > 0), account) == measured(parent, times, account)


def test_a_chain_of_a_million_evenly_spaced_posts():
    count = 1_000_000
    row = measured(np.arange(-1, count - 1), np.arange(count) * 10.0)
    assert (row["depth_mean"], row["branch_concentration"]) == (count / 2, 1)
    assert (row["burstiness"], row["roughness"], row["peak_minute"]) == (-1, 0, 7)
    assert row["indirect_wait"] == pytest.approx(10, rel=1e-3)
    assert row["gap_memory"] is None


def test_a_star_within_one_second():
    row = measured([-1] + [0] * 1000, np.zeros(1001))
    assert (row["direct_share"], row["passed_on_share"], row["peak_minute"]) == (1, 0, 1000)
    assert row["branch_concentration"] == pytest.approx(1 / 1000)
    assert row["burstiness"] is row["indirect_wait"] is row["delay_skew"] is None


def test_what_is_undefined_is_null():
    root = measured([-1], [0])
    assert {name for name, value in root.items() if value} == {"posts"}
    assert root["time_to_1"] is root["direct_share"] is root["gap_usual"] is None
    nameless = measured([-1, 0, 1], [0, 5, 9], [0, 0, 0])
    assert nameless["returning_share"] is nameless["author_share"] is nameless["self_share"] is None


def test_a_reason_has_no_plural_after_one():
    counts = [it for family in FAMILIES.values() for it in family.measures if it.unit == "count"]
    assert [it.name for it in counts if re.search(r"\b1 (original )?\w+s\b", it.reason(1, typical=5))] == []
    assert FAMILIES["timing"].measures[0].reason(2, typical=1) == "it reached 2 posts (typical: 1)"


def test_the_manual_defines_every_feature():
    page = (Path(__file__).parents[2] / "docs" / "features.md").read_text(encoding="utf-8")
    columns = FAMILIES["timing"].columns + FAMILIES["structure"].columns + FAMILIES["story"].columns
    assert [column for column in columns if f"`{column}`" not in page] == []


@pytest.mark.parametrize("hours", [0.05, 1, 24, 71.9, 72])
def test_time_that_was_not_observed_is_null(hours):
    row = measured(*random_cascade(0, 200), hours)
    needs = {"reshares_5min": 5 / 60, "growth_1h": 1, "reshares_4h": 4, "growth_1d": 24, "growth_3d": 72}
    assert {name: row[name] is None for name in needs} == {name: hours < it for name, it in needs.items()}
