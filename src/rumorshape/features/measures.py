"""A feature's name, and how to tell a person about it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Unit = Literal["count", "seconds", "minutes", "share", "number"]

_TIME_UNITS = (("d", 86400, 2), ("h", 3600, 1.5), ("min", 60, 1.5))


@dataclass(frozen=True)
class Measure:
    name: str
    #: Measures of one topic move together, so a score's reasons name at most one of them.
    topic: str
    #: Plain words that fit before "is 9 h".
    title: str
    unit: Unit = "number"
    #: How a reason states the value, which takes the place of the braces.
    says: str | None = None
    #: An index without a unit means nothing to a reader. These say what a low and a high one mean.
    low_high: tuple[str, str] | None = None
    #: The value is null for a cascade that was observed for less than this.
    needs_hours: float = 0

    def reason(self, value: float, typical: float) -> str:
        """The value as a clause, such as ``the first reshare took 9 h (typical: 57 s)``."""
        if self.low_high:
            return self.low_high[value > typical]
        statement = (self.says or self.title + " is {}").format(show(value, self.unit))
        if statement.startswith("1 reshares"):
            statement = statement.replace("reshares", "reshare", 1)
        return f"{statement} (typical: {show(typical, self.unit)})"


@lru_cache(maxsize=1 << 14)
def show(value: float, unit: Unit) -> str:
    """A value as a person would say it: ``9 h``, ``35%``, ``1,200``."""
    if unit == "count":
        return f"{value:,.0f}"
    if unit == "share":
        return f"{_rounded(100 * value)}%"
    if unit == "number":
        return f"{value:.2g}" if abs(value) < 10 else f"{value:,.0f}"
    seconds = value * 60 if unit == "minutes" else value
    for name, length, least in _TIME_UNITS:
        if seconds >= least * length:
            return f"{_rounded(seconds / length)} {name}"
    return f"{_rounded(seconds)} s"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 else f"{round(value, 1):g}"
