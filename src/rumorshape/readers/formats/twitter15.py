"""Twitter15 and Twitter16: ``label.txt`` and ``tree/<cascade>.txt``, with one edge on each line."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from rumorshape.errors import InputError
from rumorshape.events import KIND, TIME, x_id_time
from rumorshape.readers import limits
from rumorshape.readers.files import File
from rumorshape.readers.formats.corpus import CorpusFormat
from rumorshape.readers.labels.reading import from_table
from rumorshape.readers.labels.spelling import label_lines
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.sources import ReadLog
from rumorshape.readers.text import count_lines

_CHUNK_BYTES = 6 * limits.MEGABYTE
_VALUES = ("parent_user", "parent_tweet", "parent_minutes", "user", "tweet", "minutes")
#: The pieces of ``['user', 'tweet', 'minutes']->['user', 'tweet', 'minutes']`` when it is cut at its quotes.
_PIECES = "open parent_user gap1 parent_tweet gap2 parent_minutes arrow user gap3 tweet gap4 minutes close"
_FIELDS = dict.fromkeys(_PIECES.split(), pl.String)
_MICROSECONDS_PER_MINUTE = 6e7
_NODE = r"\[\s*['\"]([^'\"]*)['\"]\s*,\s*['\"]([^'\"]*)['\"]\s*,\s*['\"]?([^'\"\]]*)['\"]?\s*\]"
_EDGE = re.compile(rf"\s*{_NODE}\s*->\s*{_NODE}\s*")


def _is_tree(head: bytes) -> bool:
    return re.match(rb"\s*\[\s*['\"][^\n]*\]\s*->", head[:1000]) is not None


def _depth(parts: list[str]) -> int:
    if parts[-1] == "label.txt":
        return 1
    return 2 if parts[-2:-1] == ["tree"] and parts[-1].endswith((".txt", ".txt.gz", ".txt.zst")) else 0


def _read(files: Sequence[File], log: ReadLog, _options: ReadOptions) -> Iterator[pl.DataFrame]:
    trees: list[tuple[File, bytes]] = []
    size = 0
    for file in files:
        data = file.read()
        if file.parts[-1] == "label.txt":
            log.add_labels(from_table(label_lines(data, file.name)))
        elif not data or data.isspace():
            log.ledger.add("empty tree files", 1, file.name)
        else:
            trees.append((file, data if data.endswith(b"\n") else data + b"\n"))
            size += len(data)
        if trees and (size >= _CHUNK_BYTES or file is files[-1]):
            yield _events(trees)
            trees, size = [], 0


def _events(trees: list[tuple[File, bytes]]) -> pl.DataFrame:
    edges = _in_bulk([data for _, data in trees])
    if edges is None:
        edges = pl.concat(_line_by_line(data, file.name, tree) for tree, (file, data) in enumerate(trees))
    names = pl.Series([file.stem for file, _ in trees])
    starts = pl.select(x_id_time(pl.lit(names)).to_physical().fill_null(0)).to_series()

    def node(prefix: str) -> pl.Expr:
        # Retweets share the original's tweet id, so only all three values tell one post from another.
        return pl.concat_str(f"{prefix}user", f"{prefix}tweet", f"{prefix}minutes", separator=":")

    is_root = pl.col("parent_user") == "ROOT"
    delay = (pl.col("delay") * _MICROSECONDS_PER_MINUTE).round().cast(pl.Int64)
    return edges.with_columns(cascade=names.gather(edges["tree"]), start=starts.gather(edges["tree"])).select(
        "cascade",
        "user",
        "line",
        post=node(""),
        parent=pl.when(~is_root).then(node("parent_")),
        time=(pl.col("start") + delay).cast(TIME),
        kind=pl.when(is_root).then(pl.lit("post", KIND)).otherwise(_kind_of_reshare()),
    )


def _kind_of_reshare() -> pl.Expr:
    """A post with the tweet id of the file or of its parent is a repost, and one with its own is a reply."""
    has_files_tweet = pl.col("tweet") == pl.col("cascade")
    has_parents_tweet = pl.col("tweet") == pl.col("parent_tweet")
    is_repost = has_files_tweet | (has_parents_tweet & (pl.col("user") != pl.col("parent_user")))
    # In a few trees the tweet that names the file follows an earlier one, and nothing says how.
    is_unknown = has_files_tweet & ~has_parents_tweet & (pl.col("delay") == 0)
    kind = pl.when(is_repost).then(pl.lit("repost", KIND)).otherwise(pl.lit("reply", KIND))
    return pl.when(~is_unknown).then(kind)


def _in_bulk(trees: list[bytes]) -> pl.DataFrame | None:
    """The edges of all `trees` in one parse, or None if any line is not spelled as the authors wrote them."""
    counts = np.array([count_lines(data) for data in trees])
    try:
        edges = pl.read_csv(
            b"".join([("'".join(_FIELDS) + "\n").encode(), *trees]),
            separator="'",
            quote_char=None,
            schema=_FIELDS,
            columns=[*_VALUES, "arrow", "close"],
        )
    except pl.exceptions.PolarsError:
        return None
    delay = edges["minutes"].cast(pl.Float64, strict=False)
    is_whole = edges.height == counts.sum() and not any(cells.has_nulls() for cells in (*edges, delay))
    if not (is_whole and ((edges["arrow"] == "]->[") & (edges["close"] == "]") & (delay.abs() < 1e9)).all()):
        return None
    tree = np.repeat(np.arange(len(trees), dtype=np.uint32), counts)
    line = np.arange(1, len(tree) + 1) - np.repeat(np.cumsum(counts) - counts, counts)
    return edges.with_columns(delay=delay, tree=tree, line=line)


def _line_by_line(data: bytes, name: str, tree: int) -> pl.DataFrame:
    rows = []
    for number, line in enumerate(data.decode("utf-8-sig", errors="replace").split("\n"), 1):
        if not line.strip():
            continue
        edge = _EDGE.fullmatch(line[:1000])
        if not (edge and re.fullmatch(r"-?[0-9]{1,9}(\.[0-9]*)?(e-[0-9]+)?", edge[6])):
            raise InputError(
                f"{name} line {number} is {line.strip()[:100]!r}, which is not an edge with times. Use the "
                "authors' files, with lines like ['user', 'tweet', 'minutes']->['user', 'tweet', 'minutes']."
            )
        rows.append((*edge.groups(), float(edge[6]), tree, number))
    schema = {**dict.fromkeys(_VALUES, pl.String), "delay": pl.Float64, "tree": pl.UInt32, "line": pl.UInt32}
    return pl.DataFrame(rows, schema=schema, orient="row")


FORMAT = CorpusFormat("twitter15", "x", _read, _depth, _is_tree)
