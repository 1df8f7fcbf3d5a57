"""PHEME, in its five-event and nine-event layouts: a folder for each thread, and a file for each tweet.

``structure.json`` is not read: it leaves out tweets, and each tweet names its own parent.
"""

from collections.abc import Iterator, Sequence

import msgspec
import polars as pl

from rumorshape.readers.files import File
from rumorshape.readers.formats import x_v1
from rumorshape.readers.formats.corpus import CorpusFormat
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.records.decoding import document
from rumorshape.readers.records.descriptions import Description, described, text_at
from rumorshape.readers.records.posts import text_times
from rumorshape.readers.sources import ReadLog
from rumorshape.readers.tables import LINE

_CLASSES = ("rumours", "non-rumours")
_TWEETS = ("source-tweet", "source-tweets", "reactions")
_COLUMNS = dict.fromkeys(("cascade", "post", "parent", "user", "time", "kind", "file"), pl.String)
_LABELS = dict.fromkeys(("cascade", "label", "topic", "story", LINE), pl.String)


class User(x_v1.User, gc=False):
    id: int | str | None = None


class Tweet(x_v1.TweetText, gc=False):
    id: int | str | None = None
    in_reply_to_status_id: int | str | None = None
    created_at: str | None = None
    user: User | None = None


class Annotation(msgspec.Struct, gc=False):
    category: str | None = None
    misinformation: int | str | None = None
    true: int | str | None = None

    @property
    def label(self) -> str:
        if self.misinformation in (1, "1"):
            return "false"
        return "true" if self.true in (1, "1") else "unverified"


_TWEET, _ANNOTATION = msgspec.json.Decoder(Tweet), msgspec.json.Decoder(Annotation)


def _depth(parts: list[str]) -> int:
    """Counted from above the release's folder, so that two releases side by side share their verdicts."""
    if not parts[-1].endswith(".json"):
        return 0
    if len(parts) > 4 and parts[-2] in _TWEETS and parts[-4] in _CLASSES:
        return 6
    is_note = parts[-1] in ("annotation.json", "structure.json")
    return 5 if is_note and len(parts) > 3 and parts[-3] in _CLASSES else 0


def _read(files: Sequence[File], log: ReadLog, options: ReadOptions) -> Iterator[pl.DataFrame]:
    rows: list[tuple[str | None, ...]] = []
    labels: dict[str, tuple[str | None, ...]] = {}
    descriptions: list[Description] = []
    for file in files:
        event, folder, root = file.parts[1 - _depth(file.parts) :][:3]
        topic = event.removesuffix("-all-rnr-threads")
        # The five-event release says only that a thread is a rumor, not whether it proved true.
        labels.setdefault(
            root, (root, "rumor" if folder == "rumours" else "non-rumor", topic, None, file.name)
        )
        if file.parts[-2] in _TWEETS:
            tweet = document(file, _TWEET)
            ids = tweet.id, tweet.in_reply_to_status_id, tweet.user.id if tweet.user else None
            post, parent, user = map(text_at, ids)
            if post == root:
                rows.append((root, post, None, user, tweet.created_at, "post", file.name))
                if options.describes:
                    descriptions.append(x_v1.description(tweet, tweet.user and tweet.user.screen_name))
            else:
                rows.append((root, post, parent, user, tweet.created_at, "reply", file.name))
        elif file.parts[-1] == "annotation.json" and folder == "rumours":
            note = document(file, _ANNOTATION)
            labels[root] = root, note.label, topic, (note.category or "").strip() or None, file.name
    log.add_labels(pl.DataFrame(list(labels.values()), schema=_LABELS, orient="row"))
    events = text_times(pl.DataFrame(rows, schema=_COLUMNS, orient="row")).with_columns(line=1)
    yield described(events, descriptions, options)


FORMAT = CorpusFormat("pheme", "x", _read, _depth)
