"""The partitions' results as one sorted table, which waits on disk if it is large."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain

import polars as pl

from rumorshape.cascades.spill import Spill, Spilled, emptying, temporary_spill

#: A stable sort of a table's rows.
Sort = Callable[[pl.DataFrame], pl.DataFrame]

_HELD_ROWS = 1_500_000
_BLOCK_ROWS, _BLOCKS_AT_ONCE = 25_000, 40
_BLOCK = "block number"


@contextmanager
def in_order(tables: Iterable[pl.DataFrame], sort: Sort) -> Iterator[pl.LazyFrame]:
    """Merge `tables`, each of which is already in the order of `sort`. Use the result inside the block."""
    rest, held = iter(tables), []
    for table in rest:
        held.append(table)
        if len(held) > 1 and sum(map(len, held)) > _HELD_ROWS:
            del table
            with temporary_spill() as spill:
                blocks, first_rows = _cut_into_blocks(chain(emptying(held), rest), spill)
                merged = [spill.put_parquet(rows) for rows in _merge(blocks, sort(first_rows), sort)]
                yield pl.scan_parquet([rows.path for rows in merged], glob=False)
            return
    yield (held[0] if len(held) == 1 else sort(pl.concat(emptying(held)))).lazy()


def _cut_into_blocks(tables: Iterable[pl.DataFrame], spill: Spill) -> tuple[dict[int, Spilled], pl.DataFrame]:
    """The blocks by number, and the first row of each with its number."""
    blocks: list[Spilled] = []
    first_rows = []
    for table in tables:
        blocks += map(spill.put_parquet, table.iter_slices(_BLOCK_ROWS))
        # In memory, these few rows would keep all of the table's text alive.
        first_rows.append(spill.put_parquet(table.gather_every(_BLOCK_ROWS)))
        del table
    numbered = pl.concat(rows.read() for rows in first_rows).with_columns(
        pl.int_range(pl.len()).alias(_BLOCK)
    )
    return dict(enumerate(blocks)), numbered


def _merge(blocks: dict[int, Spilled], first_rows: pl.DataFrame, sort: Sort) -> Iterator[pl.DataFrame]:
    """Read the blocks in the order of their first rows. Rows before the next block's first are then final."""
    waiting = first_rows.clear()
    for start in range(0, first_rows.height, _BLOCKS_AT_ONCE):
        read = [blocks.pop(number).read() for number in first_rows[_BLOCK].slice(start, _BLOCKS_AT_ONCE)]
        next_unread = first_rows.slice(start + _BLOCKS_AT_ONCE, 1)
        rows = sort(pl.concat([waiting, *emptying(read), next_unread], how="diagonal"))
        final = rows[_BLOCK].is_not_null().arg_true()[0] if next_unread.height else rows.height
        yield rows.head(final).drop(_BLOCK)
        waiting = rows.slice(final + 1)
