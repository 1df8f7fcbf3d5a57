"""What was observed of each cascade: until when, from when, and whether its edges are real."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import polars as pl

from rumorshape.cascades.columns import REPOST
from rumorshape.cascades.repair import Trees
from rumorshape.cascades.rules import shows_real_edges
from rumorshape.durations import Moment, to_microseconds
from rumorshape.errors import OptionError
from rumorshape.events import FOREVER, Edges, Source
from rumorshape.kernels import Bytes, Ints

EarlyPosts = Literal["clamp", "shift"]

# What a survey can find in a source.
_REPOSTS, _REPOST_OF_REPOST, _SECOND_LEVEL, _ROOT_AT_ZERO, _ROOT_DATED = (1 << bit for bit in range(5))

#: A cascade is incomplete if the platform counted at least this many responses and under half are here.
_FEWEST_COUNTED = 10


@dataclass(frozen=True)
class Observation:
    """The user's word on what was observed, which overrides the input's."""

    as_of: Moment | None = None
    since: Moment | None = None
    edges: Edges | None = None
    early_posts: EarlyPosts = "clamp"

    def __post_init__(self) -> None:
        if self.edges not in (None, *get_args(Edges)):
            raise OptionError(f"--edges is {self.edges!r}. Choose observed or flat.")
        if self.early_posts not in get_args(EarlyPosts):
            raise OptionError(f"--early-posts is {self.early_posts!r}. Choose clamp or shift.")
        self.overrides()

    def overrides(self) -> dict[str, int | bool]:
        stated: dict[str, int | bool] = {}
        if self.as_of is not None:
            stated["observed_until"] = to_microseconds(self.as_of, "--as-of")
        if self.since is not None:
            stated["observed_from"] = to_microseconds(self.since, "--since")
        if self.edges is not None:
            stated["flat"] = self.edges == "flat"
        return stated


def survey(rows: pl.DataFrame, trees: Trees, sources: int) -> Bytes:
    """Bits, per source, for the facts that only a whole table shows. Partitions combine with ``|``."""
    source = rows["source"].to_numpy()[trees.row]
    roots = trees.offsets[:-1][~trees.root_missing]
    deep = np.flatnonzero(trees.parent > 0)
    above = np.repeat(trees.offsets[:-1], np.diff(trees.offsets))[deep] + trees.parent[deep]
    repost = trees.kind == REPOST
    found = np.zeros(sources, np.uint8)
    for bit, posts in {
        _REPOSTS: repost,
        _REPOST_OF_REPOST: deep[repost[deep] & repost[above]],
        _SECOND_LEVEL: deep,
        _ROOT_AT_ZERO: roots[trees.time[roots] == 0],
        _ROOT_DATED: roots[trees.time[roots] != 0],
    }.items():
        seen = np.zeros(sources, np.bool_)
        seen[source[posts]] = True
        found[seen] |= bit
    return found


def settled(found: Bytes, sources: Sequence[Source], any_reposts: bool) -> bool:
    """Whether a survey of more partitions could change nothing."""
    deep = _REPOST_OF_REPOST if any_reposts else _SECOND_LEVEL
    return all(
        not source.rows or (bits & _ROOT_DATED and (source.edges is not None or bits & deep))
        for source, bits in zip(sources, found.tolist(), strict=True)
    )


def facts(
    rows: pl.DataFrame, trees: Trees, sources: Sequence[Source], found: Bytes, observation: Observation
) -> pl.DataFrame:
    """Per cascade: `observed_from` and `observed_until`, `flat`, `incomplete`, `dated` and `counted`.

    Times are microseconds, with -`FOREVER` for "from the root". A cascade that several inputs hold gets
    the most that any of them observed.
    """
    source, count = rows["source"].to_numpy(), len(trees.names)

    def combined(keep: np.ufunc, per_source: Sequence[int], stated: pl.Series | None = None) -> Ints:
        """The least or the greatest value over each cascade's rows, which default to their source's."""
        is_stated = stated is not None and stated.null_count() < len(stated)
        if not is_stated and len(set(per_source)) == 1:
            return np.full(count, per_source[0], np.int64)
        values = np.array(per_source, np.int64)[source]
        if stated is not None and is_stated:
            values[stated.is_not_null().to_numpy()] = stated.drop_nulls().to_physical().to_numpy()
        result: Ints = values[trees.row[trees.offsets[:-1]]]
        keep.at(result, trees.cascade_of_row, values)
        return result

    deep = shows_real_edges(
        *(found & bit > 0 for bit in (_REPOSTS, _REPOST_OF_REPOST, _SECOND_LEVEL))
    ).tolist()
    roots = found & (_ROOT_AT_ZERO | _ROOT_DATED)
    # A file of reshares alone is on the clock of the files that hold the roots.
    dated = (np.where(roots, roots, np.bitwise_or.reduce(roots)) != _ROOT_AT_ZERO).tolist()
    since, until, flat = [], [], []
    for each, is_deep, has_dates in zip(sources, deep, dated, strict=True):
        since.append(-FOREVER if each.observed_from is None else each.observed_from)
        until.append(each.observed_until if has_dates else FOREVER)
        flat.append(not is_deep if each.edges is None else each.edges == "flat")
    marked = combined(np.maximum, [False] * len(sources), rows["incomplete"]) > 0
    began = combined(np.minimum, since, rows["observed_from"])
    collected = combined(np.maximum, until, rows["observed_until"])
    counted = _counted(rows, trees)
    mostly_absent = (counted >= _FEWEST_COUNTED) & (2 * (np.diff(trees.offsets) - 1) < counted)
    # A count that was taken after --as-of would give away what came later.
    counted[collected > observation.overrides().get("observed_until", FOREVER)] = -1
    columns = {
        "observed_from": np.where(began == FOREVER, collected, began),
        "observed_until": collected,
        "flat": combined(np.minimum, flat, rows["edges"] == "flat") > 0,
        "incomplete": marked | mostly_absent,
        "dated": combined(np.maximum, dated) > 0,
        "counted": pl.Series(counted).replace(-1, None),
    }
    overrides = {name: np.full(count, value) for name, value in observation.overrides().items()}
    return pl.DataFrame(columns | overrides)


def _counted(rows: pl.DataFrame, trees: Trees) -> Ints:
    """The responses that the platform counted to each cascade's posts, or -1 where it gave no count."""
    counted = np.full(len(trees.names), -1)
    if rows["responses"].count():
        stated = rows.select("post", "responses", number=trees.cascade_of_row).drop_nulls()
        per_post = stated.group_by("number", "post").max()
        sums = per_post.group_by("number").agg(pl.col("responses").cast(pl.Int64).sum())
        counted[sums["number"]] = sums["responses"]
    if rows["platform_count"].count():
        np.maximum.at(counted, trees.cascade_of_row, rows["platform_count"].fill_null(-1).to_numpy())
    return counted
