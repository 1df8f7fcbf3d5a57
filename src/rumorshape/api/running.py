"""Work done a partition at a time, here or on a cluster."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from rumorshape.api.reading import Location, Reading, note_repairs, read_all, read_partitions, read_settings
from rumorshape.cascades import Cascades
from rumorshape.cascades.stories import by_link
from rumorshape.errors import OptionError
from rumorshape.ledger import Ledger
from rumorshape.readers import read_stories

if TYPE_CHECKING:
    from distributed import Client


def threads_on(jobs: int | None, client: "Client | None") -> int | None:
    """A cluster's workers already run one task on each of their threads."""
    return 1 if jobs is None and client is not None else jobs


def reading_for(stories: Any, reading: Reading) -> Reading:
    """`reading`, with the shared links that `stories` may be grouped by."""
    return {**reading, "shared_links": True} if by_link(stories) else reading


def tabulate(
    work: Callable[[Cascades, Any], pl.DataFrame],
    source: Any,
    stories: Any,
    jobs: int | None,
    client: "Client | None",
    output: Location | None,
    reading: Reading,
) -> pl.DataFrame:
    """The rows that `work` gives for each partition, here or on a cluster, in order of their first column."""
    reading = reading_for(stories, reading)
    stories = stories if stories is None or by_link(stories) else read_stories(stories)
    if client is not None:
        from rumorshape import cluster

        job, ledger = cluster.Job(*read_settings(source, reading), work, stories), Ledger()
        if output is None:
            rows = cluster.gather(client, job, ledger)
        else:
            rows = cluster.write_parts(client, job, ledger, Path(output))
        note_repairs(ledger)
    elif output is not None:
        raise OptionError(
            "`output` names the folder for a cluster's workers. Give `client` too, or leave it out."
        )
    elif stories is not None:  # a story's cascades must be in one partition
        rows = work(read_all(source, None, jobs, reading), stories)
    else:
        tables = [work(cascades, None) for cascades in read_partitions(source, jobs, reading)]
        if len(tables) == 1:  # row for row with the cascades, which are in order of id unless rearranged
            return tables[0]
        rows = pl.concat(tables)
    return rows.sort(rows.columns[0], maintain_order=True)
