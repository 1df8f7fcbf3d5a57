"""Repair: linked rows in any order and any state become valid trees. docs/cascades.md has the rules."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rumorshape.cascades.columns import UNKNOWN_KIND, spans
from rumorshape.cascades.fingerprints import new_table, slot_of
from rumorshape.cascades.grouping import group, number_cascades
from rumorshape.cascades.rows import numbers, zero_id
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
    row: Indices
    parent: Indices
    hung: Flags
    time: Ints
    account: Ints
    kind: Bytes
    # Per row of the input.
    cascade_of_row: Indices
    repairs: Bytes


def repair(rows: pl.DataFrame, jobs: int | None = None) -> Trees:
    """Repair linked, `compact` rows."""
    names, name, cascade_of_row = number_cascades(rows["cascade"])
    starts, grouped = group(cascade_of_row, len(names))
    post, pointer, time, account = (numbers(rows, column) for column in ("post", "parent", "time", "user"))
    kind = numbers(rows.select(pl.col("kind").to_physical().cast(pl.UInt8).fill_null(UNKNOWN_KIND)), "kind")
    stated = post, _without_zero_for_none(pointer, post, cascade_of_row, name), time, account, kind
    counter = is_counter(names).to_numpy(writable=True)

    types = np.int32, np.bool_, np.int64, np.int64, np.uint8
    posts: tuple[Any, ...] = (grouped, *(np.empty(rows.height, dtype) for dtype in types))
    repairs = np.zeros(rows.height, np.uint8)
    sizes, root_missing = np.empty(len(names), np.int64), np.empty(len(names), np.bool_)

    def work(first: int, last: int) -> None:
        some = slice(first, last)
        _repair_each(
            starts[first : last + 1], name[some], counter[some], *stated,
            repairs, sizes[some], root_missing[some], *posts,
        )  # fmt: skip

    run_in_slices(work, starts, grain=200_000, jobs=jobs, description="Repairing")
    if sizes.sum() < rows.height:  # some rows repeat a post
        starts, kept = spans(starts[:-1], starts[:-1] + sizes)
        posts = tuple(values[kept] for values in posts)
    row, parent, hung, time, account, kind = posts
    return Trees(names, starts, root_missing, row, parent, hung, time, account, kind, cascade_of_row, repairs)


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
    pointer.flags.writeable = False
    return pointer


@kernel
def _repair_each(
    starts: Ints, name: Ints, counter: Flags, post: Ints, pointer: Ints, time: Ints, account: Ints,
    kind: Bytes, repairs: Bytes, sizes: Ints, root_missing: Flags, grouped: Indices, parent_out: Indices,
    hung_out: Flags, time_out: Ints, account_out: Ints, kind_out: Bytes,
) -> None:  # fmt: skip
    """Write each cascade's posts, in their final order, to the front of its stretch of `grouped` and of the
    arrays that end in ``_out``."""
    for cascade in range(len(name)):
        start, first = starts[cascade], grouped[starts[cascade]]
        if starts[cascade + 1] == start + 1 and may_be_root(pointer[first] != 0, kind[first]):
            # Most of a real feed is posts that nobody answered, and they need none of the arrays below.
            parent_out[start], hung_out[start], sizes[cascade], root_missing[cascade] = -1, False, 1, False
            time_out[start], account_out[start], kind_out[start] = time[first], account[first], kind[first]
            continue

        rows = grouped[start : starts[cascade + 1]]
        _sort(rows, time, post)
        row, owner, table, keys, moment, by, how = _merge_repeats(rows, post, time, account, kind, repairs)
        parent, faults = _choose_parents(rows, owner, row, table, keys, pointer, moment)
        root, root_missing[cascade] = _choose_root(
            table[slot_of(table, keys, name[cascade])], name[cascade], counter[cascade], row, parent, faults,
            pointer, how,
        )  # fmt: skip
        hung = parent < 0
        depth = _hang_from_root(root, parent, faults)

        order, root_time = np.arange(len(row), dtype=np.int32), moment[root]
        moment[root] = -(2**63)
        _sort(order, moment, depth)
        moment[root] = root_time

        position = np.empty(len(row), np.int32)
        for place in range(len(row)):
            p, out = order[place], start + place
            position[p], rows[place] = place, row[p]
            parent_out[out] = -1 if p == root else position[parent[p]]
            hung_out[out] = p != root and (hung[p] or faults[p] & _CYCLE > 0)
            time_out[out], account_out[out], kind_out[out] = moment[p], by[p], how[p]
            repairs[row[p]] |= faults[p] | (_EARLY if moment[p] < root_time else 0)
        sizes[cascade] = len(row)


@kernel
def _sort(items: Indices, major: Ints, minor: Ints) -> None:
    """A stable merge sort of `items` by two keys. It is linear on ordered input, which is the usual kind."""
    ordered = True
    for at in range(1, len(items)):
        ordered &= not _before(items[at], items[at - 1], major, minor)
    if ordered:
        return
    spare, width = np.empty(len(items), np.int32), 1
    while width < len(items):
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
    rows: Indices, post: Ints, time: Ints, account: Ints, kind: Bytes, repairs: Bytes
) -> tuple[Indices, Indices, Indices, Ints, Ints, Ints, Bytes]:
    """Number the posts in order of time. Return each post's row, the post that each of `rows` speaks for
    (-1 for a later repeat), a table from fingerprint to post, and each post's time, account and kind."""
    size = len(rows)
    table, row, owner = new_table(size), np.empty(size, np.int32), np.empty(size, np.int32)
    keys, moment, by = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
    how = np.empty(size, np.uint8)
    count = 0
    for at in range(size):
        this = rows[at]
        slot = slot_of(table, keys, post[this])
        p = table[slot]
        if p < 0:
            table[slot], keys[count], row[count], owner[at] = count, post[this], this, count
            moment[count], by[count], how[count] = time[this], account[this], kind[this]
            count += 1
            continue
        repairs[this] |= REPEATED
        owner[at] = p if time[this] == moment[p] else -1
        if owner[at] >= 0:  # where equally early rows disagree, the outcome must not depend on their order
            how[p] = min(how[p], kind[this])
            if by[p] == 0 or (account[this] != 0 and account[this] < by[p]):
                by[p] = account[this]
    return row[:count], owner, table, keys, moment, by, how


@kernel
def _choose_parents(
    rows: Indices, owner: Indices, row: Indices, table: Indices, keys: Ints, pointer: Ints, moment: Ints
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
        elif moment[candidate] > moment[p]:
            faults[p] |= _LATER
        elif parent[p] < 0 or candidate < parent[p]:
            parent[p] = candidate
    return parent, faults


@kernel
def _choose_root(
    named: int,
    name: int,
    counter: bool,
    row: Indices,
    parent: Ints,
    faults: Bytes,
    pointer: Ints,
    kind: Bytes,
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
        if may_be_root(not faults[p] & NO_PARENT, kind[p]):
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
