"""Weibo CED: a file for each root, and a file of its reposts in a folder that is named for the label."""

from collections.abc import Iterator, Sequence

import msgspec
import polars as pl
from msgspec import Raw

from rumorshape.errors import InputError
from rumorshape.events import KIND
from rumorshape.readers.files import File
from rumorshape.readers.formats.corpus import CorpusFormat
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.records.decoding import document
from rumorshape.readers.records.descriptions import ABSENT, Description, described, text_at
from rumorshape.readers.records.posts import unix_or_text_times
from rumorshape.readers.sources import ReadLog
from rumorshape.readers.tables import LINE

_ROOTS = "original-microblog"
_LABELS = {"rumor-repost": "false", "non-rumor-repost": "non-rumor"}
_COLUMNS = {
    **dict.fromkeys(("cascade", "post", "parent", "user", "time", "file"), pl.String),
    "line": pl.UInt32,
}
_HELD_POSTS = 100_000


class Root(msgspec.Struct, gc=False):
    time: int | str | None = None
    text: Raw = ABSENT


class Repost(msgspec.Struct, gc=False):
    mid: str | None = None
    parent: str | None = None
    uid: str | None = None
    date: str | None = None


_ROOT, _REPOSTS = msgspec.json.Decoder(Root), msgspec.json.Decoder(list[Repost])


def _depth(parts: list[str]) -> int:
    return 2 if len(parts) > 1 and parts[-2] in (_ROOTS, *_LABELS) and parts[-1].endswith(".json") else 0


def _read(files: Sequence[File], log: ReadLog, options: ReadOptions) -> Iterator[pl.DataFrame]:
    rows: list[tuple[str | int | None, ...]] = []
    labels, descriptions = [], []
    for file in files:
        # The number that comes first gives away the label, so it is not used.
        named = file.parts[-1].removesuffix(".json").split("_", 2)
        if len(named) < 3:
            raise InputError(f"{file.name} is not named <number>_<post>_<user>.json. Restore its name.")
        _, root, user = named
        if file.parts[-2] == _ROOTS:
            original = document(file, _ROOT)
            rows.append((root, root, None, user, text_at(original.time), file.name, 1))
            if options.describes:
                descriptions.append(Description(root, user, text_at(original.text), None))
        else:
            labels.append((root, _LABELS[file.parts[-2]], file.name))
            for number, post in enumerate(document(file, _REPOSTS), 1):
                # Beijing time. The few dates without a year stay unread, and are counted.
                parent, time = post.parent or root, f"{post.date}+08:00"
                rows.append((root, post.mid or None, parent, post.uid or None, time, file.name, number))
        if len(rows) >= _HELD_POSTS or file is files[-1]:
            yield described(_events(pl.DataFrame(rows, schema=_COLUMNS, orient="row")), descriptions, options)
            rows, descriptions = [], []
    if labels:
        log.add_labels(pl.DataFrame(labels, schema=["cascade", "label", LINE], orient="row"))


def _events(rows: pl.DataFrame) -> pl.DataFrame:
    kind = pl.when(pl.col("parent").is_null()).then(pl.lit("post", KIND)).otherwise(pl.lit("repost", KIND))
    return unix_or_text_times(1e6)(rows).with_columns(kind=kind)


FORMAT = CorpusFormat("ced", "weibo", _read, _depth)
