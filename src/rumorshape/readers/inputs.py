"""`batches`: from whatever the user named to the reader for each file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path
from typing import Any

import polars as pl

from rumorshape import progress
from rumorshape.errors import InputError, OptionError
from rumorshape.events import Source
from rumorshape.readers import formats
from rumorshape.readers.containers import Text, unpack
from rumorshape.readers.files import File, Location, UnrecognisedError, Upload, find, scaled
from rumorshape.readers.formats.benchmark import Benchmark
from rumorshape.readers.formats.graph import from_graph, is_graph
from rumorshape.readers.labels import reading as labels
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.records.decoding import is_json, record_lines
from rumorshape.readers.records.reader import LineReader
from rumorshape.readers.roles.choice import choose_columns
from rumorshape.readers.roles.layouts import LAYOUTS, find_layout
from rumorshape.readers.roles.mapping import read_table
from rumorshape.readers.roles.names import EVENT_NAMES, key
from rumorshape.readers.series.names import SeriesError, refuse_series_text
from rumorshape.readers.sources import Gate, ReadLog
from rumorshape.readers.tables import Table, from_frame

_TOOLS = tuple(dict.fromkeys(layout.name for layout in LAYOUTS))
_JSON = ("jsonl", *(format.name for format in formats.RECORDS))
#: The values of `ReadOptions.format`.
FORMATS = (
    "csv",
    "tsv",
    "excel",
    "parquet",
    *_JSON,
    *_TOOLS,
    *(format.name for format in formats.BENCHMARKS),
)

#: Posts held as Python objects before they become a batch, and the most text that may go into one.
_HELD_POSTS, _HELD_TABLE_BYTES = 50_000, 2**24
_PROSE = ("readme", "license", "licence")
_NOT_DATA = (".md", ".rst", ".py", ".r", ".sh", ".ipynb", ".html", ".pdf", ".png", ".jpg", ".detector")


def batches(inputs: Sequence[Any], log: ReadLog, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """The events in `inputs`, in the `events.BATCH` schema. `log` is complete after the last batch.

    An input is a path (a file, a folder, a glob or ``-``), an `Upload`, a table or a networkx graph.
    """
    if options.format not in (None, *FORMATS):
        raise OptionError(f"--format is {options.format!r}. Give one of {', '.join(FORMATS)}.")
    located = [item for item in inputs if isinstance(item, str | os.PathLike | Upload)]
    files = _distinct(located)
    opened_before = len(log.sources)
    with progress.task("Reading", sum(file.size for file in files) or None) as advance:
        reading = _Reading(log, options)
        yield from (batch for batch in reading.files(files, advance) if batch.height)
    for number, item in enumerate(inputs, 1):
        if not isinstance(item, str | os.PathLike | Upload):
            kind = "graph" if is_graph(item) else "table"
            name = f"the {kind}" if len(inputs) == 1 else f"{kind} {number}"
            table = from_graph(item, name, options) if is_graph(item) else from_frame(item, name)
            yield from (batch for batch in read_table(table, log, options) if batch.height)
    log.finish()
    if len(log.sources) == opened_before:
        names = ", ".join(item.name if isinstance(item, Upload) else str(item) for item in located[:3])
        raise InputError(
            f"There are no posts to read in {names or 'the input'}. {reading.passed_over}".strip()
        )


def input_files(inputs: Sequence[Location], options: ReadOptions | None = None) -> list[Path]:
    """The files on disk that `inputs` stand for, without the labels and notes that a folder may hold."""
    files, options = _distinct(inputs), options or ReadOptions()
    return [Path(file.path) for file in files if file.path and (file.named or _holds_posts(file, options))]


def is_read(path: Path, inputs: Sequence[Location]) -> bool:
    """Whether reading `inputs` would take posts or labels from the existing file `path`."""
    for file in _distinct(inputs):
        if file.path and path.samefile(file.path):
            if file.named or any(benchmark.depth(file.parts) for benchmark in formats.BENCHMARKS):
                return True
            log = ReadLog()
            try:
                next(_Reading(log, ReadOptions()).files([file], lambda _amount: None), None)
            except InputError:  # only what looks like an input is refused, and other options may read it
                return True
            return bool(log.sources) or log.labels is not None
    return False


def _distinct(locations: Sequence[Location]) -> list[File]:
    return list({file.path or id(file): file for location in locations for file in find(location)}.values())


def _shared_folder(files: Sequence[File]) -> str:
    names = [file.name for file in files]
    pairs = zip(min(names).split("/"), max(names).split("/"), strict=False)
    return "/".join(first for first, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)) or "."


def _is_prose(file: File) -> bool:
    name = file.parts[-1].lower()
    return not file.named and (
        name.endswith(_NOT_DATA) or file.stem.lower() in _PROSE or name == "source_tweets.txt"
    )


def _holds_posts(file: File, options: ReadOptions) -> bool:
    if _is_prose(file):
        return False
    try:
        with ExitStack() as stack:
            part = unpack(file, stack, options)[0]
            if isinstance(part, Text):
                if is_json(part.head) or _benchmark_of(part, file, options.format):
                    return True
                part = part.table(options.stated_names)
            if isinstance(part, Table):
                return not _is_labels(part, options) and bool(choose_columns(part, options))
            return True
    except (UnrecognisedError, SeriesError):
        return False


def _benchmark_of(text: Text, file: File, format: str | None) -> Benchmark | None:
    """The benchmark that a file belongs to by its content, wherever it lies."""
    for benchmark in formats.BENCHMARKS:
        is_forced = file.named and format == benchmark.name == "twitter15"
        if is_forced or (format in (None, benchmark.name) and benchmark.recognises(text.head)):
            return benchmark
    return None


def _is_labels(table: Table, options: ReadOptions) -> bool:
    """Whether a table holds labels and not posts. A queue holds neither."""
    claimed = any(options.columns.get(role) in table.header for role in ("time", "parent"))
    is_labels = not claimed and not find_layout(table.header, options.format) and labels.holds_labels(table)
    # Posts may have a verdict and a priority too.
    is_timed = claimed or not set(map(key, EVENT_NAMES["time"])).isdisjoint(map(key, table.header))
    if (is_labels or not is_timed) and labels.is_queue(table):
        raise UnrecognisedError(
            f"{table.name} is a queue that rumorshape wrote. Give the posts that it was made from."
        )
    return is_labels


class _Reading:
    def __init__(self, log: ReadLog, options: ReadOptions) -> None:
        self._log, self._options = log, options
        #: Why the first file that was passed over is not an input.
        self.passed_over = ""

    def files(self, files: Sequence[File], advance: progress.Advance) -> Iterator[pl.DataFrame]:
        loose = list(files)
        for benchmark in formats.BENCHMARKS:
            if self._options.format in (None, benchmark.name):
                folders: dict[tuple[str, ...], list[File]] = {}
                candidates, loose = loose, []
                for file in candidates:
                    if depth := benchmark.depth(file.parts):
                        folders.setdefault(tuple(file.parts[:-depth]), []).append(file)
                    else:
                        loose.append(file)
                for members in folders.values():
                    yield from self._benchmark(benchmark, members)
                    advance(sum(file.size for file in members))
        for file in loose:
            try:
                yield from self._file(file, advance)
            except (UnrecognisedError, SeriesError) as error:
                if file.named or (isinstance(error, SeriesError) and len(files) == 1):
                    raise
                self._pass_over(file.name, str(error))

    def _pass_over(self, name: str, reason: str) -> None:
        self._log.ledger.add("files that are not inputs", 1, name)
        self.passed_over = self.passed_over or reason

    def _benchmark(self, benchmark: Benchmark, files: Sequence[File]) -> Iterator[pl.DataFrame]:
        name = _shared_folder(files)
        source, gate = Source(name, benchmark.name, benchmark.platform, "observed"), None
        for rows in benchmark.read(files, self._log, self._options):
            # A folder that has only labels is no source.
            gate = gate or Gate(self._log, source, complete=True)
            yield gate.admit(rows)

    def _file(self, file: File, advance: progress.Advance) -> Iterator[pl.DataFrame]:
        if _is_prose(file):
            raise UnrecognisedError(f"{file.name} is not a table or an export.")
        with ExitStack() as stack:
            parts = unpack(file, stack, self._options, advance)
            # Beside a known tool's sheet of posts, its other sheets list accounts and groups.
            known = [part for part in parts if isinstance(part, Table) and find_layout(part.header, None)]
            parts = [*known] or parts
            opened_before = len(self._log.sources)
            for part in parts:
                if isinstance(part, list):
                    share = file.size / (sum(inner.size for inner in part) or 1)
                    yield from self.files(part, scaled(advance, share))
                elif isinstance(part, Text):
                    yield from self._text(part, file)
                else:
                    try:
                        yield from self._table(part)
                    except UnrecognisedError as error:
                        # A workbook may have sheets of notes beside the one with the posts.
                        if part is parts[-1] and len(self._log.sources) == opened_before:
                            raise
                        self._pass_over(part.name, str(error))

    def _text(self, text: Text, file: File) -> Iterator[pl.DataFrame]:
        stated = self._options.format
        # A stated format is forced on the files that the user named, and not on all else in a folder.
        forced = stated if file.named else None
        refuse_series_text(text.head, text.name)
        if benchmark := _benchmark_of(text, file, stated):
            yield from self._benchmark(benchmark, [file if file.path else file.holding(text.head, text.rest)])
        elif forced in _JSON or (is_json(text.head) and stated in (None, *_JSON)):
            if file.stem.lower().endswith("labels"):
                yield from self._table(text.table())
            else:
                yield from self._json(text, file)
        else:
            yield from self._table(text.table(self._options.stated_names))

    def _table(self, table: Table) -> Iterator[pl.DataFrame]:
        if _is_labels(table, self._options):
            self._log.add_labels(labels.from_table(table))
            self.passed_over = f"{table.name} has labels and no trees. Give it to --labels."
            return
        stated = self._options.format
        fitting = (None, table.format, *_TOOLS)
        if ("csv" if stated == "tsv" else stated) not in fitting:
            raise UnrecognisedError(
                f"--format is {stated}, but {table.name} is {table.format}. Leave the option out."
            )
        yield from read_table(table, self._log, self._options)

    def _json(self, text: Text, file: File) -> Iterator[pl.DataFrame]:
        reader = LineReader(text.name, self._log, self._options)
        held = 0
        try:
            for piece in record_lines(text.head, text.rest, text.name):
                reader.push(piece)
                # Rows of a table are held whole, with their text, until they are taken.
                held += len(piece) if reader.source and not reader.source.export else 0
                if reader.waiting >= _HELD_POSTS or held >= _HELD_TABLE_BYTES:
                    yield reader.take()
                    held = 0
            yield reader.take(last=True)
        except InputError as error:
            # Notes may begin as JSON does.
            if reader.source is None and not file.named and "json" not in file.parts[-1].lower():
                raise UnrecognisedError(str(error)) from None
            raise
