"""`inspect`, `convert` and `simulate`: look at event data, convert it and make it."""

from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from rumorshape import progress
from rumorshape.api.reading import Reading, note_repairs, read, read_settings
from rumorshape.cascades import simulation
from rumorshape.cascades.conversion import stated_events
from rumorshape.cascades.inspection import Inspection
from rumorshape.readers import ReadLog

if TYPE_CHECKING:
    pass


def inspect(source: Any, labels: Any = None, **reading: Unpack[Reading]) -> Inspection:
    """What each input holds, and every skip and repair, counted."""
    return Inspection.of(read(source, labels, **reading))


def convert(source: Any, **reading: Unpack[Reading]) -> pl.DataFrame:
    """The event table as the input states it, before repair, with what was observed of each cascade."""
    inputs, options, observation = read_settings(source, reading)
    log = ReadLog()
    events = stated_events(inputs, log, options, observation)
    note_repairs(log.ledger)
    if log.labels is not None:
        progress.notes.info(f"An event table holds no labels: the input's {log.labels.height:,} stay behind.")
    return events


def simulate(cascades: int = 100, size: int | None = None, *, seed: int = 0) -> pl.DataFrame:
    """An event table of synthetic cascades, each of `size` posts or, by default, of varied sizes."""
    return simulation.simulate(cascades, size, seed).collect()
