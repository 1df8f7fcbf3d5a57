"""From inputs to cascades: all at once, a partition at a time, or as the event table that they state."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from rumorshape import progress
from rumorshape.cascades.assemble import build
from rumorshape.cascades.columns import Cascades
from rumorshape.cascades.link import link
from rumorshape.cascades.observation import Observation, facts, settled, survey
from rumorshape.cascades.repair import repair
from rumorshape.cascades.rows import by_bucket, compact
from rumorshape.errors import InputError, LimitError
from rumorshape.events import EVENTS, FACTS, FOREVER
from rumorshape.read import Intake, ReadOptions, batches

#: Rows in one partition. A cascade is never split, so a larger one makes a larger partition.
PARTITION_ROWS = 3_000_000
#: Rows that may be held at once, which `load` and any input without a cascade column need.
MOST_ROWS_IN_MEMORY = 200_000_000
_BUCKETS = 256

_AS_READ, _AS_OBSERVED = ReadOptions(), Observation()


def load(
    inputs: Sequence[Any],
    reading: ReadOptions = _AS_READ,
    observation: Observation = _AS_OBSERVED,
    jobs: int | None = None,
) -> Cascades:
    """Every cascade in `inputs`, with the labels that a benchmark brings."""
    intake = Intake()
    rows = _gather(map(compact, batches(inputs, intake, reading)), intake)
    cascades = _link_and_build(rows, intake, observation, jobs)
    return cascades if intake.labels is None else cascades.with_labels(intake.labels)


def partitions(
    inputs: Sequence[Any],
    reading: ReadOptions = _AS_READ,
    observation: Observation = _AS_OBSERVED,
    jobs: int | None = None,
) -> Iterator[Cascades]:
    """The cascades of `load`, without labels, in partitions that share one ledger.

    A large input whose rows name their cascade waits in the temporary folder, as fingerprints.
    """
    intake = Intake()
    stream = map(compact, batches(inputs, intake, reading))
    with TemporaryDirectory(prefix="rumorshape-") as folder:
        spill = _Spill(Path(folder))
        held: list[pl.DataFrame] = []
        for batch in stream:
            held.append(batch)
            if batch["cascade"].has_nulls():  # its parents could be anywhere, so linking needs every row
                held += [*spill.drain(), _gather(stream, intake, [held.pop()])]
            elif sum(rows.height for rows in held) > PARTITION_ROWS:
                spill.add(held)
        if not spill.files:
            rows = _gather(iter(held), intake)
            held.clear()
            yield _link_and_build(rows, intake, observation, jobs)
            return
        spill.add(held)
        found = np.zeros(len(intake.sources), np.uint8)
        for rows in spill:
            found |= survey(rows, repair(rows, jobs), len(found))
            if settled(found, intake.sources, spill.any_reposts):
                break
        with progress.task("Partitions", spill.rows.sum()) as advance:
            for rows in spill:
                yield build(rows, intake.sources, intake.ledger, observation, found=found, jobs=jobs)
                advance(rows.height)


def stated_events(
    inputs: Sequence[Any], intake: Intake, reading: ReadOptions, observation: Observation
) -> pl.DataFrame:
    """The event table before repair, with each row's cascade and what was observed of it."""
    events = _gather(batches(inputs, intake, reading), intake)
    rows = link(compact(events), intake.sources, intake.ledger)
    trees = repair(rows)
    seen = facts(rows, trees, intake.sources, survey(rows, trees, len(intake.sources)), observation).select(
        "observed_from",
        pl.col("observed_until").clip(upper_bound=FOREVER),
        edges=pl.when("flat").then(pl.lit("flat")).otherwise(pl.lit("observed")),
        incomplete="incomplete",
    )
    added_roots = rows.slice(events.height).select("time", "kind", "source", post="cascade")
    table = pl.concat([events.drop("cascade", *FACTS), added_roots], how="diagonal").with_columns(
        rows["cascade"], *seen.select(pl.all().gather(trees.cascade_of_row)).cast(FACTS)
    )
    exports = [position for position, source in enumerate(intake.sources) if source.export]
    if exports:  # an original that is embedded in each of its reshares is still one post
        fullest_first = [
            "time",
            pl.col("parent").is_null(),
            pl.col("user").is_null(),
            "parent",
            "user",
            "kind",
        ]
        keep = table.with_row_index().filter(pl.col("source").is_in(exports)).sort(fullest_first)
        kept = keep.unique(["cascade", "post"], keep="first")["index"]
        table = table.filter(~pl.col("source").is_in(exports) | pl.row_index().is_in(kept.implode()))
    return table.select(*EVENTS, *FACTS)


def _link_and_build(
    rows: pl.DataFrame, intake: Intake, observation: Observation, jobs: int | None
) -> Cascades:
    linked = link(rows, intake.sources, intake.ledger)
    return build(linked, intake.sources, intake.ledger, observation, jobs=jobs)


def _gather(
    stream: Iterator[pl.DataFrame], intake: Intake, held: Sequence[pl.DataFrame] = ()
) -> pl.DataFrame:
    gathered, rows = list(held), sum(batch.height for batch in held)
    for batch in stream:
        gathered.append(batch)
        rows += batch.height
        if rows > MOST_ROWS_IN_MEMORY:
            raise LimitError(
                f"The input has over {MOST_ROWS_IN_MEMORY:,} posts, more than can be linked at once. "
                "Split it, or give it a cascade column, with which score, fit and features take any size."
            )
    if not rows:
        raise no_posts(intake)
    return pl.concat(gathered)


def no_posts(intake: Intake) -> InputError:
    names = ", ".join(source.name for source in intake.sources[:3]) or "the input"
    skipped = "".join(
        f" Skipped {entry.count:,} {cause} ({entry.example})."
        for cause, entry in intake.ledger.entries.items()
    )
    return InputError(f"There are no usable posts in {names}.{skipped}")


class _Spill:
    """Linked rows on disk, bucketed by cascade. Iterating yields partitions of whole cascades."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: dict[int, list[Path]] = {}
        self.rows = np.zeros(_BUCKETS, np.int64)
        self.any_reposts = False

    def add(self, held: list[pl.DataFrame]) -> None:
        """Move the rows out of `held`."""
        if not held:
            return
        rows = pl.concat(held)
        held.clear()
        self.any_reposts |= bool((rows["kind"] == "repost").any())
        for bucket, part in by_bucket(rows, _BUCKETS, rows["cascade"]).items():
            files = self.files.setdefault(bucket, [])
            files.append(self.folder / f"{bucket}-{len(files)}.arrow")
            part.write_ipc(files[-1], compression="lz4")
            self.rows[bucket] += part.height
        if self.rows.max() > MOST_ROWS_IN_MEMORY:
            raise LimitError(
                f"A partition would have over {MOST_ROWS_IN_MEMORY:,} posts, so one cascade is about that "
                "large. Check that the cascade column holds the id of each post's cascade."
            )

    def __iter__(self) -> Iterator[pl.DataFrame]:
        partition = np.cumsum(self.rows) // PARTITION_ROWS
        for number in np.unique(partition[self.rows > 0]):
            buckets = np.flatnonzero(partition == number).tolist()
            files = [file for bucket in buckets for file in self.files.get(bucket, [])]
            yield pl.scan_ipc(files, glob=False).collect()

    def drain(self) -> list[pl.DataFrame]:
        partitions = list(self)
        self.files.clear()
        return partitions
