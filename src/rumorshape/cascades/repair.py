"""Repair: linked rows in any order and any state become valid trees. docs/cascades.md has the rules."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from rumorshape.cascades.columns import UNKNOWN_KIND, spans
from rumorshape.cascades.fingerprints import fingerprints, new_table, slot_of
from rumorshape.cascades.rows import zero_id
from rumorshape.cascades.rules import is_counter, may_be_root
from rumorshape.kernels import Bytes, Flags, Indices, Ints, kernel, run_in_slices

REPEATED, _SEVERAL, NO_PARENT, ABSENT_PARENT, _SELF, _LATER, _CYCLE, _EARLY = (1 << bit for bit in range(8))

#: The bits of `Trees.repairs`.
REPAIRS = {
    REPEATED: "rows that repeat a post",
    _SEVERAL: "posts with several parents",
    NO_PARENT: "posts with no parent, hung from the root",
    ABSENT_PARENT: "posts that name an absent parent",
    _SELF: "posts that name themselves as parent",
    _LATER: "posts that name a later post as parent",
    _CYCLE: "posts on a cycle, hung from the root",
    _EARLY: "posts dated before their root",
}


@dataclass(frozen=True)
class Trees:
    """The result of repair, with cascades in order of id and posts in the order of `Cascades`."""

    # Per cascade.
    names: pl.Series
    offsets: Ints
    root_missing: Flags
    # Per post.
    row: Ints
    parent: Indices
    time: Ints
    account: Ints
    kind: Bytes
    # Per row of the input.
    cascade_of_row: Indices
    repairs: Bytes


def repair(rows: pl.DataFrame, jobs: int | None = None) -> Trees:
    """Repair linked, `compact` rows."""
    names, cascade_of_row = _number_cascades(rows["cascade"])
    starts, grouped = _group(cascade_of_row, len(names))
    post, pointer, account = (rows[name].to_numpy(writable=True) for name in ("post", "parent", "user"))
    time = rows["time"].to_physical().to_numpy(writable=True)
    kind = rows["kind"].to_physical().fill_null(UNKNOWN_KIND).cast(pl.UInt8).to_numpy(writable=True)
    name = fingerprints(names)
    pointer = _without_zero_for_none(pointer, post, cascade_of_row, name)
    counter = is_counter(names).to_numpy(writable=True)

    parent = np.empty(rows.height, np.int32)
    repairs = np.zeros(rows.height, np.uint8)
    sizes = np.empty(len(names), np.int64)
    root_missing = np.empty(len(names), np.bool_)

    def work(first: int, last: int) -> None:
        some = slice(first, last)
        _repair_each(
            starts[first : last + 1], name[some], counter[some], grouped, post, pointer, time, account, kind,
            parent, repairs, sizes[some], root_missing[some],
        )  # fmt: skip

    run_in_slices(work, starts, grain=200_000, jobs=jobs, description="Repairing")
    offsets, kept = spans(starts[:-1], starts[:-1] + sizes)
    row = grouped[kept]
    return Trees(
        names, offsets, root_missing, row, parent[kept], time[row], account[row], kind[row],
        cascade_of_row, repairs,
    )  # fmt: skip


def _without_zero_for_none(pointer: Ints, post: Ints, cascade_of_row: Indices, name: Ints) -> Ints:
    """A parent of 0 means none if only one post of a cascade has it, and nothing there is called 0."""
    at_zero = np.flatnonzero(pointer == zero_id())
    if not len(at_zero):
        return pointer
    means_none = name != zero_id()
    means_none[cascade_of_row[post == zero_id()]] = False
    at_zero = at_zero[means_none[cascade_of_row[at_zero]]]
    posts = pl.DataFrame({"cascade": cascade_of_row[at_zero], "post": post[at_zero]}).unique()
    means_none &= np.bincount(posts["cascade"], minlength=len(name)) == 1
    pointer = pointer.copy()
    pointer[at_zero[means_none[cascade_of_row[at_zero]]]] = 0
    return pointer


def _number_cascades(cascade: pl.Series) -> tuple[pl.Series, Indices]:
    """The distinct ids in order, and each row's position among them."""
    first_row, number = _distinct(fingerprints(cascade))
    names = cascade.gather(first_row)
    order = names.arg_sort().to_numpy()
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order), dtype=np.int32)
    return names.gather(order), rank[number]


