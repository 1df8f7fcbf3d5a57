"""The public functions. The commands are thin wrappers over these.

Wherever a function takes `source`, it takes `Cascades` or anything that `read` takes, with `read`'s
keywords. Given paths, `score`, `fit` and `extract_features` work a partition at a time. Given a Dask
`client` they do so on its cluster; with `output` too, the workers write Parquet into that folder, and the
result lists those files.
"""

import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np
import polars as pl

from rumorshape import epidemic, features, progress, write
from rumorshape.cascades import Cascades, Observation, load, partitions, simulation
from rumorshape.cascades.conversion import stated_events
from rumorshape.cascades.inspection import Inspection
from rumorshape.cascades.observation import EarlyPosts
from rumorshape.cascades.stories import merge_stories
from rumorshape.durations import Duration, Moment, to_hours
from rumorshape.errors import LabelError, OptionError
from rumorshape.events import Edges
from rumorshape.ledger import Ledger
from rumorshape.readers import Intake, ReadOptions, read_labels, read_stories

if TYPE_CHECKING:
    from distributed import Client

    from rumorshape.detector import Detector
    from rumorshape.study import Evaluation

Location = str | os.PathLike[str]

#: The horizon of a fit when none is given: the paper's longest.
FIT_HOURS = 240.0


class Reading(TypedDict, total=False):
    """How to read an input, and what was observed of it. `read` describes each keyword."""

    format: str | None
    columns: Mapping[str, str]
    time_unit: str | None
    date_order: str | None
    skip_damaged: bool
    as_of: Moment | None
    since: Moment | None
    edges: Edges | None
    early_posts: EarlyPosts


def read(source: Any, labels: Any = None, *, jobs: int | None = None, **reading: Unpack[Reading]) -> Cascades:
    """Read, link and repair cascades.

    `source` is a path (file, folder, glob or ``-``), a Polars, pandas or Arrow table, a networkx graph,
    or a list of these. `labels` is a path or a table, and replaces any that come with the source.

    `format`, `columns`, `time_unit`, `date_order` and `skip_damaged` settle what cannot be recognised.
    `as_of` and `since` say when observation ended and began, and `edges` whether the trees were
    ``observed`` or are ``flat``. ``early_posts="shift"`` applies the paper's Eq. 7.
    """
    cascades: Cascades = source if _as_read(source, reading) else load(*_inputs(source, reading), jobs)
    return cascades if labels is None else cascades.with_labels(read_labels(labels))


def inspect(source: Any, labels: Any = None, **reading: Unpack[Reading]) -> Inspection:
    """What each input holds, and every skip and repair, counted."""
    return Inspection.of(read(source, labels, **reading))


def convert(source: Any, **reading: Unpack[Reading]) -> pl.DataFrame:
    """The event table as the input states it, before repair, with what was observed of each cascade."""
    inputs, options, observation = _inputs(source, reading)
    intake = Intake()
    events = stated_events(inputs, intake, options, observation)
    _note(intake.ledger)
    if intake.labels is not None:
        progress.notes.info(
            f"An event table holds no labels: the input's {intake.labels.height:,} stay behind."
        )
    return events


def simulate(cascades: int = 100, size: int | None = None, *, seed: int = 0) -> pl.DataFrame:
    """An event table of synthetic cascades, each of `size` posts or, by default, of varied sizes."""
    return simulation.simulate(cascades, size, seed).collect()


