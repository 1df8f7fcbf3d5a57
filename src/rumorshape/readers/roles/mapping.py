"""The rows of a table as events, once its columns have their roles."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from pathlib import PurePath

import polars as pl

from rumorshape.events import FACTS, KIND, TIME, Source
from rumorshape.readers import limits
from rumorshape.readers.labels.spelling import normalise
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.roles.choice import Choice, choose_columns
from rumorshape.readers.roles.evidence import BEFORE_ID, COMMON_VALUE
from rumorshape.readers.roles.ids import USUAL_PLACEHOLDERS, RowNames, placeholders_in
from rumorshape.readers.roles.names import KIND_WORDS, POINTERS
from rumorshape.readers.sources import Gate, ReadLog
from rumorshape.readers.tables import LINE, Column, Table, TimeReader, column
from rumorshape.readers.times import from_text

_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_EDGES = {"observed": "observed", "flat": "flat"}
_IDS = ("cascade", "post", "parent", "user", "ancestor", "reached", "reposter", "story", *POINTERS)
_ROWS_FOR_THREADS = 50_000
_COUNTS = {"responses": pl.UInt32, "replies": pl.UInt32, "platform_count": pl.Int64}


def read_table(table: Table, log: ReadLog, options: ReadOptions) -> Iterator[pl.DataFrame]:
    mapper = EventMapper(table.name, table.format, log, options)
    for chunk in table.chunks(mapper.fit(table)):
        yield from mapper.push(chunk)
    yield from mapper.flush()


class EventMapper:
    """Maps the chunks of one table, and holds what must be the same for all of them."""

    def __init__(self, name: str, container: str, log: ReadLog, options: ReadOptions) -> None:
        self.source = Source(name, container)
        self._log, self._options = log, options
        self._times = TimeReader(options.time_unit, options.date_order)
        self._gate: Gate | None = None
        self._header: list[str] = []
        self._choice: Choice
        self._row_names = RowNames()
        self._placeholders = {role: set(words) for role, words in USUAL_PLACEHOLDERS.items()}
        self._first_posts: pl.Series | None = None
        self._waiting: list[pl.DataFrame] = []

    def fit(self, table: Table, *, growing: bool = False) -> list[str]:
        """Find the columns and return those to read. A `growing` header may yet gain a parent column."""
        if not self._gate or table.header != self._header or self._choice.provisional:
            self._choose(table, growing)
        choice = self._choice
        return list(dict.fromkeys(filter(None, [*choice.roles.values(), choice.date, *choice.unseen])))

    def _choose(self, table: Table, growing: bool) -> None:
        self._choice = choice = choose_columns(table, self._options, growing=growing)
        self._header, source, layout = list(table.header), self.source, choice.layout
        source.columns = choice.roles
        source.edges = None if choice.linked else "flat"
        if layout:
            source.format, source.platform, source.edges = layout.name, layout.platform, layout.edges
        # As in an export, a post may be stated again without fault.
        source.export = bool(layout)
        if table.encoding:
            source.assumed["encoding"] = table.encoding
        for role in choice.by_values:
            self._log.ledger.add(
                "columns known by their values", 1, f"{source.name}: {choice.roles[role]} as {role}"
            )
        searched, complete = (layout.searched, layout.complete) if layout else (False, False)
        self._gate = self._gate or Gate(self._log, source, searched=searched, complete=complete)

    def push(self, chunk: pl.DataFrame) -> list[pl.DataFrame]:
        """The batches that are ready. Rows wait for as long as nothing shows the order of their dates."""
        self._waiting.append(self._without_empty_rows(chunk))
        undecided = self._times.undecided(self._time_column(chunk))
        return [] if undecided or (self._choice.layout and self._choice.layout.whole) else self.flush()

    def flush(self) -> list[pl.DataFrame]:
        chunks, self._waiting = self._waiting, []
        if chunks and self._choice.layout and self._choice.layout.whole:
            chunks = [pl.concat(chunks, how="diagonal")]
        return [self._events(chunk) for chunk in chunks]

    def _events(self, chunk: pl.DataFrame) -> pl.DataFrame:
        assert self._gate is not None
        choice, name = self._choice, self.source.name
        cells = {role: column(chunk, title, name) for role, title in choice.roles.items() if title in chunk}
        cells["time"] = self._time_column(chunk)
        if chunk.height < _ROWS_FOR_THREADS:
            found = list(map(self._read, cells, cells.values()))
        else:  # Polars gives a single column one thread
            with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
                found = list(threads.map(self._read, cells, cells.values()))
        rows = _aligned({**dict(zip(cells, found, strict=True)), "line": chunk[LINE]})
        self.source.assumed |= self._times.assumed
        if choice.trimmed:
            rows = rows.with_columns(
                pl.col(role).str.replace(BEFORE_ID, "") for role in choice.trimmed if role in rows
            )
        if choice.single:
            rows = rows.with_columns(cascade=pl.lit(PurePath(name).name.partition(".")[0]))
        elif "cascade" in rows and not choice.linked and not choice.layout:
            _refuse_untied(cells["cascade"], rows)
        if "post" not in rows:
            rows = rows.with_columns(post=self._row_names(rows))
        self._refuse_late_pointers(chunk, rows["post"])
        rows = self._with_parents(self._without_placeholders(rows))
        if choice.layout:
            rows = self._mended(rows)
        rows = _with_own_counts(self._without_false_cascades(rows))
        collected = rows["collected_at"].to_physical().max() if "collected_at" in rows else None
        batch = self._gate.admit(rows, collected if isinstance(collected, int) else None)
        return batch.drop("embedded", strict=False)

    def _read(self, role: str, cells: Column) -> pl.Series:
        if role in _IDS:
            return cells.ids()
        if role == "time":
            return self._times.read(cells)
        if role in FACTS:
            return _fact(cells, FACTS[role])
        if role == "kind":
            return self._kinds(cells)
        if role == "label":
            return normalise(cells)
        # The rest is for display or to say more, so a cell that cannot be used is no fault of the table's.
        values = cells.values
        if values.dtype == pl.List(pl.String):
            values = values.list.join(" ")
        elif not _is_plain(values):
            values = pl.Series(dtype=pl.String).clear(len(values))
        text = Column(values, cells.lines, cells.file).text()
        if role in _COUNTS:
            return text.cast(pl.Float64, strict=False).cast(_COUNTS[role], strict=False)
        return from_text(text) if role == "collected_at" else text

    def _mended(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A known tool's rows as events. Its labels go to the log."""
        assert self._choice.layout is not None
        if "parent" not in rows:
            rows = rows.with_columns(parent=pl.lit(None, pl.String))
        rows = self._choice.layout.mend(rows)
        if "label" in rows:
            labels = rows.select(name for name in ("cascade", "label", "story", "topic") if name in rows)
            self._log.add_labels(labels.unique(maintain_order=True))
        if "kind" in rows and "cascade" not in rows:
            unlinked = rows["parent"].is_null() & (rows["kind"] != "post")
            self._count("reshares that name no original", rows["line"].filter(unlinked))
        return rows

    def _count(self, cause: str, lines: pl.Series) -> None:
        if len(lines):
            self._log.ledger.add(cause, len(lines), f"{self.source.name} line {lines[0]}")

    def _refuse_late_pointers(self, chunk: pl.DataFrame, posts: pl.Series) -> None:
        """A column that was empty in the rows that settled the roles must not turn out to name posts."""
        if self._first_posts is None:
            self._first_posts = posts.head(limits.SAMPLE_ROWS)
        for title in self._choice.unseen:
            if title in chunk and chunk[title].count() and _is_plain(chunk[title]):
                cells = column(chunk, title, self.source.name)
                ids = cells.text()
                names_post = ids.is_in(pl.concat([self._first_posts, posts]).implode()) & (ids != posts)
                cells.refuse(
                    names_post & ~ids.str.contains(COMMON_VALUE),
                    f"which is another post's id. If it is the parent, give --column parent={title}. If not, "
                    "say which column is, or give --column parent= if there is none.",
                    wanted="parent",
                )

    def _without_placeholders(self, rows: pl.DataFrame) -> pl.DataFrame:
        for role, words in self._placeholders.items():
            if role not in rows:
                continue
            if role != "user" and not self._choice.layout:
                words.update(placeholders_in(rows, role))
            if (stands_in := rows[role].is_in(pl.Series(list(words)).implode())).any():
                # Such a word is a parent after all if some post has it as its id.
                stands_in &= ~rows[role].is_in(rows["post"].implode()) | (role == "user")
                for word in words.difference(USUAL_PLACEHOLDERS[role]):
                    lines = rows["line"].filter(stands_in & (rows[role] == word))
                    self._count(f"posts with {word!r} for no parent", lines)
                rows = rows.with_columns(pl.when(~stands_in).then(role).alias(role))
        return rows

    def _without_empty_rows(self, chunk: pl.DataFrame) -> pl.DataFrame:
        """Drop blank rows, and the header where it comes again because files were joined end to end."""
        title = self._choice.roles["time"]
        if {values.dtype for values in chunk if values.name != LINE} != {pl.String}:
            return chunk
        if (repeated := chunk[title].eq_missing(title)).any():
            self._count("repeated header rows", chunk[LINE].filter(repeated))
            chunk = chunk.filter(~repeated)
        if chunk[title].has_nulls() or (chunk[title] < "!").any():
            chunk = chunk.filter(pl.any_horizontal(pl.col(pl.String).str.strip_chars().fill_null("") != ""))
        return chunk

    def _time_column(self, chunk: pl.DataFrame) -> Column:
        """The times, joined to their dates where the table holds the two apart."""
        times = column(chunk, self._choice.roles["time"], self.source.name)
        if (date := self._choice.date) and date in chunk and times.values.dtype in (pl.String, pl.Time):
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
            kinds = words.replace_strict(KIND_WORDS, default=None, return_dtype=pl.String).cast(KIND)
            unknown = kinds.is_null() & words.is_not_null()
            self._count("rows of an unknown kind (kept)", cells.lines.filter(unknown))
        return kinds

    def _with_parents(self, rows: pl.DataFrame) -> pl.DataFrame:
        """One `parent` column out of however many the table has."""
        pointers = [role for role in POINTERS if role in rows]
        if not pointers:
            return rows
        # A lone reply column is how many tables spell "parent", whatever the kind.
        is_lone_reply = pointers == ["reply"] and not self._choice.layout
        rows = rows.with_columns(parent=pl.coalesce(role for role in ("parent", *pointers) if role in rows))
        if is_lone_reply:
            return rows
        kinds = [pl.col("kind")] if "kind" in rows else []
        kinds += [pl.when(pl.col(role) == pl.col("parent")).then(pl.lit(role, KIND)) for role in pointers]
        return rows.with_columns(
            kind=pl.coalesce(*kinds, pl.when(pl.col("parent").is_null()).then(pl.lit("post", KIND)))
        )

    def _without_false_cascades(self, rows: pl.DataFrame) -> pl.DataFrame:
        """X gives every retweet and quote a conversation of its own, which then only bridges a reply."""
        if not self._choice.conversations or not {"cascade", "parent"} <= set(rows.columns):
            return rows
        has_parent = pl.col("parent") != pl.col("post")
        starts_own = has_parent & (pl.col("cascade") == pl.col("post"))
        if not ({"repost", "quote"} & self._choice.roles.keys() or rows.select(starts_own.any()).item()):
            return rows
        is_reply = has_parent & ~starts_own
        if "kind" in rows:
            is_reply &= (pl.col("kind") == "reply").fill_null(True)
        return rows.with_columns(ancestor=pl.when(is_reply).then("cascade")).drop("cascade")


