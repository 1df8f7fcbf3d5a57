"""Saved answers of Bluesky's API (threads, feeds and searches), and the post record that Jetstream shares."""

from collections.abc import Iterator
from typing import Any

import msgspec

from rumorshape.readers.records.descriptions import Description, objects, text_at
from rumorshape.readers.records.posts import POST, QUOTE, REPLY, REPOST, Posts, RecordFormat, each

POSTS, REPOSTS = "app.bsky.feed.post", "app.bsky.feed.repost"


class Link(msgspec.Struct, gc=False):
    uri: str | None = None
    #: With media, the link to a quoted post lies one level deeper.
    record: "Link | None" = None


class Thread(msgspec.Struct, gc=False):
    parent: Link | None = None
    root: Link | None = None


class Record(msgspec.Struct, gc=False):
    reply: Thread | None = None
    embed: Link | None = None
    #: A follow's or a block's subject is a plain string.
    subject: Link | str | None = None
    via: Link | None = None
    createdAt: str | None = None


class Author(msgspec.Struct, gc=False):
    did: str | None = None


class View(msgspec.Struct, gc=False):
    """A post, a quoted post, an embed around one, a node of a thread or a whole answer: they nest freely."""

    uri: str | None = None
    author: Author | None = None
    indexedAt: str | None = None
    indexed_at: str | None = None
    replyCount: int | None = None
    reply_count: int | None = None
    repostCount: int | None = None
    repost_count: int | None = None
    #: A post's own record, or in an embed, the quoted post.
    record: "View | None" = None
    #: A quoted post's own record.
    value: "View | None" = None
    #: In a record, links to the `parent` and the `root`. In an item of a feed, those posts.
    reply: "View | None" = None
    root: "View | None" = None
    #: Why an item is in a feed. If it was reposted, this says `by` whom, and when.
    reason: "View | None" = None
    by: Author | None = None
    feed: "list[View] | None" = None
    embed: "View | None" = None
    embeds: "list[View] | None" = None
    thread: "View | None" = None
    post: "View | None" = None
    parent: "View | None" = None
    replies: "list[View] | None" = None
    posts: "list[View] | None" = None


def pointers(record: Record | View) -> tuple[str | None, str | None, int]:
    """The parent, the top of the thread if that is another post, and the kind of a post."""
    if (reply := record.reply) and reply.parent:
        parent, top = reply.parent.uri, reply.root.uri if reply.root else None
        return parent, None if top == parent else top, REPLY
    if record.embed and (quoted := record.embed.record):
        uri = quoted.record.uri if quoted.record else quoted.uri
        # Feeds, lists and starter packs are embedded in the same way.
        if uri and f"/{POSTS}/" in uri:
            return uri, None, QUOTE
    return None, None, POST


def _recognises(record: dict[str, Any]) -> bool:
    if isinstance(record.get("thread"), dict) or isinstance(record.get("posts", record.get("feed")), list):
        return True
    if isinstance(record.get("post"), dict):  # an item of a feed
        record = record["post"]
    return (
        "uri" in record and isinstance(record.get("author"), dict) and isinstance(record.get("record"), dict)
    )


def _collect(answer: View, posts: Posts, line: int) -> None:
    pending = [(answer, False)]
    while pending:
        view, embedded = pending.pop()
        time = view.indexedAt or view.indexed_at
        if view.uri and time and f"/{POSTS}/" in view.uri:
            parent, top, kind = pointers(view.value or view.record or View())
            # Reposts are only counted here, so a post that spread by them is rightly seen to be incomplete.
            replies, reposts = view.replyCount or view.reply_count, view.repostCount or view.repost_count
            responses = (replies or 0) + (reposts or 0)
            user = view.author.did if view.author else None
            posts.cells += view.uri, parent, top, user, time, kind, responses, embedded, line
        elif view.record:
            pending.append((view.record, True))
        elif view.post and (reason := view.reason) and reason.by:
            # Only newer servers give the repost's own id. An account can repost a post once.
            original, time = view.post.uri, reason.indexedAt or reason.indexed_at
            repost = reason.uri or f"{original}#{reason.by.did}"
            posts.cells += repost, original, None, reason.by.did, time, REPOST, None, False, line
        pending += [(inner, True) for inner in (view.embed, view.reply, *(view.embeds or ())) if inner]
        listed = view.replies or view.posts or view.feed or ()
        around = (view.thread, view.post, view.parent, view.root, *listed)
        pending += [(inner, embedded) for inner in around if inner]


def description(uri: str | None, author: str | None, record: Any) -> Description:
    """A link card wins over a link in the text."""
    card = text_at(record, "embed", "external", "uri") or text_at(record, "embed", "media", "external", "uri")
    facets = record.get("facets") if type(record) is dict else None
    in_text = (text_at(feature, "uri") for feature in objects(facets) if "uri" in feature)
    return Description(uri, author, text_at(record, "text"), card or next(in_text, None))


def _describe(answer: dict[str, Any]) -> Iterator[Description]:
    for view in objects(answer):
        if "uri" in view and "author" in view:
            author = text_at(view, "author", "handle") or text_at(view, "author", "did")
            yield description(text_at(view, "uri"), author, view.get("value") or view.get("record"))


FORMAT = RecordFormat("bluesky-thread", "bluesky", "observed", _recognises, View, each(_collect), _describe)
