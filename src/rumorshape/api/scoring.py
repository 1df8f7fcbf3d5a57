"""`score` and `train`: use a detector and make one."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from rumorshape.api.reading import Location, Reading, read_labelled, read_partitions
from rumorshape.api.running import tabulate, threads_on
from rumorshape.cascades import Cascades
from rumorshape.durations import Duration, to_hours
from rumorshape.readers import read_stories

if TYPE_CHECKING:
    from distributed import Client

    from rumorshape.detector import Detector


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

    opened, jobs = open_detector(detector), threads_on(jobs, client)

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
        return work(
            read_partitions(source, jobs, reading), None if stories is None else read_stories(stories)
        )
    rows = tabulate(work, source, stories, jobs, client, output, reading)
    return sort_queue(rows, opened.suspect) if output is None else rows


def train(source: Any, labels: Any = None, **options: Any) -> "Detector":
    """Learn a detector. Options: `method`, `history`, `suspect`, `horizons`, `seed`, `jobs` and `read`'s."""
    from rumorshape import detector

    cascades = read_labelled(source, labels, options)
    if horizons := options.pop("horizons", None):
        options["horizons"] = [to_hours(horizon) for horizon in horizons]
    return detector.train(cascades, **options)


def open_detector(detector: "Detector | Location | None") -> "Detector":
    from rumorshape.detector import Detector

    if detector is None:
        return Detector.bundled()
    return detector if isinstance(detector, Detector) else Detector.load(detector)