@kernel
def _distinct(keys: Ints) -> tuple[Ints, Indices]:
    runs = 1
    for row in range(1, len(keys)):
        runs += keys[row] != keys[row - 1]
    table = new_table(runs)
    first_row = np.empty(runs, np.int64)
    number = np.empty(len(keys), np.int32)
    count = 0
    for row in range(len(keys)):
        slot = slot_of(table, keys, keys[row])
        if table[slot] < 0:
            table[slot], first_row[count], number[row] = row, row, count
            count += 1
        number[row] = number[table[slot]]
    return first_row[:count], number


@kernel
def _group(cascade_of_row: Indices, count: int) -> tuple[Ints, Ints]:
    """A counting sort: cascade ``c`` is rows ``grouped[starts[c]:starts[c + 1]]``."""
    starts = np.zeros(count + 2, np.int64)
    for cascade in cascade_of_row:
        starts[cascade + 2] += 1
    for cascade in range(2, count + 2):
        starts[cascade] += starts[cascade - 1]
    grouped = np.empty(len(cascade_of_row), np.int64)
    for row in range(len(cascade_of_row)):
        grouped[starts[cascade_of_row[row] + 1]] = row
        starts[cascade_of_row[row] + 1] += 1
    return starts[:-1], grouped


@kernel
def _repair_each(
    starts: Ints, name: Ints, counter: Flags, grouped: Ints, post: Ints, pointer: Ints, time: Ints,
    account: Ints, kind: Bytes, parent_out: Indices, repairs: Bytes, sizes: Ints, root_missing: Flags,
) -> None:  # fmt: skip
    """Overwrite the front of each cascade's stretch of `grouped` with one row per post, in final order."""
    for cascade in range(len(name)):
        start = starts[cascade]
        rows = grouped[start : starts[cascade + 1]]
        _sort(rows, time, post)
        row, owner, table, keys = _merge_repeats(rows, post, time, account, kind, repairs)
        parent, faults = _choose_parents(rows, owner, row, table, keys, pointer, time)
        root, root_missing[cascade] = _choose_root(
            table[slot_of(table, keys, name[cascade])], name[cascade], counter[cascade], row, parent, faults,
            pointer, kind,
        )  # fmt: skip
        depth = _hang_from_root(root, parent, faults)

        order = np.arange(len(row))
        moment = np.empty(len(row), np.int64)
        for p in range(len(row)):
            moment[p] = time[row[p]]
            early = _EARLY if moment[p] < time[row[root]] else 0
            repairs[row[p]] |= faults[p] | early
        moment[root] = -(2**63)
        _sort(order, moment, depth)

        position = np.empty(len(row), np.int32)
        for place in range(len(row)):
            p = order[place]
            position[p] = place
            rows[place] = row[p]
            parent_out[start + place] = -1 if p == root else position[parent[p]]
        sizes[cascade] = len(row)


@kernel
def _sort(items: Ints, major: Ints, minor: Ints) -> None:
    """A stable merge sort of `items` by two keys. It is linear on ordered input, which is the usual kind."""
    spare = np.empty(len(items), np.int64)
    ordered = True
    for at in range(1, len(items)):
        ordered &= not _before(items[at], items[at - 1], major, minor)
    width = 1
    while width < len(items) and not ordered:
        for middle in range(width, len(items), 2 * width):
            if not _before(items[middle], items[middle - 1], major, minor):
                continue
            left, right, end = middle - width, middle, min(middle + width, len(items))
            for at in range(left, middle):
                spare[at] = items[at]
            while left < middle:
                if right < end and _before(items[right], spare[left], major, minor):
                    items[left + right - middle] = items[right]
                    right += 1
                else:
                    items[left + right - middle] = spare[left]
                    left += 1
        width *= 2


@kernel
def _before(one: int, other: int, major: Ints, minor: Ints) -> bool:
    return bool(major[one] < major[other] or (major[one] == major[other] and minor[one] < minor[other]))


