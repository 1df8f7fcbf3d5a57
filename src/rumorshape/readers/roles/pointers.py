"""The columns that make the trees: each post's id, and the pointers that name it."""

import re
from typing import NamedTuple

from rumorshape.readers.roles.draft import FEW, Draft, either
from rumorshape.readers.roles.names import EVENT_NAMES, LINKING, key
from rumorshape.readers.roles.sample import Links

_EDGE_ENDS = (("source", "target"), ("from", "to"), ("src", "dst"), ("sourceid", "targetid"))
#: A pointer is wrong if it differs from a confirmed one in this share of the rows.
_CONTRADICTING = 0.8
#: The post and parent columns are swapped if this share of the parents come after their posts.
_SWAPPED = 0.9


class _Candidate(NamedTuple):
    """A column that seems to name the ids in another."""

    pointer: str
    post: str
    links: Links


def confirm_post(draft: Draft) -> None:
    """Make the post column the one whose ids the pointers name, or refuse if that is unclear."""
    if "post" in draft.stated or not draft.unused:
        return
    sample, post, cascade = draft.sample, draft.roles.get("post"), draft.roles.get("cascade")
    named = draft.named(EVENT_NAMES["post"])
    own = [draft.links(pointer) for pointer in draft.pointers] if post else []
    # Row numbers can match a few more pointers than the true ids do, where some parents are absent.
    margin = 2 if all(links.is_in_order for links in own) else 1
    to_beat = margin * sum(links.forward for links in own)

    def is_better(title: str) -> bool:
        tried = (draft.links(pointer, title) for pointer in draft.pointers)
        is_possible = title in named or sample.could_be_posts(title, cascade)
        return is_possible and sum(links.forward for links in tried if links.likely) > to_beat

    better = list(filter(is_better, draft.unused)) if draft.pointers and to_beat < sample.height else []
    if better and (better[0] in named or (len(better) == 1 and not post)):
        draft.assign("post", better[0])
    elif better:
        options = either("post", *better, *filter(None, [post]))
        draft.refuse(f"has parents that are in {better[0]!r}. Say which is each post's id: {options}.")
    elif post and not draft.layout:
        # As where post_id is the post that a comment is on, and id is the comment's.
        for title in named:
            if sample.distinct(title, cascade) > 2 * sample.distinct(post, cascade):
                draft.refuse(
                    f"has rows with the same {post!r} that differ in {title!r}. Say which is each post's id: "
                    f"{either('post', title, post)}."
                )


def confirm_pointers(draft: Draft) -> None:
    """Drop or refuse a column that is named as a pointer, but holds accounts, a state or a count."""
    for role in LINKING if "post" in draft.roles else ():
        title = draft.roles.get(role)
        if not title or role in draft.stated:
            continue
        links, values = draft.links(title), set(draft.values(role)) - {None}
        confirmed = [other for other in draft.pointers if other != title and draft.links(other).likely]
        is_wrong = not links.certain and any(_contradicts(draft, title, other) for other in confirmed)
        if values and not links.pairs:
            accounts = set(draft.values("user")).difference(draft.values("post"))
            holds_accounts = 2 * len(values & accounts) > len(values)
            is_wrong |= holds_accounts or (bool(confirmed) and role == "parent")
            # One pointer among several can be dropped. The only one is refused, since the trees need it.
            if role != "parent" and (len(draft.pointers) > 1 or draft.layout):
                if is_wrong or not draft.sample.looks_like_ids(title, draft.roles["post"]):
                    del draft.roles[role]
                continue
        if is_wrong:
            draft.refuse(
                f"has values in {title!r} that are not its posts' ids. Name the column of each post's parent "
                "with --column parent=NAME, or give --column parent= if there is none."
            )


def _contradicts(draft: Draft, title: str, confirmed: str) -> bool:
    """Whether a column says something else in nearly every row where a `confirmed` pointer names a post."""
    values, named = draft.sample.ids(title), draft.sample.ids(confirmed)
    rows = [row for row, _ in draft.links(confirmed).pairs]
    differing = sum(values[row] not in (None, "0", "-1", named[row]) for row in rows)
    return differing >= max(FEW, _CONTRADICTING * len(rows))


