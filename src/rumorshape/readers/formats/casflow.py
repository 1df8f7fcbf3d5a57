"""The layout of DeepHawkes and CasFlow: a line for each cascade, and on it a path for each post.

A line is ``cascade, author, Unix time, count, paths``, separated by tabs. The path ``7/8/9:95`` says that
account 9 reshared from account 8, 95 seconds after the root.
"""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from rumorshape.errors import InputError
from rumorshape.events import KIND
from rumorshape.readers.files import File
from rumorshape.readers.formats.corpus import CorpusFormat
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.sources import ReadLog
from rumorshape.readers.text import whole_lines
from rumorshape.readers.times import from_numbers

_FIELDS = ["cascade", "author", "start", "count", "paths"]
#: The earliest start that is taken for a Unix time, in 1973. The corpora of citations have years or dates.
_EARLIEST = 1e8


def _recognises(head: bytes) -> bool:
    return re.match(rb"[^\t\n]+\t[^\t\n]+\t[\d.-]+\t\d+\t ?[^\s:]+:[\d.]+(?: |\r?\n|$)", head) is not None


def _read(files: Sequence[File], _log: ReadLog, _options: ReadOptions) -> Iterator[pl.DataFrame]:
    for file in files:
        first_line = 1
        for piece in whole_lines(file.blocks(), file.name):
            lines = piece.decode("utf-8-sig", errors="replace").removesuffix("\n").split("\n")
            yield _events(_paths(pl.DataFrame({"text": lines}).with_row_index("line", first_line), file.name))
            first_line += len(lines)


def _paths(lines: pl.DataFrame, name: str) -> pl.DataFrame:
    """A row for each path. The root's comes first, whether or not the line lists it."""
    text = pl.col("text").str.strip_chars()
    fields = text.str.splitn("\t", len(_FIELDS)).struct.rename_fields(_FIELDS)
    listed = pl.concat_str("author", pl.lit(":0 "), pl.col("paths").fill_null("")).str.extract_all(r"\S+")
    accounts = pl.col("path").str.split(":").list.first().str.split("/")
    paths = (
        lines.filter(text != "")
        .select("line", fields.struct.unnest())
        .select("line", "cascade", pl.col("start").cast(pl.Float64, strict=False), path=listed)
        .explode("path")
        .with_columns(
            user=accounts.list.last(),
            above=accounts.list.get(-2, null_on_oob=True),
            delay=pl.col("path").str.extract(r":([^:]+)$").cast(pl.Float64, strict=False),
        )
    )
    faulty = paths.filter(~(pl.col("delay").is_finite() & (pl.col("start") >= _EARLIEST)).fill_null(False))
    if faulty.height:
        raise InputError(
            f"{name} line {faulty['line'][0]} is not a cascade, an author, a Unix time, a count and paths "
            "like 7/8:95, separated by tabs. Mend it. A corpus of citations, dated by day, cannot be read."
        )
    return paths.filter(pl.col("above").is_not_null() | pl.col("line").is_first_distinct())


def _events(paths: pl.DataFrame) -> pl.DataFrame:
    """A path names accounts, so a reshare's parent is the first post of the account before it."""
    paths = paths.sort("line", pl.col("above").is_not_null(), "delay", "path")
    account, above = (pl.concat_str("cascade", name, separator=":") for name in ("user", "above"))
    nth = pl.int_range(pl.len()).over("line", "user")
    is_root = pl.col("above").is_null()
    return paths.select(
        "cascade",
        "user",
        "line",
        post=pl.when(nth == 0).then(account).otherwise(pl.concat_str(account, nth, separator=":")),
        parent=above,
        time=from_numbers(paths["start"] + paths["delay"], 1e6),
        kind=pl.when(is_root).then(pl.lit("post", KIND)).otherwise(pl.lit("repost", KIND)),
    )


FORMAT = CorpusFormat("casflow", None, _read, recognises=_recognises)
