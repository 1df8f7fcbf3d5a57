"""Numbers as spreadsheets write them, with decimal commas and separators between thousands."""

import polars as pl

from rumorshape.readers.tables.cells import Column

#: A Unix time with most of its digits gone, as in 1.72E+09.
_ROUNDED_TIME = r"^\d([.,]\d{1,5})?[eE]\+?(09|9|1\d)$"
_SPACED_GROUP = r"(\d)[\s'’](\d{3})"
#: 1,234 could be either of the next two.
_UNCLEAR_COMMA = r"^-?[1-9]\d{0,2},\d{3}$"
#: 1,234,567 or 1,234.5
_COMMA_GROUPS = r"^-?\d{1,3}(,\d{3})+(,\d{3}|\.\d+)$"
_DECIMAL_COMMA = r"^-?[\d.]*,\d+([eE][+-]?\d+)?$"
#: 1.234.567 or 1.234,5
_POINT_GROUPS = r"^-?\d{1,3}(\.\d{3})+(\.\d{3}|,\d+)$"
#: The same, or 1.234, which is a group only in a column that has the others.
_MAYBE_POINT_GROUPS = r"^-?\d{1,3}(\.\d{3})+(,\d+)?$"


def as_numbers(text: pl.Series, column: Column) -> pl.Series:
    """The `text` of a `column` as numbers, with null for each cell that is none."""
    whole = text.cast(pl.Int64, strict=False)
    if whole.null_count() == text.null_count() or text.str.contains(":", literal=True).all():
        return whole
    rounded = text.str.contains(_ROUNDED_TIME)
    if 2 * rounded.sum() > text.count():
        column.refuse(
            rounded, "a time that a spreadsheet has rounded. Export the data again with all digits."
        )
    # Twice, because neighbouring matches share a digit.
    digits = text.str.replace_all(_SPACED_GROUP, "$1$2").str.replace_all(_SPACED_GROUP, "$1$2")
    if digits.str.contains(_COMMA_GROUPS).any():
        digits = digits.str.replace_all(",", "", literal=True)
    else:
        unclear = digits.str.contains(_UNCLEAR_COMMA)
        if not (digits.str.contains(_DECIMAL_COMMA) & ~unclear).any():
            column.refuse(
                unclear, "where the comma could mark thousands or decimals. Remove it, or use a point."
            )
        if digits.str.contains(_POINT_GROUPS).any():
            grouped = digits.str.contains(_MAYBE_POINT_GROUPS).fill_null(False)
            digits = digits.str.replace_all(".", "", literal=True).zip_with(grouped, digits)
        digits = digits.str.replace(",", ".", literal=True)
    return digits.cast(pl.Float64, strict=False).fill_nan(None)
