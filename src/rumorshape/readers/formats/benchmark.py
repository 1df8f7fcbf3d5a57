"""What a benchmark is: a research corpus in its authors' own layout, observed to its end."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from rumorshape.readers.files import File
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.sources import ReadLog


@dataclass(frozen=True)
class Benchmark:
    name: str
    platform: str | None
    #: Yields events, with a `file` column if any may have to be counted. Labels go to the log.
    read: Callable[[Sequence[File], ReadLog, ReadOptions], Iterator[pl.DataFrame]]
    #: How many of the last parts of a file's path lie inside the benchmark's folder; 0 if it is not its file.
    depth: Callable[[list[str]], int] = lambda _parts: 0
    #: Whether a file that begins with these bytes is the benchmark's, wherever it lies.
    recognises: Callable[[bytes], bool] = lambda _head: False
