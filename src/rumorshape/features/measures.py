"""A feature's name, and how to tell a person about it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Unit = Literal["count", "seconds", "minutes", "share", "number"]

# Each unit's symbol, its seconds, and how many of it a time must be for it to be used.
_TIME_UNITS = (("d", 86400, 2), ("h", 3600, 1.5), ("min", 60, 1.5))


@dataclass(frozen=True)
class Measure:
    """One feature: the name of its column, and the words for it."""

    name: str
    #: Measures of one topic move together, so a score's reasons name at most one of them.
    topic: str
    #: Plain words that fit before "is 9 h".
    title: str
    unit: Unit = "number"
    #: How a reason states the value. ``{}`` becomes the value, and ``{s}`` a plural ending unless it is 1.
    says: str | None = None
    #: What a reason says of a low and of a high value, where the number itself would tell a reader nothing.
    low_high: tuple[str, str] | None = None
    #: The value is null for a cascade that was observed for less than this.
    needs_hours: float = 0

    def reason(self, value: float, typical: float) -> str:
        """The value as a clause, such as ``the first reshare took 9 h (typical: 57 s)``."""
        if self.low_high:
            low, high = self.low_high
            return high if value > typical else low
        shown = show(value, self.unit)
        statement = (self.says or self.title + " is {}").format(shown, s="" if shown == "1" else "s")
        return f"{statement} (typical: {show(typical, self.unit)})"


@lru_cache(maxsize=1 << 14)
def show(value: float, unit: Unit) -> str:
    """A value as a person would say it: ``9 h``, ``35%``, ``1,200``.

    >>> show(32400, "seconds"), show(0.35, "share"), show(1200, "count")
    ('9 h', '35%', '1,200')
    """
    if unit == "count":
        return f"{value:,.0f}"
    if unit == "share":
        return f"{_rounded(100 * value)}%"
    if unit == "number":
        return f"{value:.2g}" if abs(value) < 10 else f"{value:,.0f}"
    seconds = value * 60 if unit == "minutes" else value
    for symbol, unit_seconds, fewest in _TIME_UNITS:
        if seconds >= fewest * unit_seconds:
            return f"{_rounded(seconds / unit_seconds)} {symbol}"
    return f"{_rounded(seconds)} s"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 else f"{round(value, 1):g}"
