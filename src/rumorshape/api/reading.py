"""`read`, and how the other functions read their source."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields
from typing import Any, TypedDict, cast

from rumorshape import progress
from rumorshape.cascades import Cascades, Observation, load, partitions
from rumorshape.cascades.observation import EarlyPosts
from rumorshape.durations import Moment
from rumorshape.errors import LabelError, OptionError
from rumorshape.events import Edges
from rumorshape.ledger import Ledger
from rumorshape.readers import ReadOptions, read_labels

Location = str | os.PathLike[str]


class Reading(TypedDict, total=False):
    """How to read an input, and what was observed of it. `read` describes each keyword."""

    format: str | None
    columns: Mapping[str, str]
    time_unit: str | None
    date_order: str | None
    encoding: str | None
    skip_damaged: bool
    show_text: bool
    shared_links: bool
    as_of: Moment | None
    since: Moment | None
    edges: Edges | None
    early_posts: EarlyPosts


def read(
    source: Any,
    labels: Any = None,
    *,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    time_unit: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    skip_damaged: bool = False,
    show_text: bool = False,
    shared_links: bool = True,
    as_of: Moment | None = None,
    since: Moment | None = None,
    edges: Edges | None = None,
    early_posts: EarlyPosts = "clamp",
    jobs: int | None = None,
) -> Cascades:
    """Read, link and repair cascades.

    `source` is a path (file, folder, glob or ``-``), a Polars, pandas or Arrow table, a networkx graph,
    or a list of these. `labels` is a path or a table, and replaces any that come with the source.

    `format`, `columns` (as in ``{"post": "tweet_id"}``), `time_unit`, `date_order`, `encoding` and
    `skip_damaged` settle what cannot be recognised. `show_text` keeps each root's author and opening words,
    and `shared_links` the address that it shares, by which cascades can be grouped into stories.

    `as_of` and `since` say when observation ended and began, and `edges` whether the trees were
    ``observed`` or are ``flat``. ``early_posts="shift"`` applies the paper's Eq. 7.

    >>> posts = pl.DataFrame({"tweet": ["a", "b"], "parent": [None, "a"], "time": [0, 90]})
    >>> cascades = rs.read(posts, columns={"post": "tweet"}, time_unit="s")
    >>> len(cascades), cascades.sizes.tolist()
    (1, [2])
    """
    reading = given({**locals(), "shared_links": False})
    if isinstance(source, Cascades) and _as_read(source, reading):
        cascades = source
    else:
        cascades = load(*read_settings(source, {**reading, "shared_links": shared_links}), jobs)
    return cascades if labels is None else cascades.with_labels(read_labels(labels))


def given(arguments: Mapping[str, Any]) -> Reading:
    """The keywords of `Reading` among a function's `arguments`, where they differ from their defaults."""
    defaults = asdict(ReadOptions()) | asdict(Observation())
    stated = {name: arguments[name] for name in defaults if arguments.get(name) is not None}
    return cast(Reading, {name: value for name, value in stated.items() if value != defaults[name]})


def read_partitions(source: Any, jobs: int | None, reading: Reading) -> Iterator[Cascades]:
    if _as_read(source, reading):
        yield source
        return
    ledger = Ledger()
    for cascades in partitions(*read_settings(source, reading), jobs):
        ledger = cascades.ledger
        yield cascades
    note_repairs(ledger)


def read_with(source: Any, labels: Any, options: dict[str, Any]) -> Cascades:
    """Read `source` with the keywords of `Reading`, which this takes out of `options`."""
    reading = {name: options.pop(name) for name in Reading.__annotations__ if name in options}
    cascades = read(source, labels, jobs=options.get("jobs"), **{"shared_links": False, **reading})
    note_repairs(cascades.ledger)
    return cascades


def read_labelled(source: Any, labels: Any, options: dict[str, Any]) -> Cascades:
    cascades = read_with(source, labels, options)
    if cascades.labels is None:
        raise LabelError(
            "The input brings no labels. Give --labels, a table with the columns cascade and label."
        )
    return cascades


def _as_read(source: Any, reading: Reading) -> bool:
    if isinstance(source, Cascades) and reading:
        raise OptionError(f"These cascades are already read. Pass {', '.join(reading)} to read() instead.")
    return isinstance(source, Cascades)


def read_settings(source: Any, reading: Mapping[str, Any]) -> tuple[list[Any], ReadOptions, Observation]:
    if unknown := reading.keys() - Reading.__annotations__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    options, observation = (
        {field.name: reading[field.name] for field in fields(kind) if field.name in reading}
        for kind in (ReadOptions, Observation)
    )
    inputs = list(source) if type(source) in (list, tuple) else [source]
    return inputs, ReadOptions(**options), Observation(**observation)


def note_repairs(ledger: Ledger) -> None:
    if ledger.entries:
        counts = "; ".join(f"{cause} ({entry.count:,})" for cause, entry in ledger.entries.items())
        progress.notes.info(f"On reading: {counts}. `rumorshape inspect` shows where.")
