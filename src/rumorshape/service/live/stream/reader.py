"""`StreamReader`: a stream cannot be mended and read again, so a bad line is counted and passed over."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from rumorshape.errors import InputError
from rumorshape.ledger import Ledger
from rumorshape.progress import notes
from rumorshape.readers import LineReader, ReadLog, ReadOptions

UNUSABLE = "lines with an unusable value"
#: Bad lines in a row before it is plain that the fault is not in the lines.
_PATIENCE = 20


class StreamReader(LineReader):
    def __init__(self, name: str, ledger: Ledger, options: ReadOptions, *, quiet: bool = False) -> None:
        self._counts, self._quiet, self._tolerant = ledger, quiet, replace(options, skip_damaged=True)
        self._start(name)
        self._refusal: InputError | None = None
        self._in_a_row = 0

    def _start(self, name: str) -> None:
        super().__init__(name, ReadLog(ledger=self._counts), self._tolerant)

    def batches(self, lines: bytes) -> Iterator[tuple[bytes, pl.DataFrame]]:
        """`lines` and their posts: in one piece, or else in the pieces between the lines that are refused."""
        try:
            batch = self.feed(lines)
        except InputError as error:
            self._refusal = self._refusal or error
            if self.source is None or self._in_a_row > _PATIENCE:
                raise self._refusal from None
            if not self.source.rows:  # what it concluded from refused lines, such as a time's unit, is void
                self._start(self.name)
            half = lines.rfind(b"\n", 0, len(lines) // 2) + 1 or lines.find(b"\n", 0, -1) + 1
            if half:
                yield from self.batches(lines[:half])
                yield from self.batches(lines[half:])
            else:
                self._in_a_row += 1
                self._counts.add(UNUSABLE, 1, str(self._refusal))
            return
        if self._in_a_row and self._counts.count(UNUSABLE) == self._in_a_row and not self._quiet:
            notes.warning(f"{self._refusal} Such lines are counted and passed over.")
        self._in_a_row = 0
        yield lines, batch

    def check(self, *, ended: bool) -> None:
        """Refuse a stream that has given no post, if it plainly never will."""
        if ended and self._refusal:
            raise self._refusal
        if self.source is None and (ended or self._counts.count("damaged lines") > _PATIENCE):
            raise InputError(
                f"{self.name} has no posts as JSON lines, one record to a line. For other files, use "
                "`rumorshape score`, or `rumorshape convert FILE -o events.jsonl`."
            )
