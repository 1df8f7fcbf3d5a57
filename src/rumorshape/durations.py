"""Durations and moments as users write them."""

import math
import re
from datetime import UTC, datetime, timedelta

from rumorshape.errors import OptionError

Duration = str | timedelta
Moment = str | datetime

_HOURS_PER_UNIT = {"s": 1 / 3600, "m": 1 / 60, "min": 1 / 60, "h": 1.0, "d": 24.0, "w": 168.0}
#: A thousand years, which can be added to any time without overflow.
_LONGEST_DAYS = 365_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_hours(duration: Duration, option: str = "--horizon") -> float:
    """The hours in ``30m``, ``4h``, ``10d`` or a timedelta. A bare number has no unit and is refused.

    >>> to_hours("90m")
    1.5
    """
    if isinstance(duration, timedelta):
        hours = duration / timedelta(hours=1)
    else:
        parts = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(s|min|m|h|d|w)\s*", str(duration).lower())
        hours = float(parts[1]) * _HOURS_PER_UNIT[parts[2]] if parts else math.nan
    if not 0 < hours < math.inf:
        raise OptionError(f"{option} is {duration!r}. Give a positive duration with a unit: 30m, 4h or 10d.")
    if hours > _LONGEST_DAYS * 24:
        raise OptionError(f"{option} is {duration!r}. Give at most {_LONGEST_DAYS}d.")
    return hours


def to_microseconds(moment: Moment, option: str) -> int:
    """Microseconds since 1970 for an ISO 8601 time, a datetime or ``now``. Without a zone it is UTC."""
    if moment == "now":
        moment = datetime.now(UTC)
    if not isinstance(moment, datetime):
        try:
            moment = datetime.fromisoformat(str(moment).strip())
        except ValueError:
            raise OptionError(
                f"{option} is {moment!r}. Give an ISO 8601 time such as 2024-05-01T12:00:00Z, or 'now'."
            ) from None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
