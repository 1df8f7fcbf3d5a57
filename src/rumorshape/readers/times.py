"""Times as people and platforms write them, to UTC microseconds."""

import polars as pl

from rumorshape.errors import OptionError
from rumorshape.events import TIME
from rumorshape.readers.cells import Column

_MICROSECONDS = {"ns": 1e-3, "us": 1.0, "ms": 1e3, "s": 1e6, "min": 6e7, "h": 3.6e9, "d": 8.64e10}
_UNIT_NAMES = {"nanosecond": "ns", "microsecond": "us", "µs": "us", "millisecond": "ms", "second": "s"}
_UNIT_NAMES |= {"sec": "s", "minute": "min", "m": "min", "hour": "h", "day": "d"}
_UNIX_UNITS = ("s", "ms", "us", "ns")
_YEAR_2000, _YEAR_2100 = 946_684_800e6, 4_102_444_800e6
#: Beyond the year 9999, and well inside 64 bits.
_FAR = 3e17
_YEAR_1 = -62_135_596_800e6

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_YEAR = r"(?<year>\d{4}|\d{2})"
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_CLOCK = (
    r"(?:t|,? (?:at |- )?)(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?"
    r"(?: ?(?<half>[ap])\.?m\b\.?)? ?(?:z|utc|gmt)? ?"
    r"(?:(?<sign>[+-])(?<zone_hours>\d{1,2}?):?(?<zone_minutes>\d\d)??(?: utc)?(?: |$))?"
)
_DATES = (
    r"^(?<year>\d{4})[-/.年] ?(?<month>\d{1,2})[-/.月] ?(?<day>\d{1,2})[日.]?$",
    rf"^{_MONTH}[ -]{_DAY},?[ -]{_YEAR}$",
    rf"^{_DAY}[ /-]?{_MONTH},?[ /-]?{_YEAR}$",
)
_EITHER_ORDER = rf"^(?<first>\d{{1,2}})[-/.] ?(?<other>\d{{1,2}})[-/.] ?{_YEAR}$"
_STARTS_EITHER_ORDER = r"^(?:[A-Za-z]+,? )?(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?\d"
_COMPACT = r"^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)"


def unit_microseconds(unit: str) -> float:
    name = unit.strip().lower()
    name = name if name in _MICROSECONDS else _UNIT_NAMES.get(name) or _UNIT_NAMES.get(name[:-1], name)
    if name not in _MICROSECONDS:
        raise OptionError(f"--time-unit is {unit!r}. Give one of {', '.join(_MICROSECONDS)}.")
    return _MICROSECONDS[name]


