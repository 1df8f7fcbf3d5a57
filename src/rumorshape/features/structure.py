"""Who reshared whom: depth, branching, concentration and the waits along the tree's edges.

A direct reshare has the root as its parent; every other reshare is indirect. A wait is the time from a
post's parent to the post, in whole seconds. docs/features.md has the definitions.
"""

import numpy as np

from rumorshape.cascades.depth import depths
from rumorshape.features.family import Family, Row, Rows
from rumorshape.features.measures import Measure
from rumorshape.features.statistics import ZERO, deviation, log_time, usual_time, whole_seconds
from rumorshape.kernels import Bytes, Floats, Indices, Ints, kernel

_HUB_RESHARES = 5
_EARLY_RESHARES = 50

MEASURES = (
    Measure(
        "depth_mean",
        "depth",
        "the mean number of hops from the root",
        low_high=("reshares stayed close to the original", "reshares ran in long chains"),
    ),
    Measure(
        "direct_share",
        "depth",
        "the share of reshares made straight from the root",
        "share",
        says="{} of reshares came straight from the original",
    ),
    Measure(
        "indirect_reshares",
        "depth",
        "the number of reshares of reshares",
        "count",
        says="{} reshare{s} of reshares",
    ),
    Measure(
        "early_direct_share",
        "depth",
        "the share of the first 50 reshares made from the root",
        "share",
        says="{} of the first 50 reshares came straight from the original",
    ),
    Measure(
        "passed_on_share",
        "branching",
        "the share of reshares that were passed on",
        "share",
        says="{} of reshares were reshared in turn",
    ),
    Measure(
        "indirect_passed_on",
        "branching",
        "the share of indirect reshares passed on again",
        "share",
        says="{} of reshares of reshares were passed on again",
    ),
    Measure(
        "fork_share",
        "branching",
        "the share of reshares passed on 2 to 4 times",
        "share",
        says="{} of reshares were passed on 2 to 4 times",
    ),
    Measure(
        "hub_share",
        "branching",
        "the share of reshares passed on 5 times or more",
        "share",
        says="{} of reshares were passed on 5 times or more",
    ),
    Measure(
        "top_hub_share",
        "hubs",
        "the share of reshares owed to the largest amplifier",
        "share",
        says="{} of reshares came through one amplifier",
    ),
    Measure(
        "branch_concentration",
        "hubs",
        "the concentration of posts in a few branches",
        low_high=("it spread through many separate accounts", "a few accounts carried most of its spread"),
    ),
    Measure(
        "direct_wait",
        "waits",
        "the usual wait before a reshare of the root",
        "seconds",
        says="reshares of the original usually came after {}",
    ),
    Measure(
        "direct_wait_spread",
        "waits",
        "the spread of the waits before reshares of the root",
        low_high=(
            "reshares of the original were bunched in time",
            "reshares of the original were strung out over time",
        ),
    ),
    Measure(
        "indirect_wait",
        "waits",
        "the usual wait before a reshare is passed on",
        "seconds",
        says="a reshare was usually passed on after {}",
    ),
    Measure(
        "indirect_wait_spread",
        "waits",
        "the spread of the waits before reshares are passed on",
        low_high=(
            "reshares were passed on after similar waits",
            "reshares were passed on after very different waits",
        ),
    ),
    Measure(
        "time_to_indirect",
        "depth",
        "the time to the first reshare of a reshare",
        "seconds",
        says="the first reshare of a reshare came after {}",
    ),
    Measure(
        "self_share",
        "accounts",
        "the share of reshares of an account's own post",
        "share",
        says="{} of reshares were of the account's own post",
    ),
)


@kernel
def _fill(
    starts: Ints, ends: Ints, parent: Indices, delay: Floats, account: Ints, kind: Bytes, rows: Rows
) -> None:
    for cascade in range(len(starts)):
        start, end, row = starts[cascade], ends[cascade], rows[cascade]
        tree, seconds = parent[start:end], whole_seconds(delay[start:end])
        depth = depths(tree)
        _measure_depth(depth, seconds, row)
        _measure_branching(tree, depth, row)
        _measure_waits(tree, seconds, row)
        row["self_share"] = _self_share(tree, account[start:end])


@kernel
def _measure_depth(depth: Indices, seconds: Floats, row: Row) -> None:
    reshares = len(depth) - 1
    # Bounded by a time, not a position, so that it takes in every post tied with the last early one.
    early_until = seconds[min(_EARLY_RESHARES, reshares)]
    hops = direct = early = early_direct = ZERO
    for post in range(1, len(depth)):
        hops += depth[post]
        direct += depth[post] == 1
        if seconds[post] <= early_until:
            early += 1
            early_direct += depth[post] == 1
    row["depth_mean"] = hops / reshares
    row["direct_share"] = direct / reshares
    row["indirect_reshares"] = reshares - direct
    row["early_direct_share"] = early_direct / early


@kernel
def _measure_branching(parent: Indices, depth: Indices, row: Row) -> None:
    children = np.zeros(len(parent), np.int32)
    subtree = np.zeros(len(parent), np.int32)
    for post in range(len(parent) - 1, 0, -1):
        children[parent[post]] += 1
        subtree[post] += 1
        subtree[parent[post]] += subtree[post]

    passed_on = indirect_passed_on = forks = hubs = most_children = branch_squares = ZERO
    for post in range(1, len(parent)):
        passed_on += children[post] > 0
        forks += 1 < children[post] < _HUB_RESHARES
        hubs += children[post] >= _HUB_RESHARES
        most_children = max(most_children, float(children[post]))
        if depth[post] == 1:
            branch_squares += float(subtree[post]) ** 2
        else:
            indirect_passed_on += children[post] > 0

    reshares = np.float64(len(parent) - 1)
    indirect = reshares - children[0]
    row["passed_on_share"] = passed_on / reshares
    row["indirect_passed_on"] = indirect_passed_on / indirect
    row["fork_share"] = forks / reshares
    row["hub_share"] = hubs / reshares
    row["top_hub_share"] = most_children / reshares
    row["branch_concentration"] = branch_squares / reshares**2


@kernel
def _measure_waits(parent: Indices, seconds: Floats, row: Row) -> None:
    direct = direct_total = direct_squares = ZERO
    indirect = indirect_total = indirect_squares = ZERO
    first_indirect = np.nan
    for post in range(1, len(parent)):
        log_wait = log_time(seconds[post] - seconds[parent[post]])
        if parent[post] == 0:
            direct += 1
            direct_total += log_wait
            direct_squares += log_wait * log_wait
        else:
            if indirect == 0:
                first_indirect = seconds[post]
            indirect += 1
            indirect_total += log_wait
            indirect_squares += log_wait * log_wait
    row["direct_wait"] = usual_time(direct, direct_total)
    row["direct_wait_spread"] = deviation(direct, direct_total, direct_squares)
    row["indirect_wait"] = usual_time(indirect, indirect_total)
    row["indirect_wait_spread"] = deviation(indirect, indirect_total, indirect_squares)
    row["time_to_indirect"] = first_indirect


@kernel
def _self_share(parent: Indices, account: Ints) -> float:
    known = own = ZERO
    for post in range(1, len(parent)):
        if account[post] != 0 and account[parent[post]] != 0:
            known += 1
            own += account[post] == account[parent[post]]
    return own / known


VERSIONS = (Family.from_kernel(MEASURES, _fill),)