def _aligned(columns: dict[str, pl.Series]) -> pl.DataFrame:
    """A frame whose columns are all cut into the same pieces, so that Polars need not copy any to match."""
    sizes = max((values.chunk_lengths() for values in columns.values()), key=len)
    pieces = list(zip(accumulate(sizes, initial=0), sizes, strict=False))
    return pl.DataFrame(
        {
            name: values
            if values.n_chunks() == len(sizes)
            else pl.concat([values.slice(*piece) for piece in pieces], rechunk=False)
            for name, values in columns.items()
        }
    )


def _is_plain(values: pl.Series) -> bool:
    return not values.dtype.is_nested() and values.dtype not in (pl.Object, pl.Binary)


def _refuse_untied(cascades: Column, rows: pl.DataFrame) -> None:
    """Without parents, only the cascade column ties a row to the others."""
    if "post" in rows:
        cascades.refuse_merged(rows["cascade"])
    else:
        cascades.refuse(
            rows["cascade"].is_null() & rows["time"].is_not_null(),
            "and nothing else ties the row to a cascade. Fill in the column; if cells were merged in a "
            "spreadsheet, unmerge them and fill down.",
        )


def _with_own_counts(rows: pl.DataFrame) -> pl.DataFrame:
    """A repost carries a copy of its original's counts, which must not be added up again."""
    if "responses" not in rows:
        return rows
    if "parent" in rows:
        is_own = pl.col("parent").is_null() | (pl.col("parent") == pl.col("post"))
    else:
        is_own = pl.col("post") == pl.col("cascade") if "cascade" in rows else pl.lit(True)
    if "kind" in rows:
        is_own = (pl.col("kind") != "repost").fill_null(is_own)
    replies = pl.col("replies").fill_null(0) if "replies" in rows else 0
    return rows.with_columns(responses=pl.when(is_own).then(pl.col("responses") + replies))


def _fact(cells: Column, dtype: pl.DataType) -> pl.Series:
    """What was observed, from a column that `convert` writes."""
    if cells.values.dtype == dtype:
        return cells.values
    if dtype == TIME:
        return TimeReader().read(cells)
    meanings, words = _TRUTH if dtype == pl.Boolean else _EDGES, cells.words()
    problem = f"which is not one of {', '.join(meanings)}. Correct or rename the column."
    cells.refuse(~words.is_in(list(meanings)), problem)
    return words.replace_strict(meanings, default=None).cast(dtype)
