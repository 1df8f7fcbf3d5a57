"""`Saver`: the stream's events without their text, as event tables that the other commands read.

Each stretch without a gap is one CSV file. A reader takes a file's latest time as the end of observation,
so a cascade counts as observed for exactly as long as its stretch lasted.
"""

import os
from pathlib import Path

import msgspec
import polars as pl

from rumorshape import write
from rumorshape.errors import OutputError
from rumorshape.events import EDGES, TIME, Edges
from rumorshape.service.live import records
from rumorshape.service.live.clock import Stretch


class Saved(msgspec.Struct):
    """How far saving has come."""

    folder: str
    #: The number of the file for the watch's first stretch.
    first_number: int
    #: The length of each file, by its number.
    lengths: dict[int, int] = {}


class Saver:
    def __init__(self, folder: Path, saved: Saved | None) -> None:
        """Carry on from `saved`, taking back what was written after it, or begin after the folder's files."""
        self._folder = folder
        if folder.suffix.lower() in (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx"):
            raise OutputError(
                f"--save is {folder}, but it takes a folder, which gets a CSV file for each stretch without "
                f"a gap. Give --save {folder.with_suffix('')}."
            )
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stems = (path.stem.removeprefix("events-") for path in folder.glob("events-*.csv"))
            numbers = [int(stem) for stem in stems if stem.isdecimal()]
            if saved is None or saved.folder != str(folder.resolve()):
                saved = Saved(str(folder.resolve()), max(numbers, default=0) + 1)
            for number in saved.lengths.keys() & numbers:
                os.truncate(self._path(number), min(saved.lengths[number], self._path(number).stat().st_size))
        except OSError as error:
            raise OutputError(f"Cannot save events in {folder}: {error.strerror}.") from None
        self.saved = saved
        self._others = set(numbers) - saved.lengths.keys()

    def reserve(self, stretches: int) -> None:
        """Claim a file for each stretch. Files that another run has added since are left alone."""
        lengths = self.saved.lengths
        while len(lengths) < stretches:
            lengths[max([self.saved.first_number - 1, *lengths, *self._others]) + 1] = 0

    def save(
        self, taken: pl.DataFrame, stretches: list[Stretch], since: int | None, edges: Edges | None
    ) -> None:
        """Append posts that have had their turn. `since` is when a search or a stream began."""
        self.reserve(len(stretches))
        taken = taken.filter(pl.col("fate") != records.REPEATED)
        began = pl.Series([stretch.began for stretch in stretches[1:]], dtype=pl.Int64)
        rows = taken.with_columns(stretch=began.search_sorted(taken["turn"], side="right"))
        numbers = sorted(self.saved.lengths)
        for (stretch,), some in rows.partition_by("stretch", as_dict=True).items():
            # Posts of a cascade from before a gap must not prolong its observation across the gap.
            carried_over = (pl.col("start") < stretches[stretch].began) & (numbers[stretch] > 1)
            # Where only an absent parent named the cascade, the file as a whole may know better.
            known = pl.col("cascade").is_not_null() | (pl.col("fate") != records.UNFOLLOWED)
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
            )
            self._append(numbers[stretch], table)

    def _append(self, number: int, table: pl.DataFrame) -> None:
        try:
            with self._path(number).open("ab") as file:
                file.write(write.csv_text(table, header=file.tell() == 0))
                file.flush()
                os.fsync(file.fileno())
                self.saved.lengths[number] = file.tell()
        except OSError as error:
            raise OutputError(f"Cannot write {self._path(number)}: {error.strerror}.") from None

    def _path(self, number: int) -> Path:
        return self._folder / f"events-{number:04}.csv"