def seek_pointers(draft: Draft) -> None:
    """Look among the unused columns for ids of posts, so that no such column is silently ignored."""
    if not draft.pointers:
        _refuse_edge_list(draft)
        _find_pointer(draft)
    elif "post" in draft.roles:
        _account_for_other_pointers(draft)
        if draft.unused and not draft.parents():
            _find_pointer(draft)


def _find_pointer(draft: Draft) -> None:
    """Where no pointer by name leads to a post, find a column whose values are the ids in another."""
    post, user = draft.roles.get("post"), draft.roles.get("user")
    found = _candidates(draft, [post]) if post and not draft.pointers else []
    if not found and "post" not in draft.stated and not draft.layout:
        # Accounts name one another too, so their columns count only where nothing else could be the post.
        others = [title for title in draft.unused if not (post and re.search("user|author|name", key(title)))]
        others += [user] if user and not post else []
        cascade = draft.roles.get("cascade")
        found = _candidates(draft, [title for title in others if draft.sample.could_be_posts(title, cascade)])
    if not found or (draft.pointers and not any(candidate.links.certain for candidate in found)):
        return
    # Of two columns of mostly unique ids, each may seem to point at the other.
    found = [candidate for candidate in found if candidate.links.backward < 0.5] or found
    best = found[0]
    is_sure = len(found) == 1 and best.links.certain and best.links.is_in_order
    if not is_sure or best.post == user or post not in (None, best.post):
        options = " or ".join(
            either("parent", each.pointer) + ("" if each.post == post else f" {either('post', each.post)}")
            for each in found[:4]
        )
        draft.refuse(
            f"which is another row's {best.post}. If it names the post's parent, give {options}; several "
            "columns can be given as repost, reply and quote. If none does, give --column parent=.",
            (best.pointer, best.links.pairs[0][0]),
        )
    draft.assign("parent", best.pointer)
    if not post:
        draft.assign("post", best.post)


def _candidates(draft: Draft, posts: list[str]) -> list[_Candidate]:
    """Each column that is likely to name the ids in one of the columns `posts`."""
    guessed = [role for role in ("cascade", "user", "kind") if role in draft.roles.keys() - draft.stated]
    titles = draft.sample.may_point_into([*draft.unused, *(draft.roles[role] for role in guessed)], posts)
    tried = (
        _Candidate(title, post, draft.links(title, post))
        for post in posts
        for title in titles
        if title != post
    )
    return [
        each
        for each in tried
        if each.links.likely
        and (each.pointer != draft.roles.get("cascade") or _is_chained(draft, each.links))
    ]


def _is_chained(draft: Draft, links: Links) -> bool:
    """Whether the posts that the cascade column names name others in turn, as parents do and roots do not."""
    values = draft.values("cascade")
    chained = sum(values[other] not in (None, values[row]) for row, other in links.pairs)
    # A column that is called "cascade" can hardly mean anything else, so a few odd rows do not overrule it.
    allowed = len(links.pairs) / 10 if key(draft.roles["cascade"]).startswith("cascade") else 0
    return chained > allowed and (links.certain or None in values)


def _refuse_edge_list(draft: Draft) -> None:
    """Tools disagree on which way an edge runs, and on whether its ends are posts or accounts."""
    titles = {key(title): title for title in draft.table.header}
    for tail, head in _EDGE_ENDS:
        if tail in titles and head in titles and not draft.layout:
            draft.refuse(
                "looks like a list of edges. If they run from a post to its reshare, give "
                f"{either('parent', titles[tail])} {either('post', titles[head])}, or else swap the two. "
                "A root needs a row too, with its time and no parent. If they are not edges, give "
                "--column parent=.",
            )


