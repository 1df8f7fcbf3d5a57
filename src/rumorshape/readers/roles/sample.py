"""What the values in a table's first rows show: which columns hold ids, point at them, or hold times."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

import polars as pl

from rumorshape.errors import InputError
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.tables import Column, TimeReader, column

#: What a pointer may have before a post's id: Reddit's type, or the rest of the post's address.
ID_PREFIX = r"^(?:t[13]_|https?://.*/)"
#: Values that can equal an id by chance: numbers of up to seven digits, short words such as "en", and text.
COMMON_VALUE = r"(?s)^(?:-?\d{1,7}|\D{1,7}|.*\s.*)$"
_NO_PARENT = re.compile(r"0|-\d+|\D*")
#: Real tables have up to this share of posts that are dated before their parent.
_FEW_BACKWARD = 0.05
#: The share of a column's values that differ if it holds the posts' ids.
_NEARLY_UNIQUE = 0.9
#: With more than this share of distinct ids, no search is made for ids that are used again.
_SELDOM_REUSED = 0.75
_MINUTE = 60_000_000

Cells = list[str | None]
Method = TypeVar("Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class Links:
    """What one column would give if it named each post's parent."""

    #: Pairs of rows: a post, and the other post that it names.
    pairs: list[tuple[int, int]]
    #: The share of the pairs in which the post named is the later one.
    backward: float = 0
    #: Some id among them is no `COMMON_VALUE`, so it is not there by chance.
    certain: bool = False
    #: `certain`, or else most values name an earlier post and the first post names none.
    likely: bool = False

    @property
    def is_in_order(self) -> bool:
        return self.backward <= _FEW_BACKWARD

    @property
    def forward(self) -> float:
        """The number of pairs in which the post named is not the later one."""
        return len(self.pairs) * (1 - self.backward)


class _PostIndex(NamedTuple):
    #: Each row's cascade if cascades number their own posts, and otherwise None.
    scopes: Cells
    #: The first row of each post, by its scope and id.
    rows: dict[tuple[str | None, str | None], int]


def _cached(method: Method) -> Method:
    """As `functools.cache`, but the answers belong to the sample and are freed with it."""

    @wraps(method)
    def answer(self: "Sample", *titles: str | None) -> Any:
        if (method, titles) not in self._answers:
            self._answers[method, titles] = method(self, *titles)
        return self._answers[method, titles]

    return cast(Method, answer)


