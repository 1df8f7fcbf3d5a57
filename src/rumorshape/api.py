"""The public functions. The commands are thin wrappers over these.

Wherever a function takes `source`, it takes `Cascades` or anything that `read` takes, with `read`'s
keywords. Given paths, `score`, `fit` and `extract_features` work a partition at a time.
"""

import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np
import polars as pl

from rumorshape import epidemic, features, progress
from rumorshape.cascades import Cascades, Observation, load, partitions, simulation
from rumorshape.cascades.inspection import Inspection
from rumorshape.cascades.loading import stated_events
from rumorshape.cascades.observation import EarlyPosts
from rumorshape.cascades.stories import merge_stories
from rumorshape.durations import Duration, Moment, to_hours
from rumorshape.errors import LabelError, OptionError
from rumorshape.events import Edges
from rumorshape.ledger import Ledger
from rumorshape.read import Intake, ReadOptions, read_labels, read_stories

if TYPE_CHECKING:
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
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """Fit the SI or SEIZ model to each cascade up to `horizon` (240 h), or to each story's merged curve."""
    work = _fitting(model, horizon, jobs)
    if stories is not None:
        merged = merge_stories(_noted(read(source, jobs=jobs, **reading)), read_stories(stories))
        return work(merged).rename({"cascade": "story"})
    return _by_cascade(work, source, jobs, reading)


def extract_features(
    source: Any,
    set: str = "all",
    *,
    horizon: Duration | None = None,
    jobs: int | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """One row of features per cascade. With no `horizon`, a set that holds a fit stops at 240 h, and any
    other takes all that was observed."""
    return _by_cascade(_extracting(set, horizon, jobs), source, jobs, reading)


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
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """Rank cascades, or `stories`, most suspect first, with `detector` or the bundled one."""
    return open_detector(detector).score(
        _partitions(source, jobs, reading),
        horizon=horizon,
        stories=None if stories is None else read_stories(stories),
        precision=precision,
        base_rate=base_rate,
        extrapolate=extrapolate,
        reasons=reasons,
        jobs=jobs,
    )


def train(source: Any, labels: Any = None, **options: Any) -> "Detector":
    """Learn a detector. Options: `method`, `history`, `suspect`, `horizons`, `seed`, `jobs` and `read`'s."""
    from rumorshape import detector

    cascades = _labelled(source, labels, options)
    if "horizons" in options:
        options["horizons"] = [to_hours(horizon) for horizon in options["horizons"]]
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


def _fitting(model: str, horizon: Duration | None, jobs: int | None) -> Callable[[Cascades], pl.DataFrame]:
    if model not in epidemic.PARAMETERS:
        raise OptionError(f"--model is {model!r}. Choose from {', '.join(epidemic.PARAMETERS)}.")
    limit = FIT_HOURS if horizon is None else to_hours(horizon)
    return partial(_rows, lambda cascades, hours: epidemic.fit(cascades, model, hours, jobs), limit)


def _extracting(name: str, horizon: Duration | None, jobs: int | None) -> Callable[[Cascades], pl.DataFrame]:
    if name not in features.SETS:
        raise OptionError(f"--set is {name!r}. Choose from {', '.join(features.SETS)}.")
    families = features.SETS[name]
    unasked = math.inf if epidemic.PARAMETERS.keys().isdisjoint(families) else FIT_HOURS
    limit = unasked if horizon is None else to_hours(horizon)
    return partial(_rows, lambda cascades, hours: features.extract(cascades, families, hours, jobs), limit)


def _rows(compute: Callable[..., pl.DataFrame], limit: float, cascades: Cascades) -> pl.DataFrame:
    hours = cascades.hours(limit)
    hours = np.where(np.isinf(hours), cascades.delay[cascades.offsets[1:] - 1] / 3600, hours)
    return pl.DataFrame([cascades.ids, pl.Series("hours", hours), *compute(cascades, hours)])


def _by_cascade(
    work: Callable[[Cascades], pl.DataFrame], source: Any, jobs: int | None, reading: Reading
) -> pl.DataFrame:
    tables = [work(cascades) for cascades in _partitions(source, jobs, reading)]
    return tables[0] if len(tables) == 1 else pl.concat(tables).sort("cascade")


def _partitions(source: Any, jobs: int | None, reading: Reading) -> Iterator[Cascades]:
    if _as_read(source, reading):
        yield source
        return
    ledger = Ledger()
    for cascades in partitions(*_inputs(source, reading), jobs):
        ledger = cascades.ledger
        yield cascades
    _note(ledger)


def _labelled(source: Any, labels: Any, options: dict[str, Any]) -> Cascades:
    """Read `source` with the keywords of `Reading`, which this takes out of `options`."""
    reading = {name: options.pop(name) for name in Reading.__annotations__ if name in options}
    cascades = _noted(read(source, labels, jobs=options.get("jobs"), **reading))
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


def _noted(cascades: Cascades) -> Cascades:
    _note(cascades.ledger)
    return cascades


def _note(ledger: Ledger) -> None:
    if ledger.entries:
        counts = "; ".join(f"{entry.count:,} {cause}" for cause, entry in ledger.entries.items())
        progress.notes.info(f"On reading: {counts}. `rumorshape inspect` shows where.")
