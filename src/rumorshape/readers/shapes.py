"""The three shapes that a format can have: JSON records, a table's layout, or a benchmark's folder."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from rumorshape.events import KIND, Edges
from rumorshape.ledger import Ledger
from rumorshape.readers.files import File
from rumorshape.readers.tables import Column
from rumorshape.readers.times import from_text

#: Codes for the `kind` cell, in the order of `events.KINDS`.
POST, REPOST, REPLY, QUOTE = range(4)


@dataclass(frozen=True)
class Notice:
    """What a stream's server said that is not an event."""

    #: ``info``, or ``error`` if the server then hangs up.
    level: str
    name: str
    message: str


class Description(NamedTuple):
    """What a post says. It is looked for only on request, in a second reading of the records with roots."""

    post: str | None
    author: str | None
    text: str | None
    shared_link: str | None


class Posts:
    """What a format finds in its records. It adds a post by extending `cells` with, in this order:

    post, parent, ancestor, user, time, kind, responses, embedded, line.

    One flat list costs a fraction of a call or an object per post, and reading is mostly that cost.
    """

    WIDTH = 9

    def __init__(self) -> None:
        self.cells: list[Any] = []
        #: The latest time at which the collector says it was at work, as ISO 8601 or Unix microseconds.
        self.collected_at: Any = None
        #: The address of each root whose id does not give one.
        self.links: dict[str | None, str | None] = {}
        self.descriptions: list[Description] = []
        #: Where a stream can be resumed.
        self.cursor: int | None = None
        self.notices: list[Notice] = []
        #: Of a sample of posts, whether their own date is hours from the time that is used.
        self.far_clocks: Counter[bool] = Counter()

    def take(self) -> pl.DataFrame:
        """The posts so far, which are then forgotten. `time` is as the format gave it."""
        cells, self.cells = self.cells, []
        types: dict[str, Any] = dict.fromkeys(("post", "parent", "ancestor", "user"), pl.String)
        types |= {"time": None, "kind": pl.UInt8, "responses": pl.UInt32}
        types |= {"embedded": pl.Boolean, "line": pl.UInt32}
        columns = {
            name: pl.Series(cells[position :: self.WIDTH], dtype=dtype, strict=False)
            for position, (name, dtype) in enumerate(types.items())
        }
        columns["kind"] = pl.Series(KIND.categories, dtype=KIND).gather(columns["kind"])
        if links := self.links:
            columns["post_link"] = pl.Series(list(map(links.get, cells[:: self.WIDTH])), dtype=pl.String)
            self.links = {}
        return pl.DataFrame(columns)

    def root_lines(self, first_cell: int) -> set[int]:
        """The lines of the posts from `first_cell` on that answer no other."""
        parents, lines = (self.cells[first_cell + at :: self.WIDTH] for at in (1, self.WIDTH - 1))
        return {line for parent, line in zip(parents, lines, strict=True) if parent is None}


def objects(value: Any) -> Iterator[dict[str, Any]]:
    """Every object in a decoded record, however deep, in the order of its text."""
    pending = [value]
    while pending:
        value = pending.pop()
        if type(value) is dict:
            yield value
            pending += reversed(value.values())
        elif type(value) is list:
            pending += reversed(value)


def text_at(value: Any, *path: str) -> str | None:
    """The text or whole number that `path` leads to through objects, or None."""
    for key in path:
        value = value.get(key) if type(value) is dict else None
    return str(value) or None if type(value) in (str, int) else None


def each(add: Callable[[Any, Posts, int], None]) -> Callable[[Iterable[tuple[Any, int]], Posts], None]:
    """`collect` for a format whose records are so large that a call for each costs nothing."""

    def collect(records: Iterable[tuple[Any, int]], posts: Posts) -> None:
        for record, line in records:
            add(record, posts, line)

    return collect


def text_times(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(time=from_text(rows["time"].cast(pl.String)))


@dataclass(frozen=True)
class RecordFormat:
    name: str
    platform: str
    edges: Edges
    #: Whether a decoded JSON object is this format's.
    recognises: Callable[[dict[str, Any]], bool]
    #: A msgspec struct with the fields that matter. Text and profiles are passed over undecoded.
    record: type
    #: Adds the posts of some records, each of which comes with its line.
    collect: Callable[[Iterable[tuple[Any, int]], Posts], None]
    #: Finds what the posts of one record say, given the whole of it.
    describe: Callable[[dict[str, Any]], Iterable[Description]]
    searched: bool = False
    #: Anyone may write records of any shape, so one that does not fit `record` is no post, and not damage.
    open_ended: bool = False
    #: Finishes a frame of collected posts; at least, makes `time` a time.
    finish: Callable[[pl.DataFrame], pl.DataFrame] = text_times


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


@dataclass
class Findings:
    """What a benchmark's reader learns besides its events."""

    ledger: Ledger
    labels: list[pl.DataFrame] = field(default_factory=list)


@dataclass(frozen=True)
class Benchmark:
    name: str
    platform: str | None
    #: How many of the last parts of a file's path lie inside the benchmark's folder; 0 if it is not its file.
    depth: Callable[[list[str]], int]
    #: Yields events, with a `file` column if any may have to be counted.
    read: Callable[[Sequence[File], Findings], Iterator[pl.DataFrame]]
