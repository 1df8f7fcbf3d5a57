"""The desk's posts, as their exports stated them, with what each export observed."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import combinations
from typing import Any

import msgspec
import polars as pl
from scipy.cluster.hierarchy import DisjointSet

from rumorshape.cascades import Cascades, Observation
from rumorshape.cascades.assemble import cascades_from_linked
from rumorshape.cascades.link import link
from rumorshape.cascades.loading import no_posts
from rumorshape.cascades.observation import with_sittings
from rumorshape.cascades.rows import with_fingerprints
from rumorshape.desk.database import to_parquet
from rumorshape.errors import InputError, LimitError, OptionError
from rumorshape.events import DISPLAY, EVENTS, FOREVER, Source, as_batch
from rumorshape.ledger import Ledger
from rumorshape.readers import ReadLog, ReadOptions, batches
from rumorshape.readers.sources import LEAD_IN

#: In one addition. A desk scores all its posts together, in memory.
MOST_POSTS = 20_000_000
#: Two exports are of one search if each holds this share of the other's posts where their times overlap.
#: The rest may have been deleted in between.
_AGREEMENT = 0.9
_ROWS_IN_A_BLOB = 1_000_000
_EARLIEST_DATE = datetime(1980, 1, 1, tzinfo=UTC)
#: Two rows that agree in these columns say the same of the same post.
_STATEMENT = [*EVENTS, "ancestor"]
#: Two tools may round the time of one post differently.
_TIME_SLACK = timedelta(minutes=1)
_TIME = pl.col("time").to_physical()


@dataclass(frozen=True)
class Collection:
    """Rows as a reader gives them, all observed over one unbroken time."""

    source: Source
    rows: pl.DataFrame
    #: Names a stretch of a stream, whose batches continue one another although they do not overlap.
    stretch: str | None = None

    def continues(self, other: "Collection") -> bool:
        """Whether both come from one search.

        If so, a cascade that only the earlier one holds has gone quiet, and not merely out of sight.
        """
        if (self.source.format, self.source.edges) != (other.source.format, other.source.edges):
            return False
        starts, ends = zip(self._window(), other._window(), strict=True)
        ours, theirs = (
            each.rows.filter(_TIME.is_between(max(starts), min(ends)))["post", "time"].hash_rows().unique()
            for each in (self, other)
        )
        shared = ours.is_in(theirs.implode()).sum()
        return shared > 0 and shared >= _AGREEMENT * max(len(ours), len(theirs))

    def _window(self) -> tuple[int, int]:
        """When the search began and ended."""
        first, last = self.rows.select(first=_TIME.min(), last=_TIME.max()).row(0)
        # A search also brings the originals of its reshares, which can be much older than the search.
        began = self.source.observed_from
        return (first if began is None else min(max(first, began + LEAD_IN), last)), last


def read_exports(
    inputs: Sequence[Any], reading: ReadOptions, observation: Observation
) -> tuple[list[Collection], ReadLog]:
    """The collections in some files. Nothing is stored yet, so a bad file changes nothing."""
    if observation.early_posts != Observation.early_posts:
        raise OptionError("A desk does not shift cascades. Leave out --early-posts.")
    log = ReadLog()
    held, count = [], 0
    until = observation.overrides().get("observed_until", FOREVER)
    for read in batches(inputs, log, replace(reading, show_text=True, shared_links=True)):
        later = read["time"].to_physical() > until
        log.ledger.add("posts after the end of observation", int(later.sum()), "see --as-of")
        held.append(batch := read.filter(~later))
        if (count := count + batch.height) > MOST_POSTS:
            raise LimitError(
                f"The input has over {MOST_POSTS:,} posts, more than a desk takes. "
                "Export less, or use `rumorshape score`, which takes any size."
            )
    if not count:
        raise no_posts(log)
    collections = []
    for (position,), some in pl.concat(held).partition_by("source", as_dict=True).items():
        source = log.sources[position]
        if (some["time"] < _EARLIEST_DATE).all():
            raise InputError(
                f"{source.name} has delays but no dates, and a desk needs to know when each post was made. "
                "Export the dates, or use `rumorshape score`."
            )
        collections += [as_observed(each, observation) for each in _sittings(source, some)]
    return collections, log


def _sittings(source: Source, rows: pl.DataFrame) -> list[Collection]:
    """A file may join searches that were made days apart. Each is a collection of its own."""
    if not source.sittings:
        return [Collection(source, rows)]
    parts = with_sittings(rows.with_columns(source=0), [source]).partition_by(
        "observed_from", "observed_until"
    )
    return [
        as_observed(
            Collection(replace(source, sittings=[]), part),
            Observation(as_of=part["observed_until"][0], since=part["observed_from"][0]),
        )
        for part in parts
    ]


def as_observed(collection: Collection, observation: Observation) -> Collection:
    """`collection` with what the user says was observed, in place of what the export says."""
    stated: dict[str, Any] = {name: it for name, it in observation.overrides().items() if name != "flat"}
    if observation.edges:
        stated["edges"] = observation.edges
    rows = as_batch(collection.rows.drop(*stated))
    return replace(collection, source=replace(collection.source, **stated), rows=rows)


def merged(held: Sequence[Collection], added: Sequence[Collection]) -> list[Collection]:
    """`held` and `added`, with those that continue one another joined."""
    _refuse_reused_cascade_ids(held, added)
    collections = [*held, *added]
    groups = DisjointSet(range(len(collections)))
    first_of_stretch: dict[str, int] = {}
    for position, each in enumerate(collections):
        if each.stretch:
            groups.merge(position, first_of_stretch.setdefault(each.stretch, position))
    for one, other in _pairs_that_share_a_post(collections):
        is_untested = other >= len(held) and not groups.connected(one, other)
        if is_untested and collections[one].continues(collections[other]):
            groups.merge(one, other)
    result = []
    for group in sorted(map(sorted, groups.subsets())):
        is_unchanged = max(group) < len(held)
        result.append(collections[max(group)] if is_unchanged else _joined([collections[n] for n in group]))
    return result


def _refuse_reused_cascade_ids(held: Sequence[Collection], added: Sequence[Collection]) -> None:
    """If each export numbers its cascades from 1, new rumors would take the labels of old ones."""
    tables = [each for each in added if not (each.source.export or each.stretch)]
    if not held or not tables:
        return
    held_roots = pl.concat(_stated_roots(each.rows) for each in held)
    for table in tables:
        gap = (pl.col("time") - pl.col("time_held")).abs().min()
        shared = _stated_roots(table.rows).join(held_roots, on="cascade", suffix="_held")
        gaps = shared.group_by("cascade").agg(gap=gap)
        clashes = gaps.filter(pl.col("gap") > _TIME_SLACK)
        if clashes.height > gaps.height / 2:
            raise InputError(
                f"{table.source.name} has a cascade {clashes['cascade'].sort()[0]!r}, and so has the desk, "
                "but their first posts were made at different times. If each export numbers its own "
                "cascades, give them ids that no other export uses. If not, check the time zones."
            )


def _stated_roots(rows: pl.DataFrame) -> pl.DataFrame:
    """``cascade, time`` of each post that has children and is its cascade's only post with no parent."""
    parentless = rows.filter(pl.col("cascade").is_not_null(), pl.col("parent").is_null())
    roots = parentless.filter(
        pl.col("cascade").is_unique(), pl.col("kind").is_in(["repost", "reply"]).not_().fill_null(True)
    )
    children = rows.select("cascade", post="parent")
    return roots.join(children, on=["cascade", "post"], how="semi").select("cascade", "time")


