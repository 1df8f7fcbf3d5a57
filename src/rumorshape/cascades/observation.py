"""What was observed of each cascade: until when, from when, and whether its edges are real."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import polars as pl

from rumorshape.cascades.columns import REPOST
from rumorshape.cascades.repair import Trees
from rumorshape.durations import Moment, to_microseconds
from rumorshape.errors import OptionError
from rumorshape.events import FACTS, FOREVER, Edges, Source
from rumorshape.kernels import Bytes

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
    """Per cascade: `observed_from` and `observed_until` in microseconds, `flat`, `incomplete`, `dated`
    and `platform`. A cascade that several inputs hold gets the most that any of them observed."""
    stated = [name for name in FACTS if rows[name].null_count() < rows.height]
    runs = rows.select("source", *FACTS, number=trees.cascade_of_row).filter(
        pl.any_horizontal(
            pl.col(name).ne_missing(pl.col(name).shift()) for name in ["number", "source", *stated]
        )
    )
    default = _defaults(sources, found).select(pl.all().gather(runs["source"]))
    since = pl.coalesce(pl.col("observed_from").to_physical(), default["observed_from"])
    return (
        runs.select(
            "number",
            observed_from=since.fill_null(-FOREVER),
            observed_until=pl.coalesce(pl.col("observed_until").to_physical(), default["observed_until"]),
            flat=pl.coalesce(pl.col("edges") == "flat", default["flat"]),
            incomplete=pl.col("incomplete").fill_null(False),
            dated=default["dated"],
            platform=default["platform"],
        )
        .group_by("number")
        .agg(pl.min("observed_from", "flat", "platform"), pl.max("observed_until", "incomplete", "dated"))
        .sort("number")
        .with_columns(
            pl.col("observed_from").replace(-FOREVER, None),
            incomplete=pl.col("incomplete") | _mostly_absent(rows, trees),
        )
        .with_columns(**observation.overrides())
        .drop("number")
    )


def _defaults(sources: Sequence[Source], found: Bytes) -> pl.DataFrame:
    # Replies and quotes give depth even where the platform hangs every repost from the original.
    deep = np.where(found & _REPOSTS, found & _REPOST_OF_REPOST, found & _SECOND_LEVEL) > 0
    dated = (found & (_ROOT_AT_ZERO | _ROOT_DATED)) != _ROOT_AT_ZERO
    return pl.DataFrame(
        [
            (
                source.observed_from if has_dates else None,
                source.observed_until if has_dates else FOREVER,
                not is_deep if source.edges is None else source.edges == "flat",
                has_dates,
                source.platform,
            )
            for source, is_deep, has_dates in zip(sources, deep.tolist(), dated.tolist(), strict=True)
        ],
        schema={
            "observed_from": pl.Int64,
            "observed_until": pl.Int64,
            "flat": pl.Boolean,
            "dated": pl.Boolean,
            "platform": pl.String,
        },
        orient="row",
    )


def _mostly_absent(rows: pl.DataFrame, trees: Trees) -> pl.Series:
    """Whether the platform's own counts show that most of each cascade is not in the input."""
    counted = np.zeros(len(trees.names))
    if rows["responses"].null_count() < rows.height:
        per_post = (
            rows.select("post", "responses", number=trees.cascade_of_row)
            .drop_nulls()
            .group_by("number", "post")
            .max()
        )
        counted = np.bincount(per_post["number"], per_post["responses"], len(counted)).astype(np.float64)
    present = np.diff(trees.offsets) - 1
    return pl.Series((counted >= _FEWEST_COUNTED) & (2 * present < counted))
