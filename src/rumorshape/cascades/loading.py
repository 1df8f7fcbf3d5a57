"""From inputs to cascades: all at once, or a partition at a time."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from rumorshape import progress
from rumorshape.cascades.assemble import build
from rumorshape.cascades.columns import Cascades
from rumorshape.cascades.link import link
from rumorshape.cascades.observation import Observation, settled, survey
from rumorshape.cascades.repair import repair
from rumorshape.cascades.rows import by_bucket, compact
from rumorshape.errors import InputError, LimitError
from rumorshape.readers import ReadLog, ReadOptions, batches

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
    log = ReadLog()
    stream = map(compact, batches(inputs, log, reading))
    cascades = _link_and_build(gather(stream, log), log, observation, jobs)
    return cascades if log.labels is None else cascades.with_labels(log.labels)


def partitions(
    inputs: Sequence[Any],
    reading: ReadOptions = _AS_READ,
    observation: Observation = _AS_OBSERVED,
    jobs: int | None = None,
) -> Iterator[Cascades]:
    """The cascades of `load`, without labels, in partitions that share one ledger.

    A large input whose rows name their cascade waits in the temporary folder, as fingerprints.
    """
    log = ReadLog()
    stream: Iterator[pl.DataFrame] = map(compact, batches(inputs, log, reading))
    with TemporaryDirectory(prefix="rumorshape-") as folder:
        spill = _Spill(Path(folder))
        held: list[pl.DataFrame] = []
        for batch in stream:
            held.append(batch)
            if batch["cascade"].has_nulls():  # its parents could be anywhere, so linking needs every row
                stream = chain(spill.drain(), stream)
                break
            if sum(rows.height for rows in held) > PARTITION_ROWS:
                spill.add(held)
        if not spill.files:
            yield _link_and_build(gather(chain(held, stream), log), log, observation, jobs)
            return
        spill.add(held)
        found = np.zeros(len(log.sources), np.uint8)
        for rows in spill:
            found |= survey(rows, repair(rows, jobs), len(found))
            if settled(found, log.sources, spill.any_reposts):
                break
        with progress.task("Partitions", spill.rows.sum()) as advance:
            for rows in spill:
                yield build(rows, log.sources, log.ledger, observation, found=found, jobs=jobs)
                advance(rows.height)


def _link_and_build(rows: pl.DataFrame, log: ReadLog, observation: Observation, jobs: int | None) -> Cascades:
    rows = link(rows, log.sources, log.ledger)
    return build(rows, log.sources, log.ledger, observation, jobs=jobs)


def gather(stream: Iterator[pl.DataFrame], log: ReadLog) -> pl.DataFrame:
    gathered, rows = [], 0
    for batch in stream:
        gathered.append(batch)
        rows += batch.height
        if rows > MOST_ROWS_IN_MEMORY:
            raise LimitError(
                f"The input has over {MOST_ROWS_IN_MEMORY:,} posts, more than can be linked at once. "
                "Split it, or give it a cascade column, with which score, fit and features take any size."
            )
    if not rows:
        raise no_posts(log)
    return pl.concat(gathered)


def no_posts(log: ReadLog) -> InputError:
    names = ", ".join(source.name for source in log.sources[:3]) or "the input"
    skipped = "".join(
        f" Skipped {entry.count:,} {cause} ({entry.example})." for cause, entry in log.ledger.entries.items()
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
