"""`Saver`: the stream's events without their text, as event tables that the other commands read.

Each stretch without a gap is one CSV file. A reader takes a file's latest time as the end of observation,
so a cascade counts as observed for exactly as long as its stretch lasted.
"""

import os
import secrets
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import polars as pl

from rumorshape import write
from rumorshape.errors import OutputError
from rumorshape.events import EDGES, TIME, Edges
from rumorshape.service.live.held import arrays
from rumorshape.service.live.stream.stream_time import Stretch


class Saved(msgspec.Struct):
    """How far saving has come."""

    folder: str
    #: Begins the name of each of this watch's files, so that it never touches another's.
    prefix: str
    #: The folder already held another watch's events.
    follows_others: bool
    #: The length of each file, by its name.
    lengths: dict[str, int] = {}


class Saver:
    def __init__(self, folder: Path, saved: Saved | None) -> None:
        """Carry on from `saved`, taking back what was written after it, or else begin new files."""
        self._folder = folder
        if folder.suffix.lower() in (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx"):
            raise OutputError(
                f"--save is {folder}, but it takes a folder, which gets a CSV file for each stretch without "
                f"a gap. Give --save {folder.with_suffix('')}."
            )
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if saved is None or saved.folder != str(folder.resolve()):
                prefix = f"events-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
                saved = Saved(str(folder.resolve()), prefix, any(folder.glob("events-*.csv")))
            for path in folder.glob(f"{saved.prefix}-*.csv"):
                if path.name in saved.lengths:
                    os.truncate(path, min(saved.lengths[path.name], path.stat().st_size))
                else:
                    path.unlink()
        except OSError as error:
            raise OutputError(f"Cannot save events in {folder}: {error.strerror}.") from None
        self.saved = saved

    def save(
        self,
        taken: pl.DataFrame,
        stretches: list[Stretch],
        since: int | None,
        edges: Edges | None,
        platform: str | None,
    ) -> None:
        """Append posts that have had their turn. `since` is when a search or a stream began."""
        taken = taken.filter(pl.col("fate") != arrays.REPEATED)
        began = pl.Series([stretch.began for stretch in stretches[1:]], dtype=pl.Int64)
        rows = taken.with_columns(stretch=began.search_sorted(taken["turn"], side="right"))
        for (stretch,), some in rows.partition_by("stretch", as_dict=True).items():
            # Posts of a cascade from before a gap must not prolong its observation across the gap.
            after_gap = stretch > 0 or self.saved.follows_others
            unfollowed = pl.col("fate") == arrays.UNFOLLOWED
            carried_over = (unfollowed | (pl.col("start") < stretches[stretch].began)) & after_gap
            # Where only an absent parent named the cascade, the file as a whole may know better.
            known = pl.col("cascade").is_not_null() | ~unfollowed
            table = some.select(
                cascade=pl.when(known | (pl.col("ancestor") != 0)).then("linked"),
                post="post_id",
                parent="parent_id",
                user="user_id",
                time="time",
                kind="kind",
                observed_from=pl.col("observed_from").fill_null(pl.lit(since, pl.Int64).cast(TIME)),
                observed_until=pl.when(carried_over).then(pl.lit(0).cast(TIME)).otherwise("observed_until"),
                edges=pl.col("edges").fill_null(pl.lit(edges, EDGES)),
                incomplete="incomplete",
                platform=pl.col("platform").fill_null(pl.lit(platform, pl.String)),
                post_link="post_link",
            )
            self._append(self._folder / f"{self.saved.prefix}-{stretch + 1}.csv", table)

    def _append(self, path: Path, table: pl.DataFrame) -> None:
        try:
            with path.open("ab+") as file:
                if file.tell():  # an earlier release began it with fewer columns
                    file.seek(0)
                    table = table.select(file.readline().decode().rstrip().split(","))
                    file.seek(0, os.SEEK_END)
                file.write(write.csv_text(table, header=file.tell() == 0))
                file.flush()
                os.fsync(file.fileno())
                self.saved.lengths[path.name] = file.tell()
        except OSError as error:
            raise OutputError(f"Cannot write {path}: {error.strerror}.") from None