class Sample:
    """A table's first rows. The arguments `post`, `pointer`, `cascade` and `time` are titles of columns."""

    def __init__(self, rows: pl.DataFrame, file: str, options: ReadOptions) -> None:
        self._rows, self._file, self._options = rows, file, options
        self.height = rows.height
        self._answers: dict[tuple[object, ...], Any] = {}

    def cells(self, title: str) -> Column:
        return column(self._rows, title, self._file)

    @_cached
    def ids(self, title: str | None) -> Cells:
        if title is not None:
            for read in (Column.ids, Column.text):
                with suppress(InputError):  # if the column gets a role, reading it will say what is wrong
                    return read(self.cells(title)).to_list()
        return [None] * self.height

    @_cached
    def first(self, title: str) -> str:
        """The first value that is not missing, or an empty string."""
        return next(filter(None, self.ids(title)), "")

    @_cached
    def times(self, title: str | None) -> list[int | None] | None:
        """In microseconds, or None if the column does not hold times."""
        if title is None:
            return None
        cells = self.cells(title)
        if cells.values.dtype == pl.String:  # a repeated header is no time
            cells = cells.with_values(cells.values.replace(title, None))
        for order in [self._options.date_order] if self._options.date_order else ["day-first", "month-first"]:
            with suppress(InputError):
                times = TimeReader(self._options.time_unit, order).read(cells)
                return times.to_physical().to_list() if times.count() else None
        return None

    @_cached
    def _index(self, post: str, cascade: str | None) -> _PostIndex:
        ids = self.ids(post)
        in_cascades = set(zip(self.ids(cascade), ids, strict=True))
        is_numbered_per_cascade = len(set(ids)) < _NEARLY_UNIQUE * len(in_cascades)
        scopes = self.ids(cascade if is_numbered_per_cascade else None)
        last_to_first = reversed(list(enumerate(zip(scopes, ids, strict=True))))
        return _PostIndex(scopes, {key: row for row, key in last_to_first if key[1] is not None})

    def distinct(self, post: str, cascade: str | None) -> int:
        return len(self._index(post, cascade).rows)

    def could_be_posts(self, title: str, cascade: str | None) -> bool:
        """Whether a column's values are nearly unique, as the ids of posts are."""
        is_time = any(re.search(r"\d:\d\d", value or "") for value in self.ids(title)[:3])
        return not is_time and self.distinct(title, cascade) >= _NEARLY_UNIQUE * self.height

    def reused(self, post: str, cascade: str | None, time: str) -> list[int]:
        """The rows whose id an earlier row has at another time."""
        scopes, rows = self._index(post, cascade)
        if len(rows) > _SELDOM_REUSED * self.height or not (times := self.times(time)):
            return []
        firsts = (rows.get(key, row) for row, key in enumerate(zip(scopes, self.ids(post), strict=True)))
        return [
            row for row, first in enumerate(firsts) if abs((times[row] or 0) - (times[first] or 0)) > _MINUTE
        ]

    @_cached
    def _has_prefixes(self, title: str) -> bool:
        return bool(re.search(ID_PREFIX, "\n".join(filter(None, self.ids(title))), re.MULTILINE))

    @_cached
    def _without_prefixes(self, title: str) -> Cells:
        return [value and re.sub(ID_PREFIX, "", value) for value in self.ids(title)]

    def is_prefixed(self, pointer: str, post: str) -> bool:
        """Whether `pointer` has an `ID_PREFIX` that the ids in `post` lack."""
        return self._has_prefixes(pointer) and not re.match(rf"{ID_PREFIX}|at:", self.first(post))

    def parent_ids(self, pointer: str, post: str) -> Cells:
        """The values of `pointer`, spelled as the ids in `post` are."""
        return self._without_prefixes(pointer) if self.is_prefixed(pointer, post) else self.ids(pointer)

    @_cached
    def _id_set(self, title: str) -> set[str | None]:
        return set(self.ids(title)) - {None}

    def may_point_into(self, titles: list[str], posts: list[str]) -> list[str]:
        """The `titles` that may share a value with another of the columns `posts`.

        In a wide table few do, and trying every pair of columns would take minutes.
        """
        columns_with = Counter(value for post in posts for value in self._id_set(post))

        def shares_value(title: str) -> bool:
            itself = 1 if title in posts else 0
            return any(columns_with[value] > itself for value in self._id_set(title))

        return [title for title in titles if self._has_prefixes(title) or shares_value(title)]

    @_cached
    def links(self, pointer: str, post: str, cascade: str | None, time: str | None) -> Links:
        values, ids = self.parent_ids(pointer, post), self.ids(post)
        scopes, rows = self._index(post, cascade)
        named = map(rows.get, zip(scopes, values, strict=True))
        pairs = [
            (row, other) for row, other in enumerate(named) if other is not None and ids[row] != ids[other]
        ]
        if not pairs:
            return Links([])
        times = self.times(time) or [None] * self.height
        ends = ((times[row], times[other]) for row, other in pairs)
        is_backward = [other > own for own, other in ends if own is not None and other is not None]
        backward = sum(is_backward) / (len(is_backward) or 1)
        if any(not re.match(COMMON_VALUE, values[row] or "") for row, _ in pairs):
            return Links(pairs, backward, certain=True, likely=True)
        linked = {row for row, _ in pairs}
        absent_parents = sum(
            row not in linked and value != ids[row] and not _NO_PARENT.fullmatch(value or "")
            for row, value in enumerate(values)
        )
        earliest = min((time for time in times if time is not None), default=None)
        has_root = any(time == earliest and row not in linked for row, time in enumerate(times))
        likely = has_root and len(pairs) > absent_parents and backward <= _FEW_BACKWARD
        return Links(pairs, backward, likely=likely)

    def looks_like_ids(self, pointer: str, post: str) -> bool:
        """Whether some value of `pointer` is spelled as the ids of `post` are, or it has no value yet."""

        def spellings(values: Cells) -> set[tuple[bool, ...]]:
            return {
                (value.isdigit(), value.isalpha(), value.isdigit() and len(value) > 7, "://" in value)
                for value in set(filter(None, values))
            }

        found = spellings(self.parent_ids(pointer, post))
        return not found or not found.isdisjoint(spellings(self.ids(post)))
