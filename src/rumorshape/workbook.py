"""A table as an Excel workbook of one sheet (ECMA-376, SpreadsheetML).

The libraries that write workbooks take a Python call for each cell. Here Polars spells out whole rows.
"""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

from rumorshape import progress
from rumorshape.errors import OutputError

MOST_ROWS = 1_048_575
_MOST_CHARACTERS = 32_767
_ROWS_AT_ONCE = 20_000

_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATION = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_SHEET = "xl/worksheets/sheet1.xml"
_OTHER_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Default Extension="xml" ContentType="application/xml"/>'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
    f'<Override PartName="/{_SHEET}" ContentType="{_TYPE}.worksheet+xml"/>'
    f'<Override PartName="/xl/styles.xml" ContentType="{_TYPE}.styles+xml"/></Types>',
    "_rels/.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
    f'<Relationship Id="rId1" Type="{_RELATION}/officeDocument" Target="xl/workbook.xml"/></Relationships>',
    "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATION}"><bookViews><workbookView/></bookViews>'
    '<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>',
    "xl/_rels/workbook.xml.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
    f'<Relationship Id="rId1" Type="{_RELATION}/worksheet" Target="worksheets/sheet1.xml"/>'
    f'<Relationship Id="rId2" Type="{_RELATION}/styles" Target="styles.xml"/></Relationships>',
    # Style 1 is bold.
    "xl/styles.xml": f'<styleSheet {_MAIN}><fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>'
    '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts><fills count="2">'
    '<fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs>'
    '<cellXfs count="2"><xf xfId="0"/><xf xfId="0" fontId="1" applyFont="1"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>',
}

#: XML cannot hold these, so Excel writes them as _xHHHH_.
_NOT_IN_XML = [chr(code) for code in (*range(9), *range(11, 32), 0xFFFE, 0xFFFF)]
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {each: f"_x{ord(each):04X}_" for each in _NOT_IN_XML}
_NEEDS_CARE = r"[&<>\x00-\x1f\x{FFFE}\x{FFFF}]|_x|^ | $"


def write_workbook(rows: pl.DataFrame, path: Path) -> None:
    """Numbers are written as numbers, and all else as text, which is never taken for a formula or a link."""
    if rows.height > MOST_ROWS:
        raise OutputError(
            f"An Excel sheet holds {MOST_ROWS:,} rows and this has more. Write .parquet or .csv."
        )
    rows = rows.cast({name: pl.String for name, dtype in rows.schema.items() if _is_text(dtype)})
    _refuse_long_text(rows)
    # No escape is over seven times as long as its character, and no number and markup over 50 bytes.
    text_bytes = sum(int(column.str.len_bytes().sum()) for column in rows.select(pl.col(pl.String)))
    large = 7 * text_bytes + 50 * rows.height * rows.width > zipfile.ZIP64_LIMIT
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as workbook,
        progress.task("Writing", rows.height) as advance,
    ):
        for name, part in _OTHER_PARTS.items():
            workbook.writestr(name, _XML + part)
        with workbook.open(_SHEET, "w", force_zip64=large) as sheet, ThreadPoolExecutor(1) as compressor:
            compressing = compressor.submit(sheet.write, _opening(rows))
            for first in range(0, rows.height, _ROWS_AT_ONCE):
                some = rows.slice(first, _ROWS_AT_ONCE)
                text = _as_xml(some, first + 2)
                compressing.result()
                compressing = compressor.submit(sheet.write, text)
                advance(some.height)
            compressing.result()
            sheet.write(b"</sheetData></worksheet>")


def _is_text(dtype: pl.DataType) -> bool:
    return not (dtype.is_numeric() or dtype == pl.Boolean)


def _refuse_long_text(rows: pl.DataFrame) -> None:
    for column in rows.select(pl.col(pl.String)):
        # Excel counts a character such as an emoji twice, and no character has fewer bytes than that count.
        for row in (column.str.len_bytes() > _MOST_CHARACTERS).arg_true():
            if len(column[row].encode("utf-16-le")) > 2 * _MOST_CHARACTERS:
                raise OutputError(
                    f"An Excel cell holds {_MOST_CHARACTERS:,} characters, and the {column.name} in row "
                    f"{row + 2:,} has more ({column[row][:20]!r}...). Write .parquet or .csv."
                )


def _opening(rows: pl.DataFrame) -> bytes:
    """The sheet up to the end of its header, which is bold and stays in view."""
    header = _as_xml(pl.DataFrame([rows.columns], orient="row"), 1).replace(b"<c ", b'<c s="1" ')
    return (
        f'{_XML}<worksheet {_MAIN}><dimension ref="A1:{_letters(rows.width)}{rows.height + 1}"/>'
        '<sheetViews><sheetView workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
        f'<cols><col min="1" max="{rows.width}" width="20" customWidth="1"/></cols><sheetData>'
    ).encode() + header


def _letters(column: int) -> str:
    before, last = divmod(column - 1, 26)
    return (_letters(before) if before else "") + chr(ord("A") + last)


def _as_xml(rows: pl.DataFrame, first_number: int) -> bytes:
    """Each row as a line. The markup between two values is joined beforehand where it never varies."""
    pieces = [pl.lit('<row r="'), pl.int_range(first_number, first_number + rows.height)]
    markup = '">'
    for column in rows:
        before, value, after = _cell(column)
        if column.null_count() == len(column):
            markup += "<c/>"
        elif column.has_nulls() or (column.dtype.is_float() and not column.is_finite().all()):
            cell = pl.concat_str(pl.lit(before), value.cast(pl.String), pl.lit(after))
            if column.dtype.is_float():
                cell = pl.when(~value.is_finite()).then(pl.lit('<c t="e"><v>#NUM!</v></c>')).otherwise(cell)
            pieces += [pl.lit(markup), cell.fill_null("<c/>")]
            markup = ""
        else:
            pieces += [pl.lit(markup + before), value]
            markup = after
    lines = pl.select(pl.concat_str(*pieces, pl.lit(markup + "</row>")))
    text = io.BytesIO()
    lines.write_csv(text, include_header=False, quote_style="never")
    return text.getvalue()


def _cell(column: pl.Series) -> tuple[str, pl.Expr, str]:
    """A column's values, and the markup before and after each."""
    value = pl.lit(column)
    if column.dtype == pl.Boolean:
        return '<c t="b"><v>', value.cast(pl.UInt8), "</v></c>"
    if column.dtype.is_numeric():
        return "<c><v>", value, "</v></c>"
    if not column.str.contains(_NEEDS_CARE).any():
        return '<c t="inlineStr"><is><t>', value, "</t></is></c>"
    escaped = value.str.replace_all("_(x[0-9a-fA-F]{4})", "_x005F_$1").str.replace_many(_ESCAPES)
    return '<c t="inlineStr"><is><t xml:space="preserve">', escaped, "</t></is></c>"
