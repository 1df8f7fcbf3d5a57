"""Where a command's table is computed: here, or on a cluster."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rumorshape.cli import terminal

if TYPE_CHECKING:
    import polars as pl


def deliver_from(
    compute: Callable[..., Any],
    output: Path | None,
    scheduler: str | None,
    show: Callable[..., None] = terminal.show_table,
) -> "pl.DataFrame | None":
    """Compute a table and deliver it. Returns it, unless a cluster's workers wrote it."""
    tables: list[pl.DataFrame] = []

    def keep(**cluster: Any) -> "pl.DataFrame":
        tables.append(compute(**cluster))
        return tables[0]

    if scheduler is None:
        terminal.deliver(keep, output, show)
        return tables[0]
    from rumorshape import cluster

    with cluster.connected(scheduler) as client:
        if output is not None and output.suffix.lower() in ("", ".parquet"):
            parts = compute(client=client, output=output)
            terminal.say(f"Wrote {parts['rows'].sum():,} rows in {parts.height:,} files to {output}.")
            return None
        terminal.deliver(partial(keep, client=client), output, show)
        return tables[0]
