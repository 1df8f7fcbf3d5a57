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

    Returns the table, unless it went to `output`.
    """
    with _cluster_at(scheduler) as client:
        if output is None:
            return terminal.deliver(lambda: compute(client=client), None, show)
        if client is None or output.suffix.lower() in ("", ".parquet"):
            rows = int(compute(client=client, output=output)["rows"].sum())
        else:  # the workers write only Parquet
            rows = terminal.deliver(lambda: compute(client=client), output).height
    terminal.say(f"Wrote {counted(rows, 'row')} to {output}.")
    return None


def _cluster_at(scheduler: str | None) -> Any:
    if scheduler is None:
        return nullcontext()
    from rumorshape import cluster

    return cluster.connected(scheduler)