def fit(
    source: Any,
    model: str = "seiz",
    *,
    horizon: Duration | None = None,
    stories: Any = None,
    jobs: int | None = None,
    client: "Client | None" = None,
    output: Location | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """Fit the SI or SEIZ model to each cascade up to `horizon` (240 h), or to each story's merged curve."""
    epidemic.parameters_of(model)  # refuse an unknown model before any reading
    limit, jobs = FIT_HOURS if horizon is None else to_hours(horizon), _threads(jobs, client)

    def work(cascades: Cascades, stories: pl.DataFrame | None) -> pl.DataFrame:
        curves = cascades if stories is None else merge_stories(cascades, stories)
        hours = curves.hours(limit)
        names = curves.ids.alias("cascade" if stories is None else "story")
        return pl.DataFrame([names, pl.Series("hours", hours), *epidemic.fit(curves, model, hours, jobs)])

    return _tabulate(work, source, stories, jobs, client, output, reading)


def extract_features(
    source: Any,
    set: str = "all",
    *,
    horizon: Duration | None = None,
    jobs: int | None = None,
    client: "Client | None" = None,
    output: Location | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """One row of features per cascade. With no `horizon`, a set that holds a fit stops at 240 h, and any
    other takes all that was observed."""
    if set not in features.SETS:
        raise OptionError(f"--set is {set!r}. Choose from {', '.join(features.SETS)}.")
    families = features.SETS[set]
    unasked = math.inf if epidemic.PARAMETERS.keys().isdisjoint(families) else FIT_HOURS
    limit, jobs = unasked if horizon is None else to_hours(horizon), _threads(jobs, client)

    def work(cascades: Cascades, _stories: None) -> pl.DataFrame:
        hours = cascades.hours(limit)
        hours = np.where(np.isinf(hours), cascades.delay[cascades.offsets[1:] - 1] / 3600, hours)
        values = features.extract(cascades, families, hours, jobs)
        return pl.DataFrame([cascades.ids, pl.Series("hours", hours), *values])

    return _tabulate(work, source, None, jobs, client, output, reading)


def score(
    source: Any,
    *,
    detector: "Detector | Location | None" = None,
    horizon: Duration | None = None,
    stories: Any = None,
    precision: float = 0.8,
    base_rate: float | None = None,
    extrapolate: bool = False,
    reasons: bool = True,
    jobs: int | None = None,
    client: "Client | None" = None,
    output: Location | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """Rank cascades, or `stories`, most suspect first, with `detector` or the bundled one."""
    from rumorshape.detector.ranking import sort_queue

    opened, jobs = open_detector(detector), _threads(jobs, client)

    def work(cascades: Cascades | Iterator[Cascades], stories: pl.DataFrame | None) -> pl.DataFrame:
        return opened.score(
            cascades,
            horizon=horizon,
            stories=stories,
            precision=precision,
            base_rate=base_rate,
            extrapolate=extrapolate,
            reasons=reasons,
            jobs=jobs,
        )

    if client is None and output is None:
        return work(_partitions(source, jobs, reading), None if stories is None else read_stories(stories))
    rows = _tabulate(work, source, stories, jobs, client, output, reading)
    return sort_queue(rows, opened.suspect) if output is None else rows


def write_report(
    source: Any,
    output: Location,
    *,
    detector: "Detector | Location | None" = None,
    stories: Any = None,
    **options: Any,
) -> None:
    """Write the queue and its charts as one HTML file. It takes `score`'s options and gives its numbers."""
    from rumorshape import report

    write.check_writable(output)
    opened, told = open_detector(detector), None if stories is None else read_stories(stories)
    page = report.render(_read_with(source, None, options), opened, stories=told, **options)
    with write.atomic(output) as partial:
        partial.write_text(page, encoding="utf-8")


def train(source: Any, labels: Any = None, **options: Any) -> "Detector":
    """Learn a detector. Options: `method`, `history`, `suspect`, `horizons`, `seed`, `jobs` and `read`'s."""
    from rumorshape import detector

    cascades = _labelled(source, labels, options)
    if horizons := options.pop("horizons", None):
        options["horizons"] = [to_hours(horizon) for horizon in horizons]
    return detector.train(cascades, **options)


def evaluate(source: Any, labels: Any = None, **options: Any) -> "Evaluation":
    """Cross-validate the whole training procedure, beside baselines. docs/evaluation.md has the options."""
    from rumorshape import study

    cascades = _labelled(source, labels, options)
    if options.get("test") is not None:
        options["test"] = _labelled(options["test"], options.pop("test_labels", None), {})
    return study.evaluate(cascades, **options)


def reproduce(folder: Location, output: Location, **options: Any) -> Any:
    """Compute the paper's tables and figures from a folder that holds twitter15/ and twitter16/."""
    from rumorshape import study

    return study.reproduce(folder, output, **options)


def open_detector(detector: "Detector | Location | None") -> "Detector":
    from rumorshape.detector import Detector

    if detector is None:
        return Detector.bundled()
    return detector if isinstance(detector, Detector) else Detector.load(detector)


def _threads(jobs: int | None, client: "Client | None") -> int | None:
    """A cluster's workers already run one task on each of their threads."""
    return 1 if jobs is None and client is not None else jobs


def _tabulate(
    work: Callable[[Cascades, Any], pl.DataFrame],
    source: Any,
    stories: Any,
    jobs: int | None,
    client: "Client | None",
    output: Location | None,
    reading: Reading,
) -> pl.DataFrame:
    """The rows that `work` gives for each partition, here or on a cluster, in order of their first column."""
    stories = None if stories is None else read_stories(stories)
    if client is not None:
        from rumorshape import cluster

        job, ledger = cluster.Job(*_inputs(source, reading), work, stories), Ledger()
        if output is None:
            rows = cluster.gather(client, job, ledger)
        else:
            rows = cluster.write_parts(client, job, ledger, Path(output))
        _note(ledger)
    elif output is not None:
        raise OptionError(
            "`output` names the folder for a cluster's workers. Give `client` too, or leave it out."
        )
    elif stories is not None:  # a story's cascades must be in one partition
        rows = work(_read_with(source, None, {"jobs": jobs, **reading}), stories)
    else:
        tables = [work(cascades, None) for cascades in _partitions(source, jobs, reading)]
        if len(tables) == 1:  # row for row with the cascades, which are in order of id unless rearranged
            return tables[0]
        rows = pl.concat(tables)
    return rows.sort(rows.columns[0])


def _partitions(source: Any, jobs: int | None, reading: Reading) -> Iterator[Cascades]:
    if _as_read(source, reading):
        yield source
        return
    ledger = Ledger()
    for cascades in partitions(*_inputs(source, reading), jobs):
        ledger = cascades.ledger
        yield cascades
    _note(ledger)


def _read_with(source: Any, labels: Any, options: dict[str, Any]) -> Cascades:
    """Read `source` with the keywords of `Reading`, which this takes out of `options`."""
    reading = {name: options.pop(name) for name in Reading.__annotations__ if name in options}
    cascades = read(source, labels, jobs=options.get("jobs"), **reading)
    _note(cascades.ledger)
    return cascades


def _labelled(source: Any, labels: Any, options: dict[str, Any]) -> Cascades:
    cascades = _read_with(source, labels, options)
    if cascades.labels is None:
        raise LabelError(
            "The input brings no labels. Give --labels, a table with the columns cascade and label."
        )
    return cascades


def _as_read(source: Any, reading: Reading) -> bool:
    if isinstance(source, Cascades) and reading:
        raise OptionError(f"These cascades are already read. Pass {', '.join(reading)} to read() instead.")
    return isinstance(source, Cascades)


def _inputs(source: Any, reading: Mapping[str, Any]) -> tuple[list[Any], ReadOptions, Observation]:
    if unknown := reading.keys() - Reading.__annotations__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    options, observation = (
        {field.name: reading[field.name] for field in fields(kind) if field.name in reading}
        for kind in (ReadOptions, Observation)
    )
    inputs = list(source) if type(source) in (list, tuple) else [source]
    return inputs, ReadOptions(**options), Observation(**observation)


def _note(ledger: Ledger) -> None:
    if ledger.entries:
        counts = "; ".join(f"{cause} ({entry.count:,})" for cause, entry in ledger.entries.items())
        progress.notes.info(f"On reading: {counts}. `rumorshape inspect` shows where.")