@kernel
def _merge_repeats(
    rows: Ints, post: Ints, time: Ints, account: Ints, kind: Bytes, repairs: Bytes
) -> tuple[Ints, Ints, Indices, Ints]:
    """Number the posts in order of time. Return each post's row, the post that each of `rows` speaks
    for (-1 for a later repeat), and a table from fingerprint to post."""
    table = new_table(len(rows))
    keys = np.empty(len(rows), np.int64)
    row = np.empty(len(rows), np.int64)
    owner = np.empty(len(rows), np.int64)
    count = 0
    for at in range(len(rows)):
        this = rows[at]
        slot = slot_of(table, keys, post[this])
        if table[slot] < 0:
            table[slot], keys[count], row[count], owner[at] = count, post[this], this, count
            count += 1
            continue
        repairs[this] |= REPEATED
        first = row[table[slot]]
        owner[at] = table[slot] if time[this] == time[first] else -1
        if owner[at] >= 0:  # where equally early rows disagree, the outcome must not depend on their order
            kind[first] = min(kind[first], kind[this])
            if account[first] == 0 or (account[this] != 0 and account[this] < account[first]):
                account[first] = account[this]
    return row[:count], owner, table, keys


@kernel
def _choose_parents(
    rows: Ints, owner: Ints, row: Ints, table: Indices, keys: Ints, pointer: Ints, time: Ints
) -> tuple[Ints, Bytes]:
    """Each post's earliest valid parent, or -1, and what was wrong with the others that it states."""
    parent = np.full(len(row), -1, np.int64)
    faults = np.zeros(len(row), np.uint8)
    for at in range(len(rows)):
        p, stated = owner[at], pointer[rows[at]]
        if p < 0:
            continue
        if stated != pointer[row[p]]:
            faults[p] |= _SEVERAL
        candidate = table[slot_of(table, keys, stated)]
        if stated == 0:
            faults[p] |= NO_PARENT
        elif candidate < 0:
            faults[p] |= ABSENT_PARENT
        elif candidate == p:
            faults[p] |= _SELF
        elif time[row[candidate]] > time[row[p]]:
            faults[p] |= _LATER
        elif parent[p] < 0 or candidate < parent[p]:
            parent[p] = candidate
    return parent, faults


@kernel
def _choose_root(
    named: int, name: int, counter: bool, row: Ints, parent: Ints, faults: Bytes, pointer: Ints, kind: Bytes
) -> tuple[int, bool]:
    """The root, and whether it only stands in for one that has no row.

    `named` is the post that has the cascade's id. Where cascades and posts are both numbered 1, 2, 3 ...
    that is a coincidence, unless the pointers bear it out.
    """
    pointers = False
    for p in range(len(row)):
        pointers |= not faults[p] & NO_PARENT
    if named >= 0 and parent[named] < 0 and (pointers or not counter):
        return named, False
    for p in range(len(row)):
        if may_be_root(not faults[p] & NO_PARENT, kind[row[p]]):
            return p, False
        if named < 0 and pointer[row[p]] == name and not faults[p] & _SEVERAL:
            return 0, True  # someone answered the absent root before any parentless post appeared
    for p in range(len(row)):
        if faults[p] & _SELF and parent[p] < 0 and (p == 0 or parent[0] >= 0):
            return p, False  # some tables mark a root as its own parent
    if named >= 0 and not counter:
        return named, False
    return 0, True


@kernel
def _hang_from_root(root: int, parent: Ints, faults: Bytes) -> Ints:
    """Give the root every post that has no valid parent or lies on a cycle, and return the depths."""
    for p in range(len(parent)):
        if parent[p] >= 0 or p == root:
            faults[p] &= 0xFF ^ NO_PARENT
        else:
            parent[p] = root
    unseen, on_path = -1, -2
    depth = np.full(len(parent), unseen, np.int64)
    depth[root] = 0
    path = np.empty(len(parent), np.int64)
    for start in range(len(parent)):
        p, length = start, 0
        while depth[p] == unseen:
            depth[p], path[length] = on_path, p
            p, length = parent[p], length + 1
        for step in range(length - 1, -1, -1):
            if depth[p] == on_path:  # the climb met itself at p, so the path from p onwards is a cycle
                parent[path[step]] = root
                faults[path[step]] |= _CYCLE
            depth[path[step]] = depth[parent[path[step]]] + 1
    return depth
