"""The columns of a table to the columns of the event table."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

import polars as pl

from rumorshape.events import FACTS, KIND, KINDS, TIME, Source
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.roles.evidence import refuse_wrong_columns
from rumorshape.readers.roles.names import POINTERS
from rumorshape.readers.roles.plans import plan_columns
from rumorshape.readers.sources import Gate, ReadLog
from rumorshape.readers.tables import LINE, Column, Table, TimeReader, column, numbered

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
_EDGES = {"observed": "observed", "flat": "flat"}
_IDS = ("cascade", "post", "parent", "user", *POINTERS)
_NO_PARENT = ("-1", "none", "NONE", "ROOT")
#: Whether a `parent` of 0 is a post shows only in the whole input, so linking and repair settle that.
_PLACEHOLDERS = {"parent": _NO_PARENT, **dict.fromkeys(POINTERS, (*_NO_PARENT, "0")), "user": ("[deleted]",)}


def read_table(table: Table, log: ReadLog, options: ReadOptions) -> Iterator[pl.DataFrame]:
    mapper = EventMapper(table.name, table.format, log, options)
    for chunk in table.chunks(mapper.fit(table.header)):
        yield from mapper.push(chunk)
    yield from mapper.flush()


class EventMapper:
    """Maps the chunks of one table, and holds what must be the same for all of them."""

    def __init__(self, name: str, container: str, log: ReadLog, options: ReadOptions) -> None:
        self.source = Source(name, container)
        self._log, self._options = log, options
        self._clock = TimeReader(options.time_unit, options.date_order)
        self._gate: Gate | None = None
        self._numbered = 0
        self._waiting: list[pl.DataFrame] = []

    def fit(self, header: Sequence[str], *, growing: bool = False) -> list[str]:
        """Find the columns and return those to read. A `growing` header may yet gain a parent column."""
        self._plan = plan = plan_columns(header, self.source.name, self._options, growing=growing)
        self.source.edges = None if plan.linked and not plan.layout else "flat"
        if plan.layout:
            self.source.format, self.source.platform = plan.layout.name, plan.layout.platform
            self.source.export = True
        searched = bool(plan.layout and plan.layout.searched)
        self._gate = self._gate or Gate(self._log, self.source, searched=searched)
        return plan.wanted

    def push(self, chunk: pl.DataFrame) -> list[pl.DataFrame]:
        """The batches that are ready. Rows wait for as long as nothing shows whether dates are day-first."""
        self._waiting.append(self._without_empty_rows(chunk))
        return [] if self._clock.undecided(self._time_column(chunk)) else self.flush()

    def flush(self) -> list[pl.DataFrame]:
        chunks, self._waiting = self._waiting, []
        return [self._events(chunk) for chunk in chunks]

    def _events(self, chunk: pl.DataFrame) -> pl.DataFrame:
        assert self._gate is not None
        plan, name = self._plan, self.source.name
        cells = {role: column(chunk, title, name) for role, title in plan.roles.items() if title in chunk}
        found = {role: cells[role].ids() for role in _IDS if role in cells}
        if found.keys() & {"parent", *POINTERS} == {"reply"}:
            # A lone reply column is how many tables spell "parent", whatever the kind.
            found["parent"] = found.pop("reply")
        found["time"] = self._clock.read(self._time_column(chunk))
        found["line"] = chunk[LINE]
        if "kind" in cells:
            found["kind"] = self._kinds(cells["kind"])
        if "post" not in found:
            if "cascade" in found:
                cells["cascade"].refuse(
                    found["cascade"].is_null() & found["time"].is_not_null(),
                    "and nothing else ties the row to a cascade. Fill in the column; if cells were merged "
                    "in a spreadsheet, unmerge them and fill down.",
                )
            # With the file's name, so that the rows of one cascade in two files stay apart.
            found["post"] = f"{name}:" + numbered(self._numbered + 1, chunk.height).cast(pl.String)
            self._numbered += chunk.height
        rows = self._with_parents(_without_placeholders(pl.DataFrame(found | _facts(cells))))
        if not self.source.rows:  # a later chunk may lack the parents of all its rows
            refuse_wrong_columns(plan, chunk, rows, name)
        rows = self._without_false_cascades(rows)
        if plan.single:
            rows = rows.with_columns(cascade=pl.lit(PurePath(name).name.partition(".")[0]))
        if plan.layout:
            extras = {
                extra: column(chunk, title, name) for extra, title in plan.extras.items() if title in chunk
            }
            rows = plan.layout.finish(rows, extras)
        collected = rows["collected_at"].to_physical().max() if "collected_at" in rows else None
        batch = self._gate.admit(rows, collected if isinstance(collected, int) else None)
        return batch.drop("embedded", strict=False)

    def _without_empty_rows(self, chunk: pl.DataFrame) -> pl.DataFrame:
        """Drop blank rows, and the header where it comes again because files were joined end to end."""
        title = self._plan.roles["time"]
        if set(chunk.drop(LINE).dtypes) != {pl.String}:
            return chunk
        if (repeated := chunk[title].eq_missing(title)).any():
            example = f"{self.source.name} line {chunk[LINE].filter(repeated)[0]}"
            self._log.ledger.add("repeated header rows", int(repeated.sum()), example)
            chunk = chunk.filter(~repeated)
        if chunk[title].has_nulls() or (chunk[title] < "!").any():
            chunk = chunk.filter(pl.any_horizontal(pl.col(pl.String).str.strip_chars().fill_null("") != ""))
        return chunk

    def _time_column(self, chunk: pl.DataFrame) -> Column:
        """The times, joined to their dates where the table holds the two apart."""
        times = column(chunk, self._plan.roles["time"], self.source.name)
        if (date := self._plan.date) and date in chunk and times.values.dtype in (pl.String, pl.Time):
            # A spreadsheet stores a time of day on its day zero, and a date at midnight.
            clock = times.text().str.replace(r"^1899-12-3[01] ", "")
            if clock.str.contains(r"^\d{1,2}:\d\d").any():
                dates = column(chunk, date, self.source.name).text().str.replace(r"[ T]00:00:00[.0]*$", "")
                return Column((dates + " " + clock).alias(times.values.name), times.lines, times.file)
        return times

    def _kinds(self, cells: Column) -> pl.Series:
        if cells.values.dtype == KIND:
            return cells.values
        kinds = cells.values.cast(KIND, strict=False) if cells.values.dtype == pl.String else None
        if kinds is None or kinds.null_count() > cells.values.null_count():
            words = cells.words()
            kinds = words.replace_strict(_KIND_WORDS, default=None, return_dtype=pl.String).cast(KIND)
            if (unknown := kinds.is_null() & words.is_not_null()).any():
                example = f"{cells.file} line {cells.lines.filter(unknown)[0]}"
                self._log.ledger.add("rows of an unknown kind (kept)", int(unknown.sum()), example)
        return kinds

    def _with_parents(self, rows: pl.DataFrame) -> pl.DataFrame:
        """One `parent` column out of however many the table has."""
        pointers = [role for role in POINTERS if role in rows]
        if not pointers:
            return rows
        rows = rows.with_columns(parent=pl.coalesce(role for role in ("parent", *pointers) if role in rows))
        if pointers == ["reply"]:
            return rows
        kinds = [pl.col("kind")] if "kind" in rows else []
        kinds += [pl.when(pl.col(role) == pl.col("parent")).then(pl.lit(role, KIND)) for role in pointers]
        return rows.with_columns(
            kind=pl.coalesce(*kinds, pl.when(pl.col("parent").is_null()).then(pl.lit("post", KIND)))
        )

    def _without_false_cascades(self, rows: pl.DataFrame) -> pl.DataFrame:
        """X gives every retweet and quote a conversation of its own, which then only bridges a reply."""
        if not self._plan.conversations or not {"cascade", "parent"} <= set(rows.columns):
            return rows
        has_parent = pl.col("parent") != pl.col("post")
        starts_own = has_parent & (pl.col("cascade") == pl.col("post"))
        if not ({"repost", "quote"} & self._plan.roles.keys() or rows.select(starts_own.any()).item()):
            return rows
        is_reply = has_parent & ~starts_own
        if "kind" in rows:
            is_reply &= (pl.col("kind") == "reply").fill_null(True)
        return rows.with_columns(ancestor=pl.when(is_reply).then("cascade")).drop("cascade")


def _without_placeholders(rows: pl.DataFrame) -> pl.DataFrame:
    for role, placeholders in _PLACEHOLDERS.items():
        if role in rows and (stands_in := rows[role].is_in(placeholders)).any():
            # Such a word is a parent after all if some post has it as its id.
            is_post = rows[role].is_in(rows["post"].implode()) & (role != "user")
            rows = rows.with_columns(pl.when(~stands_in | is_post).then(role).alias(role))
    return rows


def _facts(cells: dict[str, Column]) -> dict[str, pl.Series]:
    """What was observed, from the columns that `convert` writes."""
    facts: dict[str, pl.Series] = {}
    for name, dtype in FACTS.items():
        if name not in cells:
            continue
        if cells[name].values.dtype == dtype:
            facts[name] = cells[name].values
        elif dtype == TIME:
            facts[name] = TimeReader().read(cells[name])
        else:
            facts[name] = _word(cells[name], _TRUTH if dtype == pl.Boolean else _EDGES).cast(dtype)
    return facts


def _word(cells: Column, meanings: dict[str, str] | dict[str, bool]) -> pl.Series:
    words = cells.words()
    cells.refuse(
        ~words.is_in(list(meanings)),
        f"which is not one of {', '.join(meanings)}. Correct or rename the column.",
    )
    return words.replace_strict(meanings, default=None)
