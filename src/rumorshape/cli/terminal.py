"""What the command line shows: notes and progress on standard error, results on standard output."""

import json
import logging
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from rumorshape import progress

if TYPE_CHECKING:
    import polars as pl
    from rich.progress import Progress
    from rich.table import Table

_Rows = TypeVar("_Rows", "pl.DataFrame", "pl.LazyFrame")

_ROWS_ON_A_SCREEN = 24
# An id could hold an escape sequence, which a terminal would obey.
_CONTROLS = dict.fromkeys([*range(10), *range(11, 32), *range(127, 160)], "\N{REPLACEMENT CHARACTER}")


def printable(text: str) -> str:
    return text.translate(_CONTROLS)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def attached() -> Iterator[None]:
    """Show the library's notes and, on a terminal, its progress."""
    handler = _Notes()
    progress.notes.addHandler(handler)
    progress.notes.setLevel(logging.INFO)
    token = progress.display.set(_Bars().show if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        progress.display.reset(token)
        progress.notes.removeHandler(handler)


class _Bars:
    """One live display, which tasks join and leave as they nest."""

    def __init__(self) -> None:
        self.bars: Progress | None = None

    @contextmanager
    def show(self, description: str, total: float | None) -> Iterator[progress.Advance]:
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        if self.bars is None:
            self.bars = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        bars = self.bars
        bars.start()
        task = bars.add_task(escape(printable(description)), total=total)
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()


def show_table(rows: "pl.DataFrame") -> None:
    from rich.console import Console

    console = Console()
    table = as_table(rows.head(_ROWS_ON_A_SCREEN), console.width)
    console.print(table)
    say_hidden(rows=rows.height - table.row_count, columns=rows.width - len(table.columns))


def say_hidden(**counts: int) -> None:
    if hidden := [f"{count:,} more {what}" for what, count in counts.items() if count]:
        say(f"Not shown: {' and '.join(hidden)}. Use -o FILE, or a pipe, for everything.")


def deliver(
    compute: Callable[[], _Rows], output: Path | None, show: Callable[["pl.DataFrame"], None] = show_table
) -> _Rows:
    """Check `output`, then compute a table and write it there; else show it, or pipe it as CSV."""
    from rumorshape import write

    if output is not None:
        write.check_table_path(output)
    table = compute()
    if output is not None:
        write.write_table(table, output)
    elif sys.stdout.isatty():
        show(table.lazy().collect())
    else:
        sys.stdout.buffer.write(write.csv_text(table.lazy().clear().collect(), header=True))
        for rows in table.lazy().collect_batches():
            sys.stdout.buffer.write(write.csv_text(rows, header=False))
        sys.stdout.buffer.flush()
    return table


def as_table(rows: "pl.DataFrame", width: int, right: Collection[str] = ()) -> "Table":
    """As many columns of `rows` as fit in `width` characters, and always the first.

    Numbers, and the columns named in `right`, are aligned to the right.
    """
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    columns: list[list[str]] = []
    for column in rows:
        cells = [_cell(value, column.name) for value in column]
        needed = max(map(len, [column.name, *cells]))
        if needed > width and columns:
            break
        justify: Any = "right" if column.dtype.is_numeric() or column.name in right else "left"
        table.add_column(Text(printable(column.name)), justify=justify, no_wrap=True)
        columns.append(cells)
        width -= needed + 2
    for cells_of_row in zip(*columns, strict=True):
        table.add_row(*map(Text, cells_of_row))
    return table


def _cell(value: object, column: str) -> str:
    if isinstance(value, float):
        return f"{value:.2f}" if column.startswith("p_") else f"{value:.4g}"
    return "" if value is None else printable(str(value)).replace("\n", " ")