def _account_for_other_pointers(draft: Draft) -> None:
    """Beside the pointers, a column of post ids must repeat them, name the roots, or be asked about."""
    post = draft.roles["post"]
    for title in draft.unused:
        links = draft.links(title)
        if not links.likely:
            continue
        values = draft.sample.parent_ids(title, post)
        used = [draft.values("cascade"), *(draft.sample.parent_ids(each, post) for each in draft.pointers)]
        new = [row for row, _ in links.pairs if all(values[row] != other[row] for other in used)]
        if not new:
            continue
        parents = draft.parents()
        if _names_roots(draft, values, parents):
            if draft.is_open("cascade"):
                draft.assign("cascade", title)
            continue
        # Small numbers can be anything. They matter if they would link roots, or give flat trees depth.
        is_flat = parents.keys().isdisjoint(parents.values())
        deepens = is_flat and all(row in parents for row in new)
        if links.certain or deepens or parents.keys().isdisjoint(new):
            keep = " ".join(either(role, draft.roles[role]) for role in LINKING if role in draft.roles)
            draft.refuse(
                f"which is another post's id. If the column names parents, give {either('parent', title)}, "
                f"or give it as repost, reply or quote beside the others. To leave it out, give {keep}.",
                (title, new[0]),
            )


def _names_roots(draft: Draft, values: list[str | None], parents: dict[int, int]) -> bool:
    """Whether `values` pass from parent to child, and are the same throughout each stated cascade."""
    ids = draft.values("post")
    breaks = sum(values[row] != (values[parent] or ids[parent]) for row, parent in parents.items())
    pairs = {pair for pair in zip(draft.values("cascade"), values, strict=True) if all(pair)}
    one_per_cascade = len(pairs) == len(dict(pairs))
    return bool(parents) and breaks <= len(parents) / 50 and one_per_cascade


def confirm_trees(draft: Draft) -> None:
    """Refuse a table whose parents mostly come after their posts, or often lie in another cascade."""
    parents, pointer = draft.parents(), draft.pointers[0]
    if len(parents) < FEW:
        return
    if draft.stated.isdisjoint({"post", *LINKING}) and draft.links(pointer).backward > _SWAPPED:
        draft.refuse(
            f"has later posts in {pointer!r}, so it may be swapped with {draft.roles['post']!r}. Say which "
            "is which with --column post=NAME --column parent=NAME.",
        )
    title = draft.roles.get("cascade")
    if not title or "cascade" in draft.stated or draft.layout or is_conversation(draft):
        return
    cascades = draft.values("cascade")
    apart = [row for row, parent in parents.items() if len({cascades[row], cascades[parent]} - {None}) > 1]
    if len(apart) > len(parents) / 3:
        draft.refuse(
            "but the post's parent has another, as in many rows. Give --column cascade= to follow the "
            f"parents, or {either('cascade', title)} to keep the cascades apart.",
            (title, apart[0]),
        )


def is_conversation(draft: Draft) -> bool:
    """Whether the cascade column may be X's conversation id, of which each retweet has its own."""
    name = "" if "cascade" in draft.stated else key(draft.roles.get("cascade", ""))
    return name == "conversationid" or (name == "threadid" and "repost" in draft.roles)


def refuse_reused_ids(draft: Draft) -> None:
    """Refuse many rows that share a post's id at different times, since they would be taken for one post."""
    roles, unused = draft.roles, draft.unused
    # With parents and no column left that could tell the rows apart, repair takes them as repeats.
    if "post" not in roles or draft.stated & {"cascade", "post"} or (draft.pointers and not unused):
        return
    again = draft.sample.reused(roles["post"], roles.get("cascade"), roles["time"])
    if len(again) > max(FEW, draft.sample.height // 4):
        perhaps = f" (perhaps {unused[0]})" if unused else ""
        draft.refuse(
            "which comes again at another time, as many ids do. If each cascade numbers its own posts, give "
            f"--column cascade=NAME{perhaps}. If not, say which column holds each post's id with --column "
            "post=NAME, or give --column post= if none does.",
            (roles["post"], again[0]),
        )
