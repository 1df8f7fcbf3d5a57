"""FakeNewsNet as its scripts download it: ``{fake,real}/<story>/{tweets,retweets}/<tweet>.json``."""

from collections.abc import Iterator, Sequence

import polars as pl

from rumorshape.events import KIND
from rumorshape.ledger import Ledger
from rumorshape.readers.files import File
from rumorshape.readers.formats import x_v1
from rumorshape.readers.formats.corpus import CorpusFormat
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.records.decoding import document, record_decoder
from rumorshape.readers.records.posts import Posts, text_times, without_copies
from rumorshape.readers.sources import ReadLog

_LABELS = {"fake": "false", "real": "true"}
#: The profiles, timelines and followers of the accounts, which lie beside the corpora.
_ABOUT_ACCOUNTS = ("user_profiles", "user_timeline_tweets", "user_followers", "user_following")
_TWEET = record_decoder(x_v1.Tweet)
_FILES_AT_ONCE = 20_000


def _holds_tweets(parts: list[str]) -> bool:
    return len(parts) > 3 and parts[-4] in _LABELS and parts[-2] in ("tweets", "retweets")


def _depth(parts: list[str]) -> int:
    """Counted from above the two corpora, so that a tweet which both hold is found."""
    if len(parts) < 2 or not parts[-1].endswith(".json"):
        return 0
    if parts[-1] == "news content.json":
        return 4 if len(parts) > 2 and parts[-3] in _LABELS else 0
    if _holds_tweets(parts):
        return 5
    return 2 if parts[-2] in _ABOUT_ACCOUNTS else 0


def _read(files: Sequence[File], log: ReadLog, options: ReadOptions) -> Iterator[pl.DataFrame]:
    if others := [file for file in files if not _holds_tweets(file.parts)]:
        log.ledger.add("files that are not inputs", len(others), others[0].name)
    files = [file for file in files if _holds_tweets(file.parts)]
    labels = []
    for first in range(0, len(files), _FILES_AT_ONCE):
        some, posts = files[first : first + _FILES_AT_ONCE], Posts(options)
        for number, file in enumerate(some):
            x_v1.collect(document(file, _TWEET), posts, line=number)  # so `line` finds the file below
        where = [(_LABELS[file.parts[-4]], file.parts[-3], file.name) for file in some]
        rows = _as_cascades(posts.take(text_times))
        rows = rows.hstack(pl.DataFrame(where, ["label", "story", "file"], orient="row")[rows["line"]])
        labels.append(rows.select("cascade", "label", "story").unique())
        yield without_copies(rows).with_columns(line=1, edges=pl.lit("flat"))
    if labels:
        log.add_labels(_agreed(pl.concat(labels), log.ledger))


def _as_cascades(rows: pl.DataFrame) -> pl.DataFrame:
    """Each tweet that shared the story is a root, even a reply or a quote, and its retweets follow it."""
    original = pl.when(pl.col("kind") == "repost").then("parent")
    rows = rows.with_columns(
        cascade=pl.coalesce(original, "post"),
        parent=original,
        kind=pl.when(original.is_null()).then(pl.lit("post", KIND)).otherwise("kind"),
    )
    # A tweet that is only quoted did not share the story.
    return rows.filter(pl.col("cascade").is_in(rows["cascade"].filter(~rows["embedded"]).implode()))


def _agreed(labels: pl.DataFrame, ledger: Ledger) -> pl.DataFrame:
    """A search may find one tweet for several stories. It goes to the first, if they have one label."""
    disputed = pl.col("label").n_unique().over("cascade") > 1
    dropped = labels.filter(disputed)["cascade"]
    ledger.add(
        "cascades under both labels, left unlabelled", dropped.n_unique(), f"cascade {dropped.min()!s}"
    )
    return (
        labels.filter(~disputed).sort("cascade", "story").unique("cascade", keep="first", maintain_order=True)
    )


FORMAT = CorpusFormat("fakenewsnet", "x", _read, _depth)
