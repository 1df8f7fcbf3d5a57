"""The columns of a table to the columns of the event table."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

import polars as pl

from rumorshape.errors import InputError
from rumorshape.events import EDGES, KIND, KINDS, Source
from rumorshape.read import formats, headers
from rumorshape.read.cells import Column
from rumorshape.read.headers import EVENT_NAMES, POINTERS
from rumorshape.read.intake import Gate, Intake, ReadOptions, UnrecognisedError
from rumorshape.read.tables import LINE, Table, column, numbered
from rumorshape.read.times import Clock

_KIND_WORDS = {
    **{kind: kind for kind in KINDS},
    **dict.fromkeys(("original", "root", "source", "tweet", "submission"), "post"),
    **dict.fromkeys(
        ("retweet", "retweeted", "rt", "reblog", "boost", "share", "reshare", "forward"), "repost"
    ),
    **dict.fromkeys(("comment", "replied_to", "replied to"), "reply"),
    **dict.fromkeys(("quoted", "quote tweet", "quote_tweet"), "quote"),
}
_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_NO_PARENT = ["-1", "none", "ROOT"]
_NO_USER = ["[deleted]"]


def read_table(table: Table, intake: Intake, options: ReadOptions) -> Iterator[pl.DataFrame]:
    mapper = EventMapper(table.name, table.format, intake, options)
    wanted = mapper.fit(table.header)
    waiting: list[pl.DataFrame] = []
    for chunk in table.chunks(wanted):
        # A later row may be the first to show whether the dates are day-first.
        waiting.append(chunk)
        if not mapper.undecided(chunk):
            yield from map(mapper.events, waiting)
            waiting.clear()
    yield from map(mapper.events, waiting)


class EventMapper:
    """Maps the chunks of one table, and holds what must be the same for all of them."""

    def __init__(self, name: str, container: str, intake: Intake, options: ReadOptions) -> None:
        self.source = Source(name, container)
        self._intake, self._options = intake, options
        self._clock = Clock(options.time_unit, options.date_order)
        self._gate: Gate | None = None
        self._numbered = 0

    def fit(self, header: Sequence[str], *, growing: bool = False) -> list[str]:
        """Find the columns and return those to read. A `growing` header may yet gain a parent column."""
        name, stated = self.source.name, self._options.columns
        by_key = {headers.key(title): title for title in header}
        roles = headers.match(header, EVENT_NAMES, name, stated)
        if "parent" in stated:
            roles = {role: title for role, title in roles.items() if role not in POINTERS or role in stated}
        linked = any(role in roles for role in ("parent", *POINTERS))
        self._layout = next(
            (
                layout
                for layout in formats.LAYOUTS
                if self._options.format == layout.name
                or (self._options.format is None and "parent" not in roles and layout.recognises(set(by_key)))
            ),
            None,
        )
        self._roles, self._bare = roles, not linked and "cascade" not in roles and not growing
        self._check(header, linked=linked)

        extras = self._layout.extras if self._layout else ()
        self._extras = {extra: by_key[headers.key(extra)] for extra in extras if headers.key(extra) in by_key}
        self._date = by_key.get("date") if by_key.get("date") not in roles.values() else None
        self.source.edges = None if linked and not self._layout else "flat"
        if self._layout:
            self.source.format, self.source.platform = self._layout.name, self._layout.platform
            self.source.export = True
        searched = bool(self._layout and self._layout.searched)
        self._gate = self._gate or Gate(self._intake, self.source, searched=searched)
        return list(dict.fromkeys([*roles.values(), *self._extras.values(), *filter(None, [self._date])]))

    def _check(self, header: Sequence[str], *, linked: bool) -> None:
        name, roles, stated = self.source.name, self._roles, self._options.columns
        columns = headers.listing(header)
        unused = [title for title in header if title and title not in roles.values()]
        if "time" not in roles and len(roles.keys() - {"edges"}) < 2:
            raise UnrecognisedError(
                f"{name} is not an event table: it has no time column. {columns} "
                "Give their roles with --column time=NAME, --column post=NAME and --column parent=NAME."
            )
        absent = [
            role for role in ("time", "post", "cascade", "user", "kind") if role not in {*roles, *stated}
        ]
        if not linked and "parent" not in stated and not self._layout:
            absent += ["parent", *POINTERS]
        headers.refuse_near_misses(unused, absent, EVENT_NAMES, name)
        if "time" not in roles:
            raise InputError(
                f"{name} has no time column, and a cascade cannot be judged without times. {columns} "
                "Name one with --column time=NAME."
            )
        if linked and "post" not in roles:
            raise InputError(
                f"{name} has parents but no post column. {columns} Name it with --column post=NAME."
            )
        if self._bare and "cascade" not in stated and (unused or "post" in roles):
            error = InputError if len(roles) > 1 else UnrecognisedError
            raise error(
                f"{name} has neither a parent nor a cascade column, so nothing ties its posts together. {columns} "
                "Give --column parent=NAME or --column cascade=NAME, or --column cascade= if it is all one cascade."
            )

    def undecided(self, chunk: pl.DataFrame) -> bool:
        return self._clock.undecided(self._time_column(chunk))

    def events(self, chunk: pl.DataFrame) -> pl.DataFrame:
        assert self._gate is not None
        chunk = self._without_empty_rows(chunk)
        cells = {role: column(chunk, title, self.source.name) for role, title in self._roles.items()}
        found = {
            role: cells[role].ids()
            for role in ("cascade", "post", "parent", "user", *POINTERS)
            if role in cells
        }
        found["time"] = self._clock.read(self._time_column(chunk))
        found["line"] = chunk[LINE]
        if "kind" in cells:
            found["kind"] = self._kinds(cells["kind"])
        if "post" not in found:
            # With the file's name, so that the rows of one cascade in two files stay apart.
            found["post"] = f"{self.source.name}:" + numbered(self._numbered + 1, chunk.height).cast(
                pl.String
            )
            self._numbered += chunk.height
        rows = self._linked(pl.DataFrame(found | _facts(cells)))
        if self._bare:
            rows = rows.with_columns(cascade=pl.lit(PurePath(self.source.name).name.partition(".")[0]))
        if self._layout:
            extras = {extra: column(chunk, title, self.source.name) for extra, title in self._extras.items()}
            rows = self._layout.finish(rows, extras)
        collected = rows["collected_at"].to_physical().max() if "collected_at" in rows.columns else None
        return self._gate.admit(rows, collected if isinstance(collected, int) else None)

    def _without_empty_rows(self, chunk: pl.DataFrame) -> pl.DataFrame:
        """Drop blank rows, and the header where it comes again because files were joined end to end."""
        title = self._roles["time"]
        times = chunk.get_column(title)
        if times.dtype != pl.String:
            return chunk
        if (repeated := times == title).any():
            example = f"{self.source.name} line {chunk[LINE].filter(repeated)[0]}"
            self._intake.ledger.add("repeated header rows", int(repeated.sum()), example)
            return self._without_empty_rows(chunk.filter(~repeated.fill_null(False)))
        if times.has_nulls() or (times < "!").any():
            filled = pl.exclude(LINE).cast(pl.String, strict=False).str.strip_chars().fill_null("") != ""
            return (
                chunk.filter(pl.any_horizontal(filled))
                if set(chunk.drop(LINE).dtypes) == {pl.String}
                else chunk
            )
        return chunk

    def _time_column(self, chunk: pl.DataFrame) -> Column:
        """The times, joined to their dates where the table holds the two apart."""
        times = column(chunk, self._roles["time"], self.source.name)
        if self._date and times.values.dtype in (pl.String, pl.Time):
            # A spreadsheet stores a time of day on its day zero, and a date at midnight.
            clock = times.text().str.replace(r"^1899-12-3[01] ", "")
            if clock.str.contains(r"^\d{1,2}:\d\d").all():
                dates = (
                    column(chunk, self._date, self.source.name).text().str.replace(r"[ T]00:00:00[.0]*$", "")
                )
                return Column((dates + " " + clock).alias(times.values.name), times.lines, times.file)
        return times

    def _kinds(self, cells: Column) -> pl.Series:
        if cells.values.dtype == KIND:
            return cells.values
        kinds = cells.values.cast(KIND, strict=False) if cells.values.dtype == pl.String else None
        if kinds is None or kinds.null_count() > cells.values.null_count():
            words = cells.text().str.to_lowercase()
            kinds = words.replace_strict(_KIND_WORDS, default=None, return_dtype=pl.String).cast(KIND)
            if (unknown := kinds.is_null() & words.is_not_null()).any():
                example = f"{cells.file} line {cells.lines.filter(unknown)[0]}"
                self._intake.ledger.add("rows of an unknown kind (kept)", int(unknown.sum()), example)
        return kinds

    def _linked(self, rows: pl.DataFrame) -> pl.DataFrame:
        """One `parent` column out of however many the table has."""
        for role, nobody in {"parent": _NO_PARENT, "reply": _NO_PARENT, "user": _NO_USER}.items():
            if role in rows.columns and (unnamed := rows[role].is_in(nobody)).any():
                # Such a word is an id after all if a post has it.
                named = (
                    role != "user" and rows["post"].is_in(rows[role].filter(unnamed).unique().implode()).any()
                )
                rows = rows if named else rows.with_columns(pl.when(~unnamed).then(role).alias(role))
        pointers = [role for role in POINTERS if role in rows.columns]
        if not pointers:
            return rows
        parent = pl.coalesce(*(["parent"] if "parent" in rows.columns else []), *pointers)
        rows = rows.with_columns(parent=parent)
        # A lone reply column is how many tables spell "parent", whatever the kind.
        if pointers != ["reply"]:
            told = [pl.when(pl.col(role) == pl.col("parent")).then(pl.lit(role, KIND)) for role in pointers]
            root = pl.when(pl.col("parent").is_null()).then(pl.lit("post", KIND))
            rows = rows.with_columns(
                kind=pl.coalesce(*(["kind"] if "kind" in rows.columns else []), *told, root)
            )
            if (
                headers.key(self._roles.get("cascade", "")) == "conversationid"
                and "cascade" not in self._options.columns
            ):
                # X gives every retweet and quote a conversation of its own.
                rows = rows.with_columns(ancestor=pl.when(pl.col("kind") == "reply").then("cascade")).drop(
                    "cascade"
                )
        return rows


def _facts(cells: dict[str, Column]) -> dict[str, pl.Series]:
    """What was observed, from the columns that `convert` writes."""
    facts = {name: Clock().read(cells[name]) for name in ("observed_from", "observed_until") if name in cells}
    if "edges" in cells:
        edges = cells["edges"]
        facts["edges"] = (
            edges.values
            if edges.values.dtype == EDGES
            else _word(edges, {"observed": "observed", "flat": "flat"}).cast(EDGES)
        )
    if "incomplete" in cells:
        flags = cells["incomplete"]
        facts["incomplete"] = flags.values if flags.values.dtype == pl.Boolean else _word(flags, _TRUTH)
    return facts


def _word(cells: Column, meanings: dict[str, str] | dict[str, bool]) -> pl.Series:
    words = cells.text().str.to_lowercase()
    cells.refuse(
        ~words.is_in(list(meanings)),
        f"which is not one of {', '.join(meanings)}. Correct or rename the column.",
    )
    return words.replace_strict(meanings, default=None)
