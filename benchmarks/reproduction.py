"""The whole of `rumorshape reproduce`, from the files to the page."""

from collections.abc import Iterator
from tempfile import TemporaryDirectory

from benchmarks.measure import COMMAND, DATA, Result, process, show

ALL_CORES = True


def run() -> Iterator[Result]:
    with TemporaryDirectory() as folder:
        duration, memory = process(COMMAND, "reproduce", DATA, "-o", folder)
    yield Result("reproduce, ten splits a cell", show(duration), figure=f"{memory:.2f} GB", target="300 s")
