"""What `score` learns from a file as a whole, learned from its beginning before it is replayed."""

from dataclasses import dataclass

import polars as pl

from rumorshape.cascades import Observation
from rumorshape.cascades.assemble import assemble
from rumorshape.events import Edges
from rumorshape.ledger import Ledger
from rumorshape.readers import ReadOptions
from rumorshape.readers.files import File
from rumorshape.service.live.stream.pieces import Position, from_file
from rumorshape.service.live.stream.reader import StreamReader

_MOST_POSTS = 200_000


@dataclass(frozen=True)
class FileFacts:
    #: Of a table, if what was looked at settles them.
    edges: Edges | None = None
    #: Cascades that the platform's own counts show to be mostly absent.
    mostly_absent: frozenset[str] = frozenset()


def read_ahead(file: File, reading: ReadOptions) -> FileFacts:
    reader, whole = StreamReader(file.name, Ledger(), reading, quiet=True), False
    batches: list[pl.DataFrame] = []
    for piece in from_file(file, Position()):
        batches += [batch for _, batch in reader.batches(piece.lines)]
        whole, source = piece.last, reader.source
        if source is None or (source.export and not any(batch["responses"].count() for batch in batches)):
            return FileFacts()
        if source.rows > _MOST_POSTS:
            break
    if not source or not source.rows:
        return FileFacts()
    info = assemble(pl.concat(batches), [source], Ledger(), Observation()).info
    edges: Edges | None = "observed" if not info["flat"].all() else "flat" if whole else None
    return FileFacts(edges, frozenset(info.filter("incomplete")["cascade"] if whole else ()))
