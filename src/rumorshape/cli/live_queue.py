"""The queue that `watch` keeps on a terminal. Only that command imports it, when it runs."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import polars as pl
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from rumorshape import progress
from rumorshape.cli import terminal
from rumorshape.detector import sort_queue
from rumorshape.scoring import Rank
from rumorshape.service.live import Update
from rumorshape.service.live.held.tracker import LATE
from rumorshape.service.live.settings import HOUR, SECOND
from rumorshape.service.live.stream import GAPS

_KEPT_ROWS, _KEPT_HOURS = 1000, 24
_LINES_AROUND_TABLE = 6


class Queue:
    """Each cascade's latest result, for a day of the stream's time."""

    def __init__(self, suspect: str, rank: Rank) -> None:
        self._suspect, self._rank, self._rows = suspect, rank, pl.DataFrame()

    def take(self, update: Update) -> None:
        if update.results.height:
            rows = pl.concat([self._rows, update.results], how="diagonal")
            rows = rows.unique("cascade", keep="last", maintain_order=True)
            at = pl.col("at").to_physical()
            recent = rows.filter(at > at.max() - _KEPT_HOURS * HOUR)
            self._rows = sort_queue(recent, self._suspect, self._rank).head(_KEPT_ROWS)

    def picture(self, update: Update, width: int, height: int) -> Group:
        now = datetime.fromtimestamp(update.now / SECOND, UTC) if update.now else None
        facts = [
            f"{now:%Y-%m-%d %H:%M:%S} UTC" if now else "Waiting for posts",
            f"{update.posts_read:,} posts read",
            f"{update.posts_held:,} held",
            f"{update.ledger.count(LATE):,} late",
            f"{update.ledger.count(GAPS):,} gaps",
        ]
        heading = Text(" · ".join(facts), "bold", no_wrap=True, overflow="ellipsis")
        if self._rows.is_empty():
            return Group(heading, Text("No cascade that is large enough has reached a horizon yet."))
        rows = self._rows.select(f"p_{self._suspect}", "verdict", "posts", "hours", "status", "cascade")
        rows = rows.head(max(height - _LINES_AROUND_TABLE, 1))
        # An id is of use only whole, so a long one runs on to further lines.
        *others, longest = (
            max(len(column.name), *map(len, column.cast(pl.String))) for column in rows[:, 1:]
        )
        room = max(width - len(rows.columns[0]) - sum(others) - 2 * rows.width, 10)
        table = terminal.as_table(
            rows.head(max((height - _LINES_AROUND_TABLE) // math.ceil(longest / room), 1)), sys.maxsize
        )
        table.columns[-1].no_wrap, table.columns[-1].overflow = False, "fold"
        footer = Text("A score is a reason to look, not proof. -o FILE keeps every result.", "dim")
        return Group(heading, table, footer)


@contextmanager
def live_queue(suspect: str, rank: Rank) -> Iterator[Callable[[Update], None]]:
    console, queue = Console(stderr=True), Queue(suspect, rank)
    with Live(console=console, auto_refresh=False, redirect_stdout=False) as live:

        def show(update: Update) -> None:
            queue.take(update)
            live.update(queue.picture(update, console.width, console.height), refresh=True)

        # Progress bars would draw over it.
        token = progress.display.set(None)
        try:
            yield show
        finally:
            progress.display.reset(token)