def _pairs_that_share_a_post(collections: Sequence[Collection]) -> list[tuple[int, int]]:
    exports = [(n, each.rows) for n, each in enumerate(collections) if not each.stretch]
    if len(exports) < 2:
        return []
    posts = pl.concat(rows.select(pl.col("post").hash(), holder=pl.lit(n)) for n, rows in exports)
    shared = posts.filter(pl.col("post").is_duplicated())
    holders = shared.group_by("post").agg(pl.col("holder").unique().sort())["holder"].unique()
    return sorted({pair for some in holders.to_list() for pair in combinations(some, 2)})


def _joined(parts: Sequence[Collection]) -> Collection:
    """One collection, in which a post that several `parts` hold has one row."""
    rows = pl.concat(part.rows for part in parts)
    repeated = rows["post"].hash().is_duplicated()
    if repeated.any():
        others = pl.exclude("observed_from")
        once = rows.filter(repeated).group_by(_STATEMENT).agg(pl.min("observed_from"), others.max())
        rows = pl.concat([rows.filter(~repeated), once.select(rows.columns)])
    starts = [part.source.observed_from for part in parts]
    source = replace(
        parts[-1].source,
        observed_from=None if None in starts else min(start for start in starts if start is not None),
        observed_until=max(part.source.observed_until for part in parts),
        rows=rows.height,
    )
    return Collection(source, rows, parts[-1].stretch)


