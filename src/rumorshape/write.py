"""Writing results: whole or not at all, and with text that stays text in a spreadsheet."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import polars.selectors as cs

from rumorshape.errors import OutputError

Table = pl.DataFrame | pl.LazyFrame

_TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.6fZ"
_EXCEL_ROWS = 1_048_575


def check_writable(path: str | os.PathLike[str]) -> Path:
    """The file that writing to `path` would replace. Call it early, so that long work is not wasted."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OutputError(f"Cannot write {path}: it is not an ordinary file. Give a file name.")
    if not target.parent.is_dir():
        raise OutputError(f"Cannot write {path}: the folder {Path(path).parent} does not exist.")
    return target


@contextmanager
def atomic(path: str | os.PathLike[str], *, private: bool = False) -> Iterator[Path]:
    """Yield a hidden file beside `path`, which takes its place only if the block succeeds.

    A `private` file can be read by its owner alone. Any other keeps the mode of the file that it replaces.
    """
    target = check_writable(path)
    partial = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        partial.touch(0o600 if private else 0o666)
        if target.exists() and not private:
            shutil.copymode(target, partial)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        partial.unlink(missing_ok=True)


def write_table(table: Table, path: str | os.PathLike[str]) -> None:
    """Write CSV, TSV, Parquet, JSON Lines or Excel, by suffix."""
    write = writer_for(path)
    with atomic(path) as partial:
        write(table.lazy(), partial)


def csv_text(rows: pl.DataFrame, *, header: bool) -> bytes:
    return (
        _guarded(rows.lazy())
        .collect()
        .write_csv(include_header=header, datetime_format=_TIME_FORMAT)
        .encode()
    )


def _write_csv(table: pl.LazyFrame, path: Path, separator: str = ",") -> None:
    _guarded(table).sink_csv(path, separator=separator, datetime_format=_TIME_FORMAT)


def _guarded(table: pl.LazyFrame) -> pl.LazyFrame:
    """Put ``'`` before text that a spreadsheet would run as a formula. Our reader takes it off again."""
    formula = r"^('*[=+\-@\t\r])"
    return table.with_columns((cs.string() | cs.enum()).cast(pl.String).str.replace(formula, "'$1"))


def _with_times_as_text(table: pl.LazyFrame) -> pl.LazyFrame:
    return table.with_columns(cs.datetime().dt.strftime(_TIME_FORMAT))


def _write_excel(table: pl.LazyFrame, path: Path) -> None:
    import xlsxwriter

    rows = _with_times_as_text(table).head(_EXCEL_ROWS + 1).collect()
    if rows.height > _EXCEL_ROWS:
        raise OutputError(
            f"An Excel sheet holds {_EXCEL_ROWS:,} rows and this has more. Write .parquet or .csv."
        )
    with xlsxwriter.Workbook(path, {"nan_inf_to_errors": True, "constant_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        # Left to itself, the writer makes formulas and links of text that looks like them.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, rows.width - 1, 20)
        sheet.write_row(0, 0, rows.columns, workbook.add_format({"bold": True}))
        for number, row in enumerate(rows.iter_rows(), 1):
            sheet.write_row(number, 0, row)


_WRITERS: dict[str, Callable[[pl.LazyFrame, Path], object]] = {
    ".csv": _write_csv,
    ".tsv": lambda table, path: _write_csv(table, path, "\t"),
    ".parquet": lambda table, path: table.sink_parquet(path),
    ".jsonl": lambda table, path: _with_times_as_text(table).sink_ndjson(path),
    ".ndjson": lambda table, path: _with_times_as_text(table).sink_ndjson(path),
    ".xlsx": _write_excel,
}


def writer_for(path: str | os.PathLike[str]) -> Callable[[pl.LazyFrame, Path], object]:
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise OutputError(
            f"Cannot tell a format from the name {path}. End it in one of {', '.join(_WRITERS)}."
        )
    return _WRITERS[suffix]
