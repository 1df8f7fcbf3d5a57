"""Repair: linked rows in any order and any state become valid trees. docs/cascades.md has the rules."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from rumorshape.cascades.columns import UNKNOWN_KIND, spans
from rumorshape.cascades.fingerprints import new_table, slot_of
from rumorshape.cascades.grouping import group, number_cascades
from rumorshape.cascades.rows import array_of, zero_id
from rumorshape.cascades.rules import is_counter, may_be_root
from rumorshape.kernels import Bytes, Flags, Indices, Ints, kernel, run_in_slices

REPEATED, _SEVERAL, NO_PARENT, ABSENT_PARENT, _SELF, _LATER, _CYCLE, _EARLY = (1 << bit for bit in range(8))

_EARLIEST = -(2**63)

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


class _Stated(NamedTuple):
    """What each row of the input says. Ids are fingerprints, and 0 is none."""

    post: Ints
    pointer: Ints
    time: Ints
    account: Ints
    kind: Bytes


class _Posts(NamedTuple):
    """The arrays of `Trees` that have a value for each post."""

    row: Indices
    parent: Indices
    hung: Flags
    time: Ints
    account: Ints
    kind: Bytes


class _EachCascade(NamedTuple):
    #: Cascade ``c`` has the rows ``starts[c]:starts[c + 1]`` of `_Posts.row`.
    starts: Ints
    #: The fingerprint of its id.
    name: Ints
    #: Whether its id is a small number.
    counter: Flags
    # Filled in by repair.
    size: Ints
    root_missing: Flags


class _Merged(NamedTuple):
    """One cascade's distinct posts, numbered in order of time."""

    row: Indices
    id: Ints
    time: Ints
    account: Ints
    kind: Bytes
    #: From an id to its post, through `slot_of`.
    table: Indices
    #: For each of the cascade's rows, its post, or -1 if the row repeats the post at a later time.
    post_of_row: Indices


def repair(rows: pl.DataFrame, jobs: int | None = None) -> Trees:
    """Repair linked, fingerprinted rows."""
    names, name, cascade_of_row = number_cascades(rows["cascade"])
    starts, grouped = group(cascade_of_row, len(names))
    post, pointer, time, account = (array_of(rows, column) for column in ("post", "parent", "time", "user"))
    kind = array_of(rows.select(pl.col("kind").to_physical().cast(pl.UInt8).fill_null(UNKNOWN_KIND)), "kind")
    stated = _Stated(post, _without_zero_for_none(pointer, post, cascade_of_row, name), time, account, kind)
    cascades = _EachCascade(
        starts,
        name,
        counter=is_counter(names).to_numpy(writable=True),
        size=np.empty(len(names), np.int64),
        root_missing=np.empty(len(names), np.bool_),
    )
    posts = _Posts(
        row=grouped,
        parent=np.empty(rows.height, np.int32),
        hung=np.empty(rows.height, np.bool_),
        time=np.empty(rows.height, np.int64),
        account=np.empty(rows.height, np.int64),
        kind=np.empty(rows.height, np.uint8),
    )
    repairs = np.zeros(rows.height, np.uint8)

    def work(first: int, last: int) -> None:
        _repair_each(first, last, cascades, stated, posts, repairs)

    run_in_slices(work, starts, grain=200_000, jobs=jobs, description="Repairing")
    if cascades.size.sum() < rows.height:  # some rows repeat a post
        starts, kept = spans(starts[:-1], starts[:-1] + cascades.size)
        posts = _Posts._make(values[kept] for values in posts)
    return Trees(names, starts, cascades.root_missing, *posts, cascade_of_row, repairs)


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
    first: int, last: int, cascades: _EachCascade, stated: _Stated, out: _Posts, repairs: Bytes
) -> None:
    """Write the posts of cascades ``first:last`` in their final order, each over the start of its rows."""
    starts, name, counter, sizes, root_missing = cascades
    post, pointer, time, account, kind = stated
    out_row, out_parent, out_hung, out_time, out_account, out_kind = out
    for cascade in range(first, last):
        start, only = starts[cascade], out_row[starts[cascade]]
        if starts[cascade + 1] == start + 1 and may_be_root(pointer[only] != 0, kind[only]):
            # Most of a real feed is posts that nobody answered, and they need none of the arrays below.
            out_parent[start], out_hung[start], sizes[cascade], root_missing[cascade] = -1, False, 1, False
            out_time[start], out_account[start], out_kind[start] = time[only], account[only], kind[only]
            continue

        rows = out_row[start : starts[cascade + 1]]
        _sort(rows, time, post)
        merged = _merge_repeats(rows, stated, repairs)
        parent, faults = _choose_parents(rows, merged, pointer)
        root, root_missing[cascade] = _choose_root(
            name[cascade], counter[cascade], merged, parent, faults, pointer
        )
        hung = parent < 0
        depth = _hang_from_root(root, parent, faults)

        # The root goes first, then the rest by time, and parents before their simultaneous children.
        size = sizes[cascade] = len(merged.row)
        order, root_time = np.arange(size, dtype=np.int32), merged.time[root]
        merged.time[root] = _EARLIEST
        _sort(order, merged.time, depth)
        merged.time[root] = root_time

        position = np.empty(size, np.int32)
        for place in range(size):
            p, at = order[place], start + place
            position[p], out_row[at] = place, merged.row[p]
            out_parent[at] = -1 if p == root else position[parent[p]]
            out_hung[at] = p != root and (hung[p] or faults[p] & _CYCLE > 0)
            out_time[at], out_account[at], out_kind[at] = merged.time[p], merged.account[p], merged.kind[p]
            repairs[merged.row[p]] |= faults[p] | (_EARLY if merged.time[p] < root_time else 0)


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
def _merge_repeats(rows: Indices, stated: _Stated, repairs: Bytes) -> _Merged:
    """One post for all the `rows` that have its id. They are in order of time."""
    size = len(rows)
    table, row, post_of_row = new_table(size), np.empty(size, np.int32), np.empty(size, np.int32)
    ids, time, account = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
    kind = np.empty(size, np.uint8)
    count = 0
    for at in range(size):
        this = rows[at]
        slot = slot_of(table, ids, stated.post[this])
        p = table[slot]
        if p < 0:
            table[slot], ids[count], row[count], post_of_row[at] = count, stated.post[this], this, count
            time[count], account[count], kind[count] = (
                stated.time[this],
                stated.account[this],
                stated.kind[this],
            )
            count += 1
            continue
        repairs[this] |= REPEATED
        post_of_row[at] = p if stated.time[this] == time[p] else -1
        if post_of_row[at] >= 0:  # where equally early rows disagree, their order must not decide
            kind[p] = min(kind[p], stated.kind[this])
            other_account = stated.account[this]
            if account[p] == 0 or (other_account != 0 and other_account < account[p]):
                account[p] = other_account
    return _Merged(row[:count], ids, time, account, kind, table, post_of_row)


