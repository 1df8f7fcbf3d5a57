"""Read in parallel, shuffle by cascade, and apply one function to each partition.

Every task is a pure function of its files, so Dask can redo whatever a lost worker held. Only counts,
and the result rows where the caller asks for them, come back to the client.
"""

import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from operator import getitem, or_
from pathlib import Path
from typing import Any

import polars as pl

from rumorshape import progress, write
from rumorshape.cascades import Cascades, Observation, loading
from rumorshape.cascades.assemble import build
from rumorshape.cascades.observation import survey
from rumorshape.cascades.repair import repair
from rumorshape.cascades.rows import by_bucket, compact
from rumorshape.errors import InputError, LabelError, OptionError, OutputError
from rumorshape.events import Source, as_batch
from rumorshape.kernels import Bytes
from rumorshape.ledger import Ledger
from rumorshape.readers import ReadLog, ReadOptions, batches, input_files

try:
    from dask.sizeof import sizeof
    from distributed import Client, Future, as_completed
except ImportError:
    raise OptionError(
        'A cluster needs Dask. In a clone of rumorshape, run: pip install ".[cluster]"'
    ) from None

# Without this a worker takes a frame for a few bytes, and never spills it to disk.
sizeof.register(pl.DataFrame, pl.DataFrame.estimated_size)

_PART = "rumorshape-{:05}.parquet"
_PARTS = "rumorshape-*.parquet"


@dataclass(frozen=True)
class Job:
    inputs: Sequence[Any]
    reading: ReadOptions
    observation: Observation
    #: The single-machine code, given one partition and the stories of its cascades.
    work: Callable[..., pl.DataFrame]
    #: ``cascade, story``, to keep each story in one partition.
    stories: pl.DataFrame | None


@contextmanager
def connected(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OptionError(f"Cannot reach a Dask scheduler at {address} ({error}). Start one first.") from None
    with client:
        yield client


def gather(client: Client, job: Job, ledger: Ledger) -> pl.DataFrame:
    """The result rows of every partition, in no order."""
    return pl.concat(_run(client, job, ledger, None))


def write_parts(client: Client, job: Job, ledger: Ledger, folder: Path) -> pl.DataFrame:
    """Have the workers write a Parquet file each, and list them. `folder` appears only once all are there."""
    folder = folder.resolve()
    if folder.exists() and (not folder.is_dir() or set(folder.iterdir()) - set(folder.glob(_PARTS))):
        raise OutputError(f"{folder} exists and is not an earlier result from a cluster. Name a new folder.")
    staging = folder.with_name(f".{secrets.token_hex(6)}.partial")
    parts = staging / "parts"
    try:
        staging.mkdir()
        parts.mkdir()
        written = pl.concat(_run(client, job, ledger, parts))
        for cut_short in parts.glob(".*"):  # by a worker that died
            cut_short.unlink()
        if folder.exists():
            folder.rename(staging / "replaced")
        parts.rename(folder)
    except OSError as error:
        raise OutputError(f"Cannot write {folder}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return written.sort("file").with_columns(file=pl.format("{}/{}", pl.lit(str(folder)), "file"))


def _run(client: Client, job: Job, ledger: Ledger, folder: Path | None) -> list[pl.DataFrame]:
    def submit(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return client.submit(function, *arguments, pure=False)

    if not all(isinstance(item, str | Path) and item != "-" for item in job.inputs):
        raise InputError("A cluster reads files that every worker can open. Give a folder or a glob.")
    shared = submit(lambda: job)  # one copy for each worker, and not one for each task
    files = [submit(_read, shared, path.resolve()) for path in input_files(job.inputs)]
    intakes = _results([submit(getitem, file, 1) for file in files], "Reading")
    whole = ReadLog([source for log, _ in intakes for source in log.sources], ledger)
    for log, _ in intakes:
        ledger.absorb(log.ledger)
    rows = sum(source.rows for source in whole.sources)
    if not rows:
        raise loading.no_posts(whole)
    if job.stories is not None and not any(in_a_story for _, in_a_story in intakes):
        raise LabelError("No story matches a cascade. Check that the stories and the input belong together.")

    count = max(sum(client.nthreads().values()), -(-rows // loading.PARTITION_ROWS))
    firsts = accumulate((len(log.sources) for log, _ in intakes), initial=0)
    splits = [submit(_split, shared, file, first, count) for file, first in zip(files, firsts, strict=False)]
    partitions = [submit(_join, *(submit(getitem, split, key) for split in splits)) for key in range(count)]
    del files, splits  # so that the workers can let them go

    found = reduce(
        or_, _results([submit(_survey, each, len(whole.sources)) for each in partitions], "Shuffling")
    )
    sources = submit(lambda: whole.sources)
    results = [
        submit(_work, shared, partition, sources, found, folder and folder / _PART.format(key))
        for key, partition in enumerate(partitions)
    ]
    del partitions
    tables = []
    for table, repairs in filter(None, _results(results, "Partitions")):
        tables.append(table)
        ledger.absorb(repairs)
    return tables


def _results(futures: list[Future[Any]], description: str) -> list[Any]:
    with progress.task(description, len(futures)) as advance:
        results = {}
        for future in as_completed(futures, loop=futures[0].client.loop) if futures else ():
            results[future.key] = future.result()
            advance(1)
    return [results[future.key] for future in futures]


def _read(job: Job, path: Path) -> tuple[pl.DataFrame, tuple[ReadLog, bool]]:
    log, rows = ReadLog(), [compact(as_batch(pl.DataFrame()).clear())]
    for batch in batches([path], log, job.reading):
        if batch["cascade"].has_nulls():
            raise InputError(
                f"{path} does not name every row's cascade, which a cluster needs. Use convert first."
            )
        rows.append(compact(batch))
    table = pl.concat(rows)
    in_a_story = job.stories is not None and table["cascade"].is_in(job.stories["cascade"].implode()).any()
    return table, (log, in_a_story)


def _split(job: Job, file: tuple[pl.DataFrame, Any], first_source: int, count: int) -> list[pl.DataFrame]:
    rows = file[0].with_columns(pl.col("source") + first_source)
    together = rows["cascade"]
    if job.stories is not None:
        told = job.stories.drop_nulls("story")
        together = together.replace(told["cascade"], told["story"])
    parts = by_bucket(rows, count, together)
    return [parts.get(key, rows.clear()) for key in range(count)]


def _join(*parts: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(parts)


def _survey(rows: pl.DataFrame, sources: int) -> Bytes:
    return survey(rows, repair(rows, jobs=1), sources)


def _work(
    job: Job, rows: pl.DataFrame, sources: list[Source], found: Bytes, part: Path | None
) -> tuple[pl.DataFrame, Ledger] | None:
    if rows.is_empty():
        return None
    cascades: Cascades = build(rows, sources, Ledger(), job.observation, found=found, jobs=1)
    stories = job.stories
    if stories is not None:
        stories = stories.drop_nulls("story").join(cascades.info, on="cascade", how="semi")
        if stories.is_empty():  # here every cascade is its own story, which is no mistake of the user's
            stories = cascades.info.select("cascade", story="cascade")
    table = job.work(cascades, stories)
    if part is not None:
        write.write_table(table, part)
        table = pl.DataFrame({"file": [part.name], "rows": [table.height]})
    return table, cascades.ledger
