"""The account of what was read: what `inspect` prints."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from rumorshape.cascades.columns import Cascades
from rumorshape.events import FOREVER, Source
from rumorshape.ledger import Entry, Ledger


@dataclass(frozen=True)
class InputSummary:
    """One input. A cascade that several hold counts under the one that has its first post."""

    name: str
    format: str
    rows: int
    cascades: int
    edges: str | None
    observed_from: str | None
    observed_until: str | None
    parents_missing: int
    roots_missing: int
    start_missed: int
    incomplete: int


@dataclass(frozen=True)
class Inspection:
    cascades: int
    posts: int
    labels: dict[str, int]
    inputs: list[InputSummary]
    #: Every skip and repair, by cause.
    counts: dict[str, Entry]

    @classmethod
    def of(cls, cascades: Cascades) -> "Inspection":
        labels = {}
        if cascades.labels is not None:
            labels = dict(sorted(cascades.labels["label"].drop_nulls().value_counts().iter_rows()))
        inputs = [_summary(*numbered, cascades.ledger) for numbered in enumerate(cascades.sources)]
        return cls(len(cascades), len(cascades.delay), labels, inputs, cascades.ledger.entries)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def _summary(position: int, source: Source, ledger: Ledger) -> InputSummary:
    def count(name: str) -> int:
        return ledger.per_input[position, name]

    edges = "observed" if not count("flat") else "flat" if count("flat") == count("cascades") else "mixed"
    return InputSummary(
        name=source.name,
        format=source.format,
        rows=source.rows,
        cascades=count("cascades"),
        edges=edges if count("cascades") else source.edges,
        observed_from=_moment(source.observed_from),
        observed_until=_moment(source.observed_until),
        parents_missing=count("parents_missing"),
        roots_missing=count("root_missing"),
        start_missed=count("start_missed"),
        incomplete=count("incomplete"),
    )


def _moment(microseconds: int | None) -> str | None:
    if microseconds is None or microseconds >= FOREVER:
        return None
    return f"{datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=microseconds):%Y-%m-%dT%H:%M:%SZ}"