@kernel
def _choose_parents(rows: Indices, merged: _Merged, pointer: Ints) -> tuple[Ints, Bytes]:
    """Each post's earliest valid parent, or -1, and what was wrong with the others that it states."""
    row, ids, time, table = merged.row, merged.id, merged.time, merged.table
    parent = np.full(len(row), -1, np.int64)
    faults = np.zeros(len(row), np.uint8)
    for at in range(len(rows)):
        p, stated = merged.post_of_row[at], pointer[rows[at]]
        if p < 0:
            continue
        if stated != pointer[row[p]]:
            faults[p] |= _SEVERAL
        candidate = table[slot_of(table, ids, stated)]
        if stated == 0:
            faults[p] |= NO_PARENT
        elif candidate < 0:
            faults[p] |= ABSENT_PARENT
        elif candidate == p:
            faults[p] |= _SELF
        elif time[candidate] > time[p]:
            faults[p] |= _LATER
        elif parent[p] < 0 or candidate < parent[p]:
            parent[p] = candidate
    return parent, faults


@kernel
def _choose_root(
    name: int, counter: bool, merged: _Merged, parent: Ints, faults: Bytes, pointer: Ints
) -> tuple[int, bool]:
    """The root, and whether it only stands in for one that has no row.

    The post that has the cascade's id comes first. But where cascades and posts are both numbered 1, 2, 3 ...
    that is a coincidence, unless the cascade states parents and they agree.
    """
    row, kind = merged.row, merged.kind
    namesake = merged.table[slot_of(merged.table, merged.id, name)]
    states_parents = False
    for p in range(len(row)):
        states_parents |= not faults[p] & NO_PARENT
    if namesake >= 0 and parent[namesake] < 0 and (states_parents or not counter):
        return namesake, False
    for p in range(len(row)):
        if may_be_root(not faults[p] & NO_PARENT, kind[p]):
            return p, False
        if namesake < 0 and pointer[row[p]] == name and not faults[p] & _SEVERAL:
            return 0, True  # someone answered the absent root before any parentless post appeared
    for p in range(len(row)):
        if faults[p] & _SELF and parent[p] < 0 and (p == 0 or parent[0] >= 0):
            return p, False  # some tables mark a root as its own parent
    if namesake >= 0 and not counter:
        return namesake, False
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
