"""What the caller asks of a read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rumorshape.errors import OptionError
from rumorshape.readers.times import unit_microseconds


@dataclass(frozen=True)
class ReadOptions:
    #: One of `FORMATS`, in place of recognition.
    format: str | None = None
    #: The unit of numeric times, which then count from zero.
    time_unit: str | None = None
    #: The table's own name for a column of the event table. An empty name says that there is none.
    columns: Mapping[str, str] = field(default_factory=dict)
    #: ``day-first`` or ``month-first``, for dates like 01/02/2024.
    date_order: str | None = None
    #: Count damaged JSON lines and carry on.
    skip_damaged: bool = False
    #: Keep each root's author and opening words, for display.
    show_text: bool = False
    #: Keep the address that each root shares, to group cascades into stories.
    shared_links: bool = False

    def __post_init__(self) -> None:
        if self.time_unit is not None:
            unit_microseconds(self.time_unit)
        if self.date_order not in (None, "day-first", "month-first"):
            raise OptionError(f"--date-order is {self.date_order!r}. Give day-first or month-first.")
