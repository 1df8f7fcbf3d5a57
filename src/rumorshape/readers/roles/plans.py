"""What to make of an event table's header: the role of each column, or why the table cannot be read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from rumorshape.errors import InputError
from rumorshape.events import FACTS
from rumorshape.readers import formats
from rumorshape.readers.files import UnrecognisedError
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.roles import names as headers
from rumorshape.readers.roles.names import EVENT_NAMES, POINTERS
from rumorshape.readers.shapes import Layout

#: Names that claim a role as strongly as any other. A `date` or a `delay` is expected beside a time.
_RIVALS = {
    "post": EVENT_NAMES["post"],
    "time": ("timestamp", "created_at", "created_utc", "datetime", "posted_at", "published_at", "post_time"),
}
_EDGE_ENDS = (("source", "target"), ("from", "to"), ("src", "dst"), ("sourceid", "targetid"))


@dataclass(frozen=True)
class Plan:
    #: The header's name for each role.
    roles: dict[str, str]
    layout: Layout | None
    #: The header's name for each of the layout's own columns.
    extras: dict[str, str]
    #: A column of dates, in case the times are only times of day.
    date: str | None
    #: For `post` and `time`, the other columns that have one of the role's usual names.
    rivals: dict[str, list[str]]
    #: In a table of parents without cascades, the unused columns, of which one may hold them after all.
    spare: list[str]
    #: Some column names each post's parent.
    linked: bool
    #: The whole table is one cascade.
    single: bool
    #: The cascade column may be X's conversation id.
    conversations: bool

    @property
    def wanted(self) -> list[str]:
        others = chain(filter(None, [self.date]), *self.rivals.values())
        return list(dict.fromkeys([*self.roles.values(), *self.extras.values(), *others]))


def plan_columns(header: Sequence[str], file: str, options: ReadOptions, *, growing: bool = False) -> Plan:
    try:
        return _plan(header, file, options, growing)
    except InputError as error:
        # With under two familiar names, it is more likely some other table than a faulty event table.
        names = {headers.key(name) for name in header}
        stated = {role for role, name in options.columns.items() if name and headers.key(name) in names}
        usual = {role for role, usual in EVENT_NAMES.items() if not names.isdisjoint(map(headers.key, usual))}
        if len((stated | usual) - set(FACTS)) < 2:
            raise UnrecognisedError(str(error)) from None
        raise


def _plan(header: Sequence[str], file: str, options: ReadOptions, growing: bool) -> Plan:
    stated, columns = options.columns, headers.listing(header)
    by_key = {headers.key(title): title for title in header}
    roles = headers.match(header, EVENT_NAMES, file, stated)
    if "parent" in stated:
        roles = {role: title for role, title in roles.items() if role not in POINTERS or role in stated}
    linked = any(role in roles for role in ("parent", *POINTERS))
    layout = next((layout for layout in formats.LAYOUTS if layout.name == options.format), None)
    if options.format is None and "parent" not in roles:
        layout = next((layout for layout in formats.LAYOUTS if layout.recognises(set(by_key), linked)), None)

    unused = [title for title in header if title and title not in roles.values()]
    absent = [role for role in ("time", "post", "cascade", "user", "kind") if role not in {*roles, *stated}]
    if not linked and "parent" not in stated and not layout:
        absent += ["parent", *POINTERS]
        _refuse_edge_list(by_key, file)
    headers.refuse_near_misses(unused, absent, EVENT_NAMES, file)
    if "time" not in roles:
        raise InputError(
            f"{file} has no time column, and a cascade cannot be judged without times. {columns} "
            "Name one with --column time=NAME."
        )
    if linked and "post" not in roles:
        raise InputError(f"{file} has parents but no post column. {columns} Name it with --column post=NAME.")
    untied = not linked and "cascade" not in roles
    # A bare list of times, with or without accounts, can only be one cascade.
    single = untied and ("cascade" in stated or not (unused or "post" in roles))
    if untied and not single and not growing:
        raise InputError(
            f"{file} has neither a parent nor a cascade column, so nothing ties its posts together. "
            f"{columns} Give --column parent=NAME or --column cascade=NAME, or --column cascade= if it is "
            "all one cascade."
        )

    extras = {extra: by_key.get(headers.key(extra)) for extra in (layout.extras if layout else ())}
    return Plan(
        roles,
        layout,
        extras={extra: title for extra, title in extras.items() if title},
        date=by_key["date"] if by_key.get("date") in unused else None,
        rivals={}
        if layout
        else {role: _rivals(role, roles, unused) for role in _RIVALS if role in roles and role not in stated},
        spare=unused if linked and not layout and "cascade" not in {*roles, *stated} else [],
        linked=linked,
        single=single,
        conversations="cascade" not in stated and _is_conversation(roles),
    )


def _rivals(role: str, roles: dict[str, str], unused: Sequence[str]) -> list[str]:
    usual = {headers.key(name) for name in _RIVALS[role]}
    # A `date` may hold only the day, with the rest in a column of any name.
    by_day = role == "time" and headers.key(roles["time"]) == "date"
    return [
        title
        for title in unused
        if headers.key(title) in usual
        or (by_day and re.search("time(?!zone)|hour|delay", headers.key(title)))
    ]


def _refuse_edge_list(by_key: dict[str, str], file: str) -> None:
    """Tools disagree on which way an edge runs, and on whether its ends are posts or accounts."""
    for tail, head in _EDGE_ENDS:
        if tail in by_key and head in by_key:
            raise InputError(
                f"{file} looks like a list of edges. If they run from a post to its reshare, give --column "
                f"parent={by_key[tail]} --column post={by_key[head]}, or else swap the two. A root needs "
                "a row too, with its time and no parent. If they are not edges, give --column parent=."
            )


def _is_conversation(roles: dict[str, str]) -> bool:
    name = headers.key(roles.get("cascade", ""))
    return name == "conversationid" or (name == "threadid" and "repost" in roles)
