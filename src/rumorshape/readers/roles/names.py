"""Which column of a table is which, by name."""

import difflib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from rumorshape.errors import InputError, OptionError
from rumorshape.events import FACTS

Vocabulary = Mapping[str, Sequence[str]]

#: The usual names for each role, best first. Case, spaces and punctuation do not count.
EVENT_NAMES: Vocabulary = {
    role: names.split()
    for role, names in {
        "post": "post_id post tweet_id status_id comment_id message_id id_str id mid uri node_id node "
        "child_id child",
        "parent": "parent_id parent parent_post_id parent_post parent_tweet_id parent_uri parent_mid",
        "cascade": "cascade_id cascade root_id root_post_id root_tweet_id source_tweet_id thread_id "
        "thread conversation_id",
        "user": "user_id user_id_str author_id account_id uid user author account username screen_name "
        "user_screen_name author_name handle did",
        "time": "time unix_timestamp timestamp created_at created_utc datetime posted_at published_at "
        "post_time created_time created timestamp_ms timestamp_utc time_utc unix_time epoch ts date delay",
        "kind": "kind post_type tweet_type type",
        "repost": "referenced_tweets.retweeted.id retweeted_status_id_str retweeted_status_id "
        "retweeted_tweet_id retweet_status_id retweeted_id retweet_of repost_of reblog_of_id "
        "retweeted_status retweeted_tweet",
        "reply": "referenced_tweets.replied_to.id in_reply_to_status_id_str in_reply_to_status_id "
        "in_reply_to_tweet_id in_reply_to_id in_reply_to reply_to_status_id reply_to_id reply_to "
        "replied_to_id",
        "quote": "referenced_tweets.quoted.id quoted_status_id_str quoted_status_id quoted_tweet_id "
        "quoted_id quote_of quoted_status quoted_tweet",
        **{fact: fact for fact in FACTS},
    }.items()
}
#: Columns that point at a parent and tell the kind too, in the order in which they win.
POINTERS = ("repost", "reply", "quote")

LABEL_NAMES: Vocabulary = {
    "cascade": [*EVENT_NAMES["cascade"], "tweet_id", "post_id", "post", "id", "source_id", "root"],
    "label": ["label", "labels", "veracity", "class", "verdict", "rating"],
    "story": ["story", "story_id", "claim_id", "claim"],
}


def key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def keys(vocabulary: Vocabulary) -> frozenset[str]:
    return frozenset(key(name) for names in vocabulary.values() for name in names)


#: Every name that marks a row as a header.
KNOWN = keys(EVENT_NAMES) | keys(LABEL_NAMES)


def header_row(rows: Iterable[Sequence[str]], stated: Collection[str] = ()) -> int | None:
    """The position of the first row with the most known column names, so that titles above it are passed."""
    known = KNOWN | {key(name) for name in stated if name}
    scores = [len(known.intersection(key(cell[:100]) for cell in row)) for row in rows]
    return scores.index(max(scores)) if any(scores) else None


def match(
    header: Sequence[str], vocabulary: Vocabulary, file: str, stated: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The header's name for each role that it has. `stated` overrides the usual names."""
    by_key: dict[str, list[str]] = {}
    for name in header:
        by_key.setdefault(key(name), []).append(name)
    roles: dict[str, str] = {}
    stated = stated or {}
    for role, name in stated.items():
        if role not in vocabulary:
            raise OptionError(f"--column names {role!r}. Give post, parent, cascade, user, time or kind.")
        if name:
            if name not in header and key(name) not in by_key:
                raise InputError(f"{file} has no column {name!r} for --column {role}. {listing(header)}")
            roles[role] = name if name in header else by_key[key(name)][0]
    for role, usual in vocabulary.items():
        if role in stated:
            continue
        # Beside author_id, twarc-csv has an author.id, which is the profile's.
        found = (_closest(by_key.get(key(name), []), name) for name in usual)
        names = next((names for names in found if names and names[0] not in roles.values()), None)
        if names and len(names) > 1:
            raise InputError(
                f"{file} has {len(names)} columns named {names[0]!r}. Rename or remove the wrong one."
            )
        if names:
            roles[role] = names[0]
    return roles


def _closest(titles: list[str], name: str) -> list[str]:
    return [title for title in titles if title.strip().casefold() == name] or titles


def refuse_near_misses(
    unused: Iterable[str], absent: Iterable[str], vocabulary: Vocabulary, file: str
) -> None:
    """Refuse a column that looks meant for an `absent` role. Ignored, it would change the result unseen."""
    usual = [(role, key(name)) for role in absent for name in vocabulary[role]]
    for name in unused:
        typed = key(name)
        for role, meant in usual:
            if _is_slip(typed, meant) or (role == meant == "parent" and _suggests_parent(typed)):
                fix = f"Rename it to {role}"
                if vocabulary is EVENT_NAMES:
                    role = "parent" if role in POINTERS else role
                    fix = f"Rename it, or give --column {role}={name}, or --column {role}= if there is none"
                raise InputError(f"{file} has no {role} column, but {name!r} looks like one. {fix}.")


def _suggests_parent(typed: str) -> bool:
    """A missed parent column turns every tree into a star, so far more than a slip counts."""
    verb = r"(in)?(repl|retweet|repost|reshar|shar|forward|quot|reblog)(y|ied|e?d?)"
    link = rf"{verb}(from|of|to)(post|tweet)?(id)?"
    pointer = rf"{link}|({verb}|referenced|original|source)(post|tweet|status)?id"
    if typed.startswith("parent") or typed.endswith("parentid") or re.fullmatch(pointer, typed):
        return True
    return bool(difflib.get_close_matches(typed, ["parent", "parentid"], cutoff=0.8))


def _is_slip(typed: str, meant: str) -> bool:
    """Whether one letter was dropped, added or changed, or two neighbours were swapped."""
    if len(meant) < 4 or abs(len(typed) - len(meant)) > 1 or typed == meant:
        return False
    while typed and meant and typed[0] == meant[0]:
        typed, meant = typed[1:], meant[1:]
    while typed and meant and typed[-1] == meant[-1]:
        typed, meant = typed[:-1], meant[:-1]
    return max(len(typed), len(meant)) == 1 or (len(typed) == 2 and typed == meant[::-1])


def listing(header: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in header[:12])
    return f"Its columns are {shown}{' and more' if len(header) > 12 else ''}."
