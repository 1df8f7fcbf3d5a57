"""Who reshared whom: depth, branching, concentration and the waits along the tree's edges.

A direct reshare has the root as its parent; every other reshare is indirect. A wait is the time from a
post's parent to the post, in whole seconds. docs/features.md has the definitions.
"""

import numpy as np

from rumorshape.features.measures import Measure, correlation, family_of, log_time, spread, whole_seconds
from rumorshape.kernels import Floats, Indices, Ints, kernel

_HUB_RESHARES = 5
_EARLY_RESHARES = 50

MEASURES = (
    Measure("depth_mean", "depth", "the mean number of hops from the root"),
    Measure("depth_max", "depth", "the number of hops in the longest chain", "count"),
    Measure("direct_share", "depth", "the share of reshares made straight from the root", "share"),
    Measure("indirect_reshares", "depth", "the number of reshares of reshares", "count"),
    Measure("early_direct_share", "depth", "the share of the first 50 reshares made from the root", "share"),
    Measure("passed_on_share", "branching", "the share of reshares that were passed on", "share"),
    Measure("indirect_passed_on", "branching", "the share of indirect reshares passed on again", "share"),
    Measure("fork_share", "branching", "the share of reshares passed on 2 to 4 times", "share"),
    Measure("hub_share", "branching", "the share of reshares passed on 5 times or more", "share"),
    Measure("fan_out", "hubs", "the mean audience of a reshare that was passed on"),
    Measure("top_hub_share", "hubs", "the share of reshares owed to the largest amplifier", "share"),
    Measure("top_hub_of_indirect", "hubs", "the largest amplifier's share of indirect reshares", "share"),
    Measure("branch_concentration", "hubs", "the concentration of posts in a few branches"),
    Measure("direct_wait", "waits", "the usual wait before a reshare of the root", "seconds"),
    Measure("direct_wait_spread", "waits", "the spread of the waits before reshares of the root"),
    Measure("indirect_wait", "waits", "the usual wait before a reshare is passed on", "seconds"),
    Measure("indirect_wait_spread", "waits", "the spread of the waits before reshares are passed on"),
    Measure("quick_share", "waits", "the share of indirect reshares made within a minute", "share"),
    Measure("time_to_indirect", "order", "the time to the first reshare of a reshare", "seconds"),
    Measure("indirect_lag", "order", "the lag of indirect reshares behind direct ones"),
    Measure("deepening", "order", "the tendency of later posts to lie deeper"),
    Measure("self_share", "accounts", "the share of reshares of an account's own post", "share"),
)


@kernel
def _fill(starts: Ints, ends: Ints, parents: Indices, delay: Floats, account: Ints, rows: Floats) -> None:
    for cascade in range(len(starts)):
        first, last = starts[cascade], ends[cascade]
        parent, seconds = parents[first:last], whole_seconds(delay[first:last])
        depth, children, subtree = _walk(parent)
        row = (
            *_depths(depth, seconds),
            *_branching(depth, children, subtree),
            *_waits(parent, depth, seconds),
            _self_share(parent, account[first:last]),
        )
        for column in range(len(row)):
            rows[cascade, column] = row[column]


@kernel
def _walk(parent: Indices) -> tuple[Indices, Indices, Indices]:
    """Each post's depth, number of children, and number of posts in its subtree."""
    depth = np.zeros(len(parent), np.int32)
    children = np.zeros(len(parent), np.int32)
    subtree = np.zeros(len(parent), np.int32)
    for post in range(1, len(parent)):
        depth[post] = depth[parent[post]] + 1
        children[parent[post]] += 1
    for post in range(len(parent) - 1, 0, -1):
        subtree[post] += 1
        subtree[parent[post]] += subtree[post]
    return depth, children, subtree


@kernel
def _depths(depth: Indices, seconds: Floats) -> tuple[float, ...]:
    reshares = len(depth) - 1
    # Bounded by a time, not a position, so that it takes in every post tied with the last early one.
    early_until = seconds[min(_EARLY_RESHARES, reshares)]
    hops = deepest = direct = early = early_direct = 0.0
    for post in range(1, len(depth)):
        hops += depth[post]
        deepest = max(deepest, float(depth[post]))
        direct += depth[post] == 1
        if seconds[post] <= early_until:
            early += 1
            early_direct += depth[post] == 1
    return hops / reshares, deepest, direct / reshares, reshares - direct, early_direct / early


@kernel
def _branching(depth: Indices, children: Indices, subtree: Indices) -> tuple[float, ...]:
    reshares = float(len(depth) - 1)
    indirect = reshares - children[0]
    passed_on = indirect_passed_on = forks = hubs = largest = branch_squares = 0.0
    for post in range(1, len(depth)):
        passed_on += children[post] > 0
        forks += 1 < children[post] < _HUB_RESHARES
        hubs += children[post] >= _HUB_RESHARES
        largest = max(largest, float(children[post]))
        if depth[post] == 1:
            branch_squares += float(subtree[post]) ** 2
        else:
            indirect_passed_on += children[post] > 0
    return (
        passed_on / reshares,
        indirect_passed_on / indirect,
        forks / reshares,
        hubs / reshares,
        indirect / passed_on,
        largest / reshares,
        largest / indirect,
        branch_squares / reshares**2,
    )


@kernel
def _waits(parent: Indices, depth: Indices, seconds: Floats) -> tuple[float, ...]:
    direct = direct_waits = direct_waits2 = indirect = waits = waits2 = quick = 0.0
    delays = delays2 = hops = hops2 = hops_by_delays = 0.0
    first_indirect = np.nan
    for post in range(1, len(parent)):
        delay = log_time(seconds[post])
        delays += delay
        delays2 += delay * delay
        hops += depth[post]
        hops2 += float(depth[post]) ** 2
        hops_by_delays += depth[post] * delay
        if depth[post] == 1:
            direct += 1
            direct_waits += delay
            direct_waits2 += delay * delay
            continue
        if indirect == 0:
            first_indirect = seconds[post]
        waited = seconds[post] - seconds[parent[post]]
        wait = log_time(waited)
        indirect += 1
        waits += wait
        waits2 += wait * wait
        quick += waited <= 60
    return (
        np.expm1(direct_waits / direct),
        spread(direct, direct_waits, direct_waits2),
        np.expm1(waits / indirect),
        spread(indirect, waits, waits2),
        quick / indirect,
        first_indirect,
        (delays - direct_waits) / indirect - direct_waits / direct,
        correlation(direct + indirect, hops, delays, hops2, delays2, hops_by_delays),
    )


@kernel
def _self_share(parent: Indices, account: Ints) -> float:
    known = own = 0.0
    for post in range(1, len(parent)):
        if account[post] != 0 and account[parent[post]] != 0:
            known += 1
            own += account[post] == account[parent[post]]
    return own / known


FAMILY = family_of(MEASURES, _fill, version=1)
