"""X's API v2 as twarc2 saves it: pages, stream lines and flattened tweets."""

from collections.abc import Iterator
from html import unescape
from typing import Any

import msgspec

from rumorshape.readers.formats.x_v1 import shared_link
from rumorshape.readers.shapes import (
    POST,
    QUOTE,
    REPLY,
    REPOST,
    Description,
    Posts,
    RecordFormat,
    each,
    objects,
    text_at,
)

#: The kinds' codes are also the order in which pointers win.
_KINDS = {"retweeted": REPOST, "replied_to": REPLY, "quoted": QUOTE}


class Metrics(msgspec.Struct, gc=False):
    retweet_count: int | None = None


class Collection(msgspec.Struct, gc=False):
    retrieved_at: str | None = None


class Tweet(msgspec.Struct, gc=False):
    id: str | None = None
    #: Set in an item of `referenced_tweets`, which when flattened is also the whole tweet.
    type: str | None = None
    author_id: str | None = None
    created_at: str | None = None
    conversation_id: str | None = None
    referenced_tweets: "list[Tweet] | None" = None
    public_metrics: Metrics | None = None


class Includes(msgspec.Struct, gc=False):
    tweets: list[Tweet] | None = None


class Page(Tweet, gc=False):
    data: list[Tweet] | Tweet | None = None
    includes: Includes | None = None
    twarc: Collection | None = msgspec.field(default=None, name="__twarc")


def _recognises(record: dict[str, Any]) -> bool:
    data = record.get("data", record)
    tweet = data[0] if isinstance(data, list) and data else data
    if not (isinstance(tweet, dict) and "id" in tweet):
        return "__twarc" in record
    if any(
        name in tweet for name in ("referenced_tweets", "edit_history_tweet_ids", "public_metrics", "__twarc")
    ):
        return True
    own_links = any(name in tweet for name in ("parent", "parent_id", "cascade", "thread_id", "link_id"))
    return (
        "text" in tweet
        and not own_links
        and ("data" in record or {"author_id", "conversation_id"} <= tweet.keys())
    )


def _collect(page: Page, posts: Posts, line: int) -> None:
    if page.twarc and (retrieved := page.twarc.retrieved_at):
        posts.collected_at = max(retrieved, posts.collected_at or "")
    if page.id is not None:
        _add(page, posts, line, False)
    elif page.data:
        for tweet in page.data if isinstance(page.data, list) else (page.data,):
            _add(tweet, posts, line, False)
        for tweet in (page.includes and page.includes.tweets) or ():
            _add(tweet, posts, line, True)


def _add(tweet: Tweet, posts: Posts, line: int, embedded: bool) -> None:
    parent, kind = None, POST
    for other in tweet.referenced_tweets or ():
        pointer = _KINDS.get(other.type or "")
        if pointer and (kind == POST or pointer < kind):
            parent, kind = other.id, pointer
        if other.created_at:
            _add(other, posts, line, True)
    # Every retweet and plain quote has a conversation of its own, and a retweet copies the original's counts.
    top = tweet.conversation_id if kind == REPLY else None
    responses = tweet.public_metrics.retweet_count if tweet.public_metrics and kind != REPOST else None
    posts.cells += tweet.id, parent, top, tweet.author_id, tweet.created_at, kind, responses, embedded, line


def _describe(record: dict[str, Any]) -> Iterator[Description]:
    found = list(objects(record))
    names = {text_at(user, "id"): text_at(user, "username") for user in found if "username" in user}
    for tweet in found:
        if "id" in tweet and "text" in tweet:
            author = text_at(tweet, "author_id")
            text, link = unescape(text_at(tweet, "text") or ""), shared_link(tweet, "note_tweet", "note_post")
            yield Description(text_at(tweet, "id"), author and names.get(author), text, link)


FORMAT = RecordFormat("x-v2", "x", "flat", _recognises, Page, each(_collect), _describe, searched=True)