def from_numbers(numbers: pl.Series, microseconds: float) -> pl.Series:
    """Counts of a unit since 1970. Absurd ones are held at the ends of the calendar, so none overflows."""
    if numbers.dtype.is_integer():
        bound = int(min(_FAR / microseconds, 2**63 - 1024))
        whole = numbers.cast(pl.Int64, strict=False).clip(max(-bound, int(_YEAR_1 / microseconds)), bound)
        return (whole * int(microseconds) if microseconds >= 1 else whole // 1000).cast(TIME)
    scaled = numbers.cast(pl.Float64).fill_nan(None) * microseconds
    return scaled.clip(_YEAR_1, _FAR).round().cast(pl.Int64).cast(TIME)


def from_text(text: pl.Series, date_order: str | None = None) -> pl.Series:
    """Dates in any usual spelling, null where there is none. Without a zone a time is UTC."""
    first = text.drop_nulls().first()
    layout = _fixed_layout(first) if isinstance(first, str) else "%+"
    times = text.str.to_datetime(layout, time_unit="us", time_zone="UTC", strict=False, cache=False)
    if times.null_count() > text.null_count():
        others = (times.is_null() & text.is_not_null()).arg_true()
        times = times.scatter(others, _from_any_spelling(text.gather(others), date_order))
    return times


def _fixed_layout(example: str) -> str:
    """The layout that machines write `example` in. Polars parses a fixed one many times faster."""
    if example[:1].isalpha():
        return "%a %b %d %H:%M:%S %z %Y"
    if example[4:5] != "-" or example[10:11] not in ("T", " "):
        return "%+"
    rest = example[19:]
    digits = len(rest[1:]) - len(rest[1:].lstrip("0123456789")) if rest.startswith(".") else 0
    fraction = f".%{digits}f" if digits in (3, 6, 9) else "%.f" if digits else ""
    zone = rest[digits + 1 :] if digits else rest
    return f"%Y-%m-%d{example[10]}%H:%M:%S{fraction}{zone if zone in ('', 'Z') else '%#z'}"


def _from_any_spelling(text: pl.Series, date_order: str | None) -> pl.Series:
    tidy = text.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars().str.replace(_WEEKDAY, "")
    tidy = tidy.str.replace(_COMPACT, "$1-$2-$3 $4:$5:$6")
    # Finnish and Danish spreadsheets write 12.30.45.
    tidy = tidy.str.replace(r"(\d{4} \d\d?)\.(\d\d)\b", "$1:$2").str.replace(
        r"( \d\d?:\d\d)\.(\d\d)$", "$1:$2"
    )
    date = tidy.str.replace(_CLOCK, " ").str.strip_chars(" ,")
    readings = [date.str.extract_groups(pattern).struct.unnest() for pattern in _DATES]
    if date_order:
        first, other = ("day", "month") if date_order == "day-first" else ("month", "day")
        either = date.str.extract_groups(_EITHER_ORDER).struct.unnest()
        readings.append(either.rename({"first": first, "other": other}))
    parts = tidy.str.extract_groups(_CLOCK).struct.unnest()
    parts = parts.with_columns(
        pl.coalesce(reading[name] for reading in readings) for name in ("year", "month", "day")
    )

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)

    year = pl.when(pl.col("year").str.len_bytes() == 2).then("20" + pl.col("year")).otherwise("year")
    month = pl.col("month").replace({name: str(position + 1) for position, name in enumerate(_MONTHS)})
    midnight = pl.concat_str(year, month, "day", separator="-").str.to_date("%Y-%m-%d", strict=False)
    on_dial = number("hour") % 12 + 12 * (pl.col("half") == "p")
    hour = pl.when(pl.col("half").is_null()).then(number("hour")).otherwise(on_dial)
    zone = (number("zone_hours") * 60 + number("zone_minutes")) * (1 - 2 * pl.col("sign").eq_missing("-"))
    seconds = midnight.cast(pl.Int64) * 86_400 + (hour * 60 + number("minute") - zone) * 60 + number("second")
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False).fill_null(0)
    valid = (number("hour") <= 24) & (number("minute") < 60) & (number("second") <= 60) & (zone.abs() < 1440)
    return parts.select(pl.when(valid).then(seconds * 1_000_000 + fraction).cast(TIME)).to_series()