@dataclass(frozen=True)
class LinkedPosts:
    """Collections read as one input, just as `score` reads several files."""

    collections: Sequence[Collection]
    cascades: Cascades
    #: The rows of all the collections, with the cascade of each in ``linked``.
    rows: pl.DataFrame

    @classmethod
    def of(cls, collections: Sequence[Collection]) -> "LinkedPosts":
        rows, sources, ledger = _numbered(collections), [each.source for each in collections], Ledger()
        linked = link(with_fingerprints(rows), sources, ledger)
        cascades = cascades_from_linked(linked, sources, ledger, Observation())
        return cls(collections, cascades, rows.with_columns(linked=linked["cascade"].head(rows.height)))

    def successors(self, names: pl.Series) -> pl.DataFrame:
        """``old, new``: the cascade that now holds each of these former cascades."""
        rows = self.rows.lazy().filter(pl.col("cascade").is_null())
        mentions = [
            rows.filter(pl.col(column).is_in(names.implode())).select(old=column, new="linked")
            for column in ("post", "ancestor", "parent")
        ]
        return pl.concat(mentions).unique("old", keep="first").collect()

    def without(self, cascades: pl.Series) -> list[Collection]:
        """The collections without these cascades, and with the author and text of roots alone."""
        kept = self.rows.filter(~pl.col("linked").is_in(cascades.implode()))
        if any(kept[name].count() for name in DISPLAY):
            roots = self.cascades.info.filter(~pl.col("root_missing"))
            start = pl.col("linked").replace_strict(roots["cascade"], roots["start"], default=None)
            kept = kept.with_columns(pl.when(pl.col("time") == start).then(pl.col(DISPLAY.names())))
        return [
            replace(self.collections[position], rows=rows)
            for (position,), rows in kept.drop("linked").partition_by("source", as_dict=True).items()
        ]


def without_text(collection: Collection) -> Collection:
    return replace(collection, rows=as_batch(collection.rows.drop(DISPLAY)))


def load(connection: sqlite3.Connection) -> list[Collection]:
    blobs = [as_batch(pl.read_parquet(blob)) for (blob,) in connection.execute("SELECT rows FROM posts")]
    rows = pl.concat(blobs).partition_by("source", as_dict=True) if blobs else {}
    return [
        Collection(msgspec.json.decode(source, type=Source), rows[number,], stretch)
        for number, source, stretch in connection.execute("SELECT * FROM collections ORDER BY id")
    ]


def save(connection: sqlite3.Connection, collections: Sequence[Collection]) -> None:
    connection.execute("DELETE FROM posts")
    connection.execute("DELETE FROM collections")
    for number, each in enumerate(collections):
        source = msgspec.json.encode(each.source).decode()
        connection.execute("INSERT INTO collections VALUES (?, ?, ?)", [number, source, each.stretch])
    for rows in _numbered(collections).iter_slices(_ROWS_IN_A_BLOB):
        connection.execute("INSERT INTO posts VALUES (?)", [to_parquet(rows)])


def _numbered(collections: Sequence[Collection]) -> pl.DataFrame:
    return pl.concat(
        each.rows.with_columns(source=pl.lit(position, pl.UInt32))
        for position, each in enumerate(collections)
    )
