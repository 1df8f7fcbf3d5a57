"""What the values in a table's first rows show: which columns hold ids, point at them, or hold times."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar, cast

import polars as pl

from rumorshape.errors import InputError
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.tables import Column, TimeReader, column

#: What may stand before a post's id in a pointer: Reddit's type, or the rest of the post's address.
BEFORE_ID = r"^(?:t[13]_|https?://.*/)"
#: Ids such as 12, which a count or a row number equals by chance, and short words such as "en".
COMMON_VALUE = r"(?s)^(?:-?\d{1,7}|\D{1,7}|.*\s.*)$"
_NO_PARENT = re.compile(r"0|-\d+|\D*")
#: Real tables have a few posts that are dated before their parent.
_FEW_BACKWARD = 0.05
_MINUTE = 60_000_000

Cells = list[str | None]
Method = TypeVar("Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class Links:
    """What one column would give if it named each post's parent."""

    #: Pairs of rows: a post, and the other post that it names.
    pairs: list[tuple[int, int]]
    #: The share of the pairs in which the post named is the later one.
    backward: float
    #: Some id among them is too particular to be there by chance.
    certain: bool
    #: `certain`, or else most values name an earlier post and the first post names none.
    likely: bool

    @property
    def is_in_order(self) -> bool:
        return self.backward <= _FEW_BACKWARD

    @property
    def forward(self) -> float:
        return len(self.pairs) * (1 - self.backward)


def _remembered(method: Method) -> Method:
    @wraps(method)
    def answer(self: "Evidence", *titles: str | None) -> Any:
        if (method, titles) not in self._answers:
            self._answers[method, titles] = method(self, *titles)
        return self._answers[method, titles]

    return cast(Method, answer)


class Evidence:
    """A sample of a table, asked about one column at a time. Each answer is worked out once."""

    def __init__(self, sample: pl.DataFrame, file: str, options: ReadOptions) -> None:
        self._sample, self._file, self._options = sample, file, options
        self.height = sample.height
        self._answers: dict[tuple[object, ...], Any] = {}

    def cells(self, title: str) -> Column:
        return column(self._sample, title, self._file)

    @_remembered
    def ids(self, title: str | None) -> Cells:
        if title is not None:
            for read in (Column.ids, Column.text):
                with suppress(InputError):  # if the column gets a role, reading it will say what is wrong
                    return read(self.cells(title)).to_list()
        return [None] * self.height

    @_remembered
    def times(self, title: str | None) -> list[int | None] | None:
        """In microseconds, or None if the column does not hold times."""
        if title is None:
            return None
        cells = self.cells(title)
        if cells.values.dtype == pl.String:  # without a header that comes again
            cells = Column(cells.values.replace(title, None), cells.lines, cells.file)
        for order in [self._options.date_order] if self._options.date_order else ["day-first", "month-first"]:
            with suppress(InputError):
                times = TimeReader(self._options.time_unit, order).read(cells)
                return times.to_physical().to_list() if times.count() else None
        return None

    @_remembered
    def _rows_by_id(
        self, post: str, cascade: str | None
    ) -> tuple[Cells, dict[tuple[str | None, str | None], int]]:
        """Each row's scope, and each post's first row. Ids that cascades reuse count within their own."""
        ids = self.ids(post)
        distinct = len(set(ids))
        in_cascades = zip(self.ids(cascade), ids, strict=True)
        reused = distinct < 0.9 * len(ids) and distinct < 0.9 * len(set(in_cascades))
        scopes = self.ids(cascade if reused else None)
        keys = reversed(list(enumerate(zip(scopes, ids, strict=True))))
        return scopes, {key: row for row, key in keys if key[1] is not None}

    def distinct(self, post: str, cascade: str | None) -> int:
        return len(self._rows_by_id(post, cascade)[1])

    def could_be_posts(self, title: str, cascade: str | None) -> bool:
        """Whether a column's values are nearly unique, as the ids of posts are."""
        is_time = any(re.search(r"\d:\d\d", value or "") for value in self.ids(title)[:3])
        return not is_time and self.distinct(title, cascade) >= 0.9 * self.height

    def reused(self, post: str, cascade: str | None, time: str) -> list[int]:
        """The rows whose id an earlier row has at another time."""
        scopes, rows = self._rows_by_id(post, cascade)
        if len(rows) > 0.75 * self.height or not (times := self.times(time)):
            return []
        first = (rows.get(key, row) for row, key in enumerate(zip(scopes, self.ids(post), strict=True)))
        return [
            row for row, other in enumerate(first) if abs((times[row] or 0) - (times[other] or 0)) > _MINUTE
        ]

    @_remembered
    def needs_trimming(self, pointer: str, post: str) -> bool:
        """Whether `pointer` has something before each id that `post` does not."""
        first = next(filter(None, self.ids(post)), "")
        some = "\n".join(filter(None, self.ids(pointer)))
        return not re.match(rf"{BEFORE_ID}|at:", first) and bool(re.search(BEFORE_ID, some, re.MULTILINE))

    def pointers(self, pointer: str, post: str) -> Cells:
        values = self.ids(pointer)
        if self.needs_trimming(pointer, post):
            return [value and re.sub(BEFORE_ID, "", value) for value in values]
        return values

    @_remembered
    def links(self, pointer: str, post: str, cascade: str | None, time: str | None) -> Links:
        scopes, rows = self._rows_by_id(post, cascade)
        values, ids = self.pointers(pointer, post), self.ids(post)
        named = map(rows.get, zip(scopes, values, strict=True))
        pairs = [
            (row, other) for row, other in enumerate(named) if other is not None and ids[row] != ids[other]
        ]
        if not pairs:
            return Links([], 0, False, False)
        times = self.times(time) or [None] * self.height
        ends = ((times[row], times[other]) for row, other in pairs)
        later = [named > own for own, named in ends if own is not None and named is not None]
        backward = sum(later) / (len(later) or 1)
        if any(not re.match(COMMON_VALUE, values[row] or "") for row, _ in pairs):
            return Links(pairs, backward, True, True)
        linked = {row for row, _ in pairs}
        absent = sum(
            row not in linked and value != ids[row] and not _NO_PARENT.fullmatch(value or "")
            for row, value in enumerate(values)
        )
        first = min((time for time in times if time is not None), default=None)
        has_root = any(time == first and row not in linked for row, time in enumerate(times))
        return Links(pairs, backward, False, has_root and len(pairs) > absent and backward <= _FEW_BACKWARD)

    def alike(self, pointer: str, post: str) -> bool:
        """Whether some value of `pointer` is spelled as the ids of `post` are, or it has no value yet."""

        def spellings(values: Cells) -> set[tuple[bool, ...]]:
            return {
                (value.isdigit(), value.isalpha(), value.isdigit() and len(value) > 7, "://" in value)
                for value in set(filter(None, values))
            }

        found = spellings(self.pointers(pointer, post))
        return not found or not found.isdisjoint(spellings(self.ids(post)))
