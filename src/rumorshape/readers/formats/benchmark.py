"""What a benchmark is: a research corpus in its authors' own layout, observed to its end."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from rumorshape.ledger import Ledger
from rumorshape.readers.files import File
from rumorshape.readers.options import ReadOptions


@dataclass
class Findings:
    """What a benchmark's reader learns besides its events."""

    ledger: Ledger
    options: ReadOptions = field(default_factory=ReadOptions)
    labels: list[pl.DataFrame] = field(default_factory=list)


@dataclass(frozen=True)
class Benchmark:
    name: str
    platform: str | None
    #: Yields events, with a `file` column if any may have to be counted.
    read: Callable[[Sequence[File], Findings], Iterator[pl.DataFrame]]
    #: How many of the last parts of a file's path lie inside the benchmark's folder; 0 if it is not its file.
    depth: Callable[[list[str]], int] = lambda _parts: 0
    #: Whether a file that begins with these bytes is the benchmark's, wherever it lies.
    recognises: Callable[[bytes], bool] = lambda _head: False