class Clock:
    """Reads one table's times. The Unix unit and the order of dates, once seen, hold for all of it."""

    def __init__(self, unit: str | None = None, date_order: str | None = None) -> None:
        self._stated = None if unit is None else unit_microseconds(unit)
        self._unix_unit: str | None = None
        self._date_order = date_order

    def undecided(self, column: Column) -> bool:
        """Whether `column` has dates that nothing so far shows to be day-first or month-first."""
        if self._date_order or column.values.dtype != pl.String:
            return False
        text = column.values.str.strip_chars_start()
        if not (either := text.str.contains(_STARTS_EITHER_ORDER)).any():
            return False
        pairs = text.filter(either).str.extract_groups(_STARTS_EITHER_ORDER).struct.unnest()
        first, other = (numbers.cast(pl.Int64, strict=False) for numbers in pairs)
        if (first > 12).any() or (other > 12).any():
            self._date_order = "day-first" if (first > 12).sum() >= (other > 12).sum() else "month-first"
        return self._date_order is None

    def read(self, column: Column) -> pl.Series:
        values = column.values
        if isinstance(values.dtype, pl.Datetime | pl.Date):
            return values.cast(pl.Datetime("us", getattr(values.dtype, "time_zone", None))).cast(TIME)
        if isinstance(values.dtype, pl.Duration):
            return from_numbers(values.dt.total_microseconds(), 1)
        if values.dtype.is_numeric():
            if values.dtype == pl.Float32:
                column.refuse(
                    values.fill_nan(None) > 2**24, "rounded by 32-bit storage. Export it in 64 bits."
                )
            return self._numbers(values if values.dtype.is_integer() else values.cast(pl.Float64), column)

        text = column.text()
        numbers = _as_numbers(text, column)
        times = self._numbers(numbers, column)
        if numbers.null_count() == text.null_count():
            return times
        if self._stated is not None and numbers.count():
            column.refuse(
                numbers.is_null() & text.is_not_null(), "which is not a number like the others. Correct it."
            )
        times = times.fill_null(from_text(text, self._date_order))
        unread = times.is_null() & text.is_not_null()
        if unread.any() and self._date_order is None:
            column.refuse(
                unread & text.str.contains(_STARTS_EITHER_ORDER),
                "which could be day-first or month-first. Give --date-order day-first or month-first.",
            )
        order = f" The table's other dates are {self._date_order}." if self._date_order else ""
        column.refuse(
            unread, f"which is not a time.{order} Write it like 2024-05-01T12:00:00Z, or leave it empty."
        )
        return times

    def _numbers(self, numbers: pl.Series, column: Column) -> pl.Series:
        if self._stated is not None:
            return from_numbers(numbers, self._stated)
        floats = numbers.cast(pl.Float64).fill_nan(None)
        if not floats.count():
            return from_numbers(floats, 1)
        fits = {
            unit: floats.is_between(_YEAR_2000 / _MICROSECONDS[unit], _YEAR_2100 / _MICROSECONDS[unit])
            for unit in _UNIX_UNITS
        }
        if self._unix_unit is None:
            # A unit that puts most times in the century puts their median there.
            self._unix_unit = max(fits, key=lambda unit: fits[unit].sum())
            if 2 * fits[self._unix_unit].sum() < floats.count():
                column.refuse(
                    floats.is_not_null() & ~fits[self._unix_unit],
                    "which is not a Unix time. If times count from the start, give their unit with "
                    "--time-unit (s, min, h or d).",
                )
        for unit, fitting in fits.items():
            # A stray value is one bad row, skipped or repaired later. More are two exports run together.
            if unit != self._unix_unit and fitting.sum() > max(1, floats.count() / 10):
                column.refuse(fitting, f"in {unit} where other times are in {self._unix_unit}. Use one unit.")
        return from_numbers(numbers, _MICROSECONDS[self._unix_unit])


def _as_numbers(text: pl.Series, column: Column) -> pl.Series:
    """The cells that are numbers, with decimal commas and thousands separators; null for the others."""
    whole = text.cast(pl.Int64, strict=False)
    if whole.null_count() == text.null_count() or text.str.contains(":", literal=True).all():
        return whole
    rounded = text.str.contains(r"^\d([.,]\d{1,5})?[eE]\+?(09|9|1\d)$")
    if 2 * rounded.sum() > text.count():
        column.refuse(
            rounded, "a time that a spreadsheet has rounded. Export the data again with all digits."
        )

    digits = text.str.replace_all(r"(\d)[\s'’](\d{3})", "$1$2").str.replace_all(r"(\d)[\s'’](\d{3})", "$1$2")
    either = digits.str.contains(r"^-?[1-9]\d{0,2},\d{3}$")
    comma_groups = digits.str.contains(r"^-?\d{1,3}(,\d{3})+(,\d{3}|\.\d+)$").any()
    comma_decimals = (digits.str.contains(r"^-?[\d.]*,\d+([eE][+-]?\d+)?$") & ~either).any()
    if comma_groups:
        digits = digits.str.replace_all(",", "", literal=True)
    else:
        if not comma_decimals:
            column.refuse(
                either, "where the comma could mark thousands or decimals. Remove it, or use a point."
            )
        dot_groups = r"^-?\d{1,3}(\.\d{3})+(\.\d{3}|,\d+)$"
        if digits.str.contains(dot_groups).any():
            grouped = digits.str.contains(r"^-?\d{1,3}(\.\d{3})+(,\d+)?$").fill_null(False)
            digits = digits.str.replace_all(".", "", literal=True).zip_with(grouped, digits)
        digits = digits.str.replace(",", ".", literal=True)
    return digits.cast(pl.Float64, strict=False).fill_nan(None)
