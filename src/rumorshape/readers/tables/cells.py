"""One column of a table as ids or plain text, and the refusal of a cell that cannot be trusted."""

from dataclasses import dataclass

import polars as pl

from rumorshape.errors import InputError

#: How R, pandas, SQL and spreadsheets write a missing value.
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "None", "\\N", "-")

#: A double holds 15 decimal digits for certain, and a spreadsheet keeps no more.
_EXACT_DIGITS = 15
_SCIENTIFIC = r"^\d([.,]\d+[eE]\+?|[eE]\+)\d+$"
#: R writes the id 100000 so. A spreadsheet rounds only longer numbers, and writes a capital E.
_ROUND = r"^\de\+0\d$"
#: Not with three zeros: 1.000 may be a thousand.
_WHOLE_FLOAT = r"^(-?\d+)[.,](?:00?|0{4,})$"
#: A number as a spreadsheet displays it, or as a Chinese or Japanese keyboard types it.
_DRESSED = r"^(?:[1-9]\d{0,2}(?:(?:[,\s]\d{3})+|(?:\.\d{3}){4,})|[０-９]+)$"
_REEXPORT = (
    "Its last digits are lost. Export the data again with ids as text, and not by way of a spreadsheet."
)


@dataclass(frozen=True)
class Column:
    """The cells of one column, with what a message needs to point at one of them."""

    values: pl.Series
    lines: pl.Series
    file: str

    def refuse(self, faulty: pl.Series, problem: str) -> None:
        """Raise for the first cell that is `faulty`, if any. `problem` continues a sentence on its value."""
        if faulty.any():
            row = faulty.arg_true()[0]
            value = str(self.values[row])[:80]
            raise InputError(
                f"{self.file} line {self.lines[row]}: {self.values.name} is {value!r}, {problem}"
            )

    def text(self) -> pl.Series:
        """The cells as text without surrounding spaces, null where missing."""
        text = self._strings().str.strip_chars()
        return _without(text, text.is_in(MISSING))

    def words(self) -> pl.Series:
        """The cells as names from a short list, in one spelling however they were typed."""
        words = self.text().str.normalize("NFKC").str.to_lowercase()
        return words.str.replace_all(r"\s+", " ").str.replace(r"(\w)\.$", "$1")

    def ids(self) -> pl.Series:
        """The cells as ids: exact text, null where missing."""
        if self.values.dtype.is_integer():
            return self.values.cast(pl.String)
        if self.values.dtype.is_float():
            exact = 2**24 if self.values.dtype == pl.Float32 else 10**_EXACT_DIGITS
            numbers = self.values.fill_nan(None)
            self.refuse(numbers.abs() >= exact, f"a long id stored as a float. {_REEXPORT}")
        ids = self._strings()
        # Most columns hold none of these characters, and one search of all their text shows it.
        joined = ids.str.join("").cast(pl.Binary)[0]
        if not joined.isascii() or any(mark in joined for mark in b".,+ \t\r\n"):
            ids = ids.str.strip_chars()
            if (is_round := ids.str.contains(_ROUND).fill_null(False)).any():
                whole = ids.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
                ids = whole.cast(pl.String).zip_with(is_round, ids)
            self.refuse(ids.str.contains(_SCIENTIFIC), f"an id that was rounded to a number. {_REEXPORT}")
            if (dressed := ids.str.contains(_DRESSED).fill_null(False)).any():
                ids = ids.str.normalize("NFKC").str.replace_all(r"\D", "").zip_with(dressed, ids)
            if ids.str.contains(_WHOLE_FLOAT).any():
                long = ids.str.contains(rf"^\d{{{_EXACT_DIGITS + 1},}}[.,]0+$")
                self.refuse(long, f"a long id stored as a float. {_REEXPORT}")
                ids = ids.str.replace(_WHOLE_FLOAT, "$1")
        self._refuse_zeroed(ids)
        lengths = ids.str.len_bytes()
        return _without(ids, ids.is_in(MISSING)) if (lengths <= 4).any() else ids

    def _refuse_zeroed(self, ids: pl.Series) -> None:
        """A spreadsheet that shows a long number in full has still replaced its last digits with zeros."""
        sample = ids.head(1000)
        long = sample.filter(sample.str.contains(r"^\d{18,20}$"))
        if long.n_unique() >= 5 and long.str.contains(rf"^\d{{{_EXACT_DIGITS}}}0+$").all():
            self.refuse(ids == long[0], f"and like it every long id ends in zeros. {_REEXPORT}")

    def _strings(self) -> pl.Series:
        dtype = self.values.dtype
        try:
            if not dtype.is_nested() and dtype != pl.Object:
                return self.values.cast(pl.String)
        except pl.exceptions.PolarsError:
            pass
        raise InputError(
            f"{self.file}: column {self.values.name!r} holds {dtype}, where each cell should be one id, word "
            "or time. Convert it to text, or pick another column with --column."
        )


def _without(values: pl.Series, unwanted: pl.Series) -> pl.Series:
    return pl.select(pl.when(~unwanted).then(values)).to_series() if unwanted.any() else values
