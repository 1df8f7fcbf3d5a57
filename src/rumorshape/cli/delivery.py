"""Where a command's table is computed: here, or on a cluster."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rumorshape.cli import terminal


def deliver_from(
    compute: Callable[..., Any],
    output: Path | None,
    scheduler: str | None,
    show: Callable[..., None] = terminal.show_table,
) -> None:
    if scheduler is None:
        terminal.deliver(compute, output, show)
        return
    from rumorshape import cluster

    with cluster.connected(scheduler) as client:
        if output is not None and output.suffix.lower() in ("", ".parquet"):
            parts = compute(client=client, output=output)
            terminal.say(f"Wrote {parts['rows'].sum():,} rows in {parts.height:,} files to {output}.")
        else:
            terminal.deliver(partial(compute, client=client), output, show)
