"""Rows that are too many to hold, from pieces in any order to partitions that can each be linked alone.

A row is tied to the ids that linking may look up for it, and to its story. Rows that are tied, however
indirectly, form a group, and a partition holds whole groups. Each piece first finds its own groups. Then
the pieces' ids are brought together to see which groups share one, and one step merges those, with four
bytes for each group. No step holds more than a piece of the rows, whether on disk or on a cluster.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise
from operator import or_
from typing import Any, Protocol

import numpy as np
import polars as pl

from rumorshape import progress
from rumorshape.cascades.addresses import canonical
from rumorshape.cascades.details import CARRIES_ROOTS_LINK
from rumorshape.cascades.fingerprints import fingerprints, new_table, slot_of
from rumorshape.cascades.grouping import group
from rumorshape.cascades.link import zero_is_a_post
from rumorshape.cascades.rows import array_of, join_rows, zero_id
from rumorshape.errors import LimitError
from rumorshape.kernels import Indices, Ints, kernel

#: Groups are numbered in 32 bits.
MOST_GROUPS = 2**31 - 1

#: Stands for a frame that `Workers` keep. It is let go with the last reference to it.
Kept = Any


class Workers(Protocol):
    """Runs functions on frames that are kept elsewhere. An argument may be `Kept`, or a list of those."""

    def keep(self, count: int, function: Callable[..., list[pl.DataFrame]], /, *arguments: Any) -> list[Kept]:
        """Keep each of the `count` frames that `function` returns."""

    def fetch(self, function: Callable[..., Any], calls: Sequence[Sequence[Any]]) -> list[Any]:
        """What `function` returns for each list of arguments."""


@dataclass(frozen=True)
class PieceSummary:
    """What must be known of all pieces before any can be tied. Pieces combine with ``|``."""

    unlinked: bool = False
    zero_is_a_post: bool = False

    @classmethod
    def of(cls, rows: pl.DataFrame) -> "PieceSummary":
        return cls(rows["cascade"].has_nulls(), zero_is_a_post(rows))

    def __or__(self, other: "PieceSummary") -> "PieceSummary":
        return PieceSummary(self.unlinked or other.unlinked, self.zero_is_a_post or other.zero_is_a_post)


def partition(
    workers: Workers,
    pieces: list[Kept],
    summaries: Sequence[PieceSummary],
    count: int,
    stories: Kept | None = None,
) -> list[list[Kept]]:
    """The parts of each of `count` partitions, for `join_rows`. The list of `pieces` is used up.

    Cascades that share a link stay together, as do those of one story in `stories`.
    """
    known = reduce(or_, summaries)
    with progress.task("Grouping", 3 * len(pieces) + count) as advance:

        def keep(outputs: int, function: Callable[..., list[pl.DataFrame]], *arguments: Any) -> list[Kept]:
            kept = workers.keep(outputs, function, *arguments)
            advance(1)
            return kept

        # 1. Each piece finds its own groups, which are then numbered across all pieces.
        tied = [keep(2, _tie_rows, piece, known) for piece in pieces]
        if stories is not None:
            tied.append(workers.keep(2, _tie_stories, stories))
        first_groups = [0, *accumulate(workers.fetch(_count_groups, [[ids] for ids, _ in tied]))]
        if first_groups[-1] > MOST_GROUPS:
            raise LimitError(f"The input has over {MOST_GROUPS:,} posts. Split it by time.")
        # 2. Equal ids meet in one share, which shows the pairs of groups that have an id in common.
        by_id = [
            keep(count, _split_ids, ids, first, count)
            for (ids, _), first in zip(tied, first_groups, strict=False)
        ]
        groups = [of_row for _, of_row in tied]
        del tied
        pairs = [keep(1, _sharing_an_id, list(parts))[0] for parts in zip(*by_id, strict=True)]
        del by_id
        # 3. Those pairs are merged, and each merged group is given a partition: its home.
        homes = workers.keep(len(groups), _homes, pairs, first_groups, count)
        del pairs
        # 4. Each piece sends its rows to their homes.
        parts = [
            keep(count, _split_rows, pieces.pop(), groups[at], homes[at], count)
            for at in reversed(range(len(pieces)))
        ]
    return [list(reversed(each)) for each in zip(*parts, strict=True)]


def _tie_rows(piece: pl.DataFrame, summary: PieceSummary) -> list[pl.DataFrame]:
    """The piece's distinct ids with the group of each, and the group of each row."""
    rows = join_rows([piece])
    ties = [fingerprints(rows["cascade"])]
    if summary.unlinked:  # otherwise a post's id need only be unique within its cascade
        follows = rows["cascade"].is_null().to_numpy()
        parent, ancestor = (array_of(rows, name) * follows for name in ("parent", "ancestor"))
        if not summary.zero_is_a_post:
            parent[parent == zero_id()] = 0
        ties += [array_of(rows, "post"), parent, ancestor]
    if rows["shared_link"].count():
        # Only a root's link counts, and the links in replies would tie most stories to each other.
        parent, post = array_of(rows, "parent"), array_of(rows, "post")
        may_be_root = (parent == zero_id()) | (parent == post) | (post == ties[0])
        counts = may_be_root | rows.select(CARRIES_ROOTS_LINK).to_series().to_numpy()
        ties.append(fingerprints(canonical(rows["shared_link"])) * counts)
    return _tied([keys for keys in ties if keys.any()])


