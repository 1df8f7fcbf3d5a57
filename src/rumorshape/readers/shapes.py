"""A table's layout."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from rumorshape.readers.formats.benchmark import Benchmark, Findings
from rumorshape.readers.tables import Column

__all__ = ["Benchmark", "Findings", "Layout"]


@dataclass(frozen=True)
class Layout:
    """A tool's CSV export, which is an event table with more to say."""

    name: str
    #: Whether a header, as `headers.key`s, is this tool's, given whether it has a column of parents.
    recognises: Callable[[set[str], bool], bool]
    #: Changes the events, given the columns in `extras` that the table has.
    finish: Callable[[pl.DataFrame, dict[str, Column]], pl.DataFrame]
    extras: Sequence[str] = ()
    platform: str | None = None
    searched: bool = False
