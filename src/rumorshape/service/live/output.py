"""Results as JSON lines."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import polars as pl

from rumorshape import write
from rumorshape.errors import OutputError

_LONGEST_LINE = 2**16


def write_lines(results: pl.DataFrame, file: BinaryIO) -> None:
    if results.height:
        file.write(write.json_lines(results))
        file.flush()


@contextmanager
def results_file(path: Path) -> Iterator[BinaryIO]:
    """`path` for appending, without the half line that a killed watch may have left."""
    if path.suffix.lower() not in (".jsonl", ".ndjson"):
        raise OutputError(f"watch appends JSON lines, so it cannot write {path}. End the name in .jsonl.")
    try:
        with write.check_writable(path).open("ab+") as file:
            start = file.seek(max(file.tell() - _LONGEST_LINE, 0), os.SEEK_SET)
            whole, newline, rest = file.read().rpartition(b"\n")
            if rest.startswith(b'{"id":'[: len(rest)]) and not rest.endswith(b"}"):
                file.truncate(start + len(whole) + len(newline))
            else:
                file.write(b"\n")
            yield file
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror}.") from None