def _tie_stories(stories: pl.DataFrame) -> list[pl.DataFrame]:
    told = stories.drop_nulls("story")
    return _tied([fingerprints(told["cascade"]), fingerprints("story " + told["story"])])


def _tied(ties: list[Ints]) -> list[pl.DataFrame]:
    ids, of_id, of_row = _tie(np.stack(ties, axis=1) if ties else np.zeros((0, 1), np.int64))
    return [pl.DataFrame({"id": ids, "group": of_id}), pl.DataFrame({"group": of_row})]


def _count_groups(ids: pl.DataFrame) -> int:
    return int(array_of(ids, "group").max(initial=-1)) + 1


def _split_ids(ids: pl.DataFrame, first_group: int, count: int) -> list[pl.DataFrame]:
    # By the high bits, because hash tables index by the low ones.
    part = ((array_of(ids, "id") >> 32) % count).astype(np.int32)
    return _split(ids.with_columns(pl.col("group") + first_group), part, count)


def _sharing_an_id(parts: list[pl.DataFrame]) -> list[pl.DataFrame]:
    ids = pl.concat(parts)
    pairs = ids.select("group", other=_first_groups(array_of(ids, "id"), array_of(ids, "group")))
    return [pairs.filter(pl.col("group") != pl.col("other"))]


def _homes(pairs: list[pl.DataFrame], first_groups: list[int], count: int) -> list[pl.DataFrame]:
    """For each piece, the partition of each of its groups."""
    leader = np.arange(first_groups[-1], dtype=np.int32)
    for some in pairs:
        _merge_pairs(leader, array_of(some, "group"), array_of(some, "other"))
    _number_leaders(leader)
    leader %= count
    return [pl.DataFrame({"home": leader[first:end]}) for first, end in pairwise(first_groups)]


def _split_rows(
    rows: pl.DataFrame, groups: pl.DataFrame, homes: pl.DataFrame, count: int
) -> list[pl.DataFrame]:
    return _split(rows, array_of(homes, "home")[array_of(groups, "group")], count)


def _split(rows: pl.DataFrame, part: Indices, count: int) -> list[pl.DataFrame]:
    starts, order = group(part, count)
    return [rows[order[start:end]] for start, end in pairwise(starts)]


@kernel
def _tie(ties: Ints) -> tuple[Ints, Indices, Indices]:
    """Each row of `ties` lists ids that belong together, with 0 for none. Return the distinct ids, and the
    group of each id and of each row."""
    most = int(np.count_nonzero(ties))
    table, ids, leader = new_table(most), np.empty(most, np.int64), np.empty(most, np.int32)
    of_row, count = np.full(len(ties), -1, np.int32), 0
    for row in range(len(ties)):
        for column in range(ties.shape[1]):
            if ties[row, column] == 0:
                continue
            slot = slot_of(table, ids, ties[row, column])
            if table[slot] < 0:
                table[slot], ids[count], leader[count] = count, ties[row, column], count
                count += 1
            if of_row[row] < 0:
                of_row[row] = table[slot]
            _merge(leader, of_row[row], table[slot])
    _number_leaders(leader[:count])
    for row in range(len(ties)):
        of_row[row] = leader[of_row[row]]
    return ids[:count], leader[:count], of_row


@kernel
def _first_groups(ids: Ints, groups: Indices) -> Indices:
    """For each row, the group of the first row with its id."""
    table, first = new_table(len(ids)), np.empty(len(ids), np.int32)
    for row in range(len(ids)):
        slot = slot_of(table, ids, ids[row])
        if table[slot] < 0:
            table[slot] = row
        first[row] = groups[table[slot]]
    return first


@kernel
def _merge_pairs(leader: Indices, ones: Indices, others: Indices) -> None:
    for pair in range(len(ones)):
        _merge(leader, ones[pair], others[pair])


@kernel
def _merge(leader: Indices, one: int, other: int) -> None:
    """Rem's union of disjoint sets, with splicing. A member's leader is never a later member."""
    while leader[one] != leader[other]:
        if leader[one] < leader[other]:
            one, other = other, one
        above = leader[one]
        leader[one] = leader[other]
        if above == one:
            return
        one = above


@kernel
def _number_leaders(leader: Indices) -> None:
    """Replace each member's leader by the number of its set."""
    sets = 0
    for member in range(len(leader)):
        if leader[member] == member:
            leader[member] = sets
            sets += 1
        else:
            leader[member] = leader[leader[member]]
