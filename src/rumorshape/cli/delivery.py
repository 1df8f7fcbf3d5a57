"""Where a command's table is computed, here or on a cluster, and where it goes."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rumorshape.cli import terminal
from rumorshape.plurals import counted

if TYPE_CHECKING:
    import polars as pl


def deliver_from(
    compute: Callable[..., "pl.DataFrame"],
    output: Path | None,
    scheduler: str | None,
    show: Callable[..., None] = terminal.show_table,
) -> "pl.DataFrame | None":
    """Call `compute`, which takes `client` and `output` as `rs.score` does, and deliver its table.

    Returns the table, unless `compute` wrote it to files.
    """
    with _cluster_at(scheduler) as client:
        if output is None or (client is not None and output.suffix.lower() not in ("", ".parquet")):
            return terminal.deliver(lambda: compute(client=client), output, show)
        files = compute(client=client, output=output)
    parts = "" if client is None else f" in {counted(files.height, 'file')}"
    terminal.say(f"Wrote {counted(int(files['rows'].sum()), 'row')}{parts} to {output}.")
    return None


def _cluster_at(scheduler: str | None) -> Any:
    if scheduler is None:
        return nullcontext()
    from rumorshape import cluster

    return cluster.connected(scheduler)
