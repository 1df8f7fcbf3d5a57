"""Excel and OpenDocument workbooks."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from rumorshape.errors import LimitError
from rumorshape.readers import limits
from rumorshape.readers.files import File, UnrecognisedError, reporting
from rumorshape.readers.roles import names as headers
from rumorshape.readers.tables.table import Table, numbered, pick

OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def is_workbook(members: Sequence[File]) -> bool:
    return any(
        member.name.endswith(("/xl/workbook.xml", "/xl/workbook.bin", "/META-INF/manifest.xml"))
        for member in members
    )


def from_workbook(
    source: str | bytes, name: str, members: Sequence[File], stated: Collection[str] = ()
) -> list[Table]:
    """One table for each sheet that has a header."""
    import fastexcel

    for member in members:
        if "/worksheets/" in member.name:
            _check_extent(member, name)
    tables = []
    with reporting(name):
        # Given a path, the library would go by its suffix.
        workbook = fastexcel.read_excel(source if isinstance(source, bytes) else Path(source).read_bytes())
        for sheet in workbook.sheet_names:
            label = name if len(workbook.sheet_names) == 1 else f"{name} sheet {sheet}"
            if table := _from_sheet(workbook, sheet, label, stated):
                tables.append(table)
    if not tables:
        raise UnrecognisedError(
            f"{name} has no sheet with a header row. Name the columns post, parent and time, or give their "
            "names with --column post=NAME."
        )
    return tables


def _from_sheet(workbook: Any, sheet: str, name: str, stated: Collection[str]) -> Table | None:
    def load(dtype: str) -> pl.DataFrame:
        return pl.DataFrame(workbook.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype))

    cells = load("string")
    top = [[cell or "" for cell in row] for row in cells.head(limits.TITLE_ROWS + 1).rows()]
    position = headers.header_row(top, stated)
    if position is None:
        return None
    header = [cell.strip() for cell in top[position]]

    def chunks(wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        rows = cells
        if any(values.str.contains(r"^\d{16,}$").any() for values in cells):
            # Only numbers convert to booleans. A long one is marked as the float that it is stored as.
            with reporting(name):
                numbers = load("boolean")
            rows = cells.with_columns(
                pl.when(is_number.is_not_null())
                .then(text.str.replace(r"^\d{16,}$", "${0}.0"))
                .otherwise(text)
                .alias(text.name)
                for text, is_number in zip(cells, numbers, strict=True)
            )
        body = rows.slice(position + 1)
        yield pick(body, header, wanted, numbered(position + 2, body.height))

    return Table(name, "excel", header, chunks)


def _check_extent(sheet: File, name: str) -> None:
    """A sheet is loaded as one rectangle, so a single far cell could claim all memory."""
    columns = rows = 0
    for block in sheet.blocks():
        places = pl.Series([block.decode(errors="ignore")]).str.extract_all(r' r="[A-Z]{1,3}\d{1,9}"')[0]
        if len(places):
            letters = max(places.str.extract(r"([A-Z]+)").unique(), key=lambda text: (len(text), text))
            columns = max(
                columns, sum((ord(letter) - 64) * 26**power for power, letter in enumerate(letters[::-1]))
            )
            rows = max(rows, places.str.extract(r"(\d+)").cast(pl.Int64).sort()[-1])
        if columns * rows > limits.SHEET_CELLS:
            raise LimitError(
                f"{name} has a sheet of {rows:,} rows by {columns:,} columns, past the limit of "
                f"{limits.SHEET_CELLS:,} cells. Delete the stray cells, or save it as CSV."
            )
