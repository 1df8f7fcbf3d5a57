"""Which column takes which role. Names propose, values confirm, and what stays unclear is asked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import polars as pl

from rumorshape.errors import InputError
from rumorshape.readers.files import UnrecognisedError
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.roles import names
from rumorshape.readers.roles.evidence import Evidence, Links
from rumorshape.readers.roles.layouts import Layout, find_layout
from rumorshape.readers.roles.names import EVENT_NAMES, KIND_WORDS, POINTERS, ROLES, key
from rumorshape.readers.series_names import refuse_series
from rumorshape.readers.tables import Table, UnclearTableError

_LINKING = ("parent", *POINTERS)
_EDGE_ENDS = (("source", "target"), ("from", "to"), ("src", "dst"), ("sourceid", "targetid"))
#: Names that claim the time as strongly as any other. A `date` or a `delay` is expected beside a time.
_STRONG_TIMES = (
    "timestamp",
    "created_at",
    "created_utc",
    "datetime",
    "posted_at",
    "published_at",
    "post_time",
)
#: Two clocks for one event may differ by a time zone, and by this much more in microseconds.
_SAME_CLOCK, _HOUR = 600_000_000, 3_600_000_000
#: Fewer rows than this can be odd by chance.
_FEW = 10


class UnfamiliarTableError(UnclearTableError, UnrecognisedError):
    """An unclear table with so few familiar names that, in a folder, it is taken for some other table."""


@dataclass(frozen=True)
class Choice:
    #: The header's name for each role.
    roles: dict[str, str]
    layout: Layout | None
    #: The roles that values gave, against the names or without their help.
    by_values: list[str]
    #: The roles whose values have `BEFORE_ID` to lose.
    trimmed: list[str]
    #: A column of dates, in case the times are only times of day.
    date: str | None
    #: Unused columns that are empty in the sample, and so could still turn out to hold pointers.
    unseen: list[str]
    #: Some column names each post's parent.
    linked: bool
    #: The whole table is one cascade.
    single: bool
    #: Nothing ties the posts together, but a header that is still growing may yet gain a parent.
    provisional: bool
    #: The cascade column may be X's conversation id.
    conversations: bool


def choose_columns(table: Table, options: ReadOptions, *, growing: bool = False) -> Choice:
    """The role of each of `table`'s columns, or an `UnclearTableError` that says what to name."""
    refuse_series(table.header, table.name, options.columns)
    layout = find_layout(table.header, options.format)
    vocabulary = dict(layout.vocabulary if layout else EVENT_NAMES)
    shown = {role: vocabulary.pop(role) for role in ("author", "text", "shared_link")}
    stated = {role: name for role, name in options.columns.items() if role not in shown}
    asked = ["author", "text"] * options.show_text + ["shared_link"] * options.shared_links
    roles: dict[str, str] = {}
    try:
        roles |= names.match(table.header, vocabulary, table.name, stated)
        choice = _Chooser(table, roles, layout, options).choose(growing)
    except InputError as error:
        familiar = names.familiar_roles(table.header, options.columns)
        if isinstance(error, UnclearTableError) and familiar < 2 and not layout:
            raise UnfamiliarTableError(str(error), error.wanted, error.roles, error.header) from None
        raise (error if familiar > 1 or layout else UnrecognisedError(str(error))) from None
    for role in asked:  # each by itself, since the author may be the user's column too
        given = {role: options.columns[role]} if role in options.columns else None
        roles |= names.match(table.header, {role: shown[role]}, table.name, given)
    return choice


class _Chooser:
    """Holds the `roles` that names proposed against the values, and changes them in place."""

    def __init__(
        self, table: Table, roles: dict[str, str], layout: Layout | None, options: ReadOptions
    ) -> None:
        self._table, self._roles, self._layout, self._stated = table, roles, layout, options.columns
        self._evidence = Evidence(table.sample(), table.name, options)
        self._by_values: list[str] = []
        if "parent" in self._stated:
            for role in set(POINTERS) - set(self._stated):
                roles.pop(role, None)

    def choose(self, growing: bool) -> Choice:
        roles, stated, evidence = self._roles, self._stated, self._evidence
        judged = not self._layout or self._layout.general
        seeks_pointers = judged and not any(role in stated for role in _LINKING)
        if judged:
            self._confirm_time()
            self._confirm_post()
            self._confirm_pointers()
        if seeks_pointers:
            self._use_other_pointers() if self._pointers else self._find_pointer()
        if judged and self._pointers and "post" in roles:
            self._confirm_links()
        # A bare list of times, with or without accounts, can only be one cascade.
        untied = not self._pointers and "cascade" not in roles and not self._layout
        is_list = (
            not self._unused
            and "post" not in roles
            and bool(evidence.times(roles.get("time")) or "user" in roles)
        )
        single = untied and ("cascade" in stated or is_list)
        self._refuse_gaps(untied=untied and not single and not growing)
        if judged:
            self._refuse_rival_times()
            self._refuse_reused_ids()
            self._find_kind()
        cascade = "" if "cascade" in stated else key(roles.get("cascade", ""))
        return Choice(
            roles,
            self._layout,
            by_values=self._by_values,
            trimmed=[
                role
                for role in ("cascade", *_LINKING)
                if judged
                and self._pointers
                and role in roles
                and evidence.needs_trimming(roles[role], roles["post"])
            ],
            date=self._date,
            unseen=[title for title in self._unused if seeks_pointers and not any(evidence.ids(title))],
            linked=bool(self._pointers),
            single=single,
            provisional=untied and not single,
            conversations=cascade == "conversationid" or (cascade == "threadid" and "repost" in roles),
        )

    @property
    def _pointers(self) -> list[str]:
        return [self._roles[role] for role in _LINKING if role in self._roles]

    @property
    def _unused(self) -> list[str]:
        """The columns with no part in the trees. One that is named for display may still hold pointers."""
        used = {title for role, title in self._roles.items() if role in (*ROLES, *POINTERS, *names.OBSERVED)}
        return [title for title in dict.fromkeys(self._table.header) if title and title not in used]

    @property
    def _date(self) -> str | None:
        return next((title for title in self._unused if key(title) == "date"), None)

    def _named(self, usual: Sequence[str]) -> list[str]:
        wanted = set(map(key, usual))
        return [title for title in self._unused if key(title) in wanted]

    def _links(self, pointer: str, post: str | None = None) -> Links:
        roles = self._roles
        cascade = roles.get("cascade") if roles.get("cascade") not in (pointer, post) else None
        return self._evidence.links(pointer, post or roles["post"], cascade, roles.get("time"))

    def _assign(self, role: str, title: str) -> None:
        for other in [other for other, taken in self._roles.items() if taken == title]:
            del self._roles[other]
        self._roles[role] = title
        self._by_values.append(role)

    def _ask(self, problem: str, *wanted: str, row: int | None = None, title: str = "") -> NoReturn:
        """Refuse the table, pointing at the cell in `row` of the column `title` if there is one."""
        where = self._table.name
        if row is not None:
            cells = self._evidence.cells(title)
            where += f" line {cells.lines[row]}: {title} is {str(cells.values[row])[:80]!r},"
        raise UnclearTableError(f"{where} {problem}", wanted, self._roles, self._table.header)

    def _confirm_time(self) -> None:
        """A column that is named for the time and holds none gives way to one that is and does."""
        others = [] if "time" in self._stated else self._named(_STRONG_TIMES)
        if others and not self._date and not self._evidence.times(self._roles.get("time")):
            for title in [title for title in others if self._evidence.times(title)][:1]:
                self._assign("time", title)

    def _confirm_post(self) -> None:
        """The posts' ids are what the pointers name."""
        roles, evidence = self._roles, self._evidence
        if "post" in self._stated or not self._unused:
            return
        named, post, cascade = self._named(EVENT_NAMES["post"]), roles.get("post"), roles.get("cascade")

        def found(title: str) -> list[Links]:
            return [self._links(pointer, title) for pointer in self._pointers]

        own = found(post) if post else []
        enough = (2 if all(links.backward < 0.05 for links in own) else 1) * sum(
            links.forward for links in own
        )
        better = [
            title
            for title in (self._unused if self._pointers and enough < evidence.height else [])
            if (title in named or evidence.could_be_posts(title, cascade))
            and sum(links.forward for links in found(title) if links.likely) > enough
        ]
        if better and (better[0] in named or (len(better) == 1 and not post)):
            self._assign("post", better[0])
        elif better:
            options = " or ".join(f"--column post={title}" for title in [*better, *filter(None, [post])])
            self._ask(
                f"has parents that are values of {better[0]!r}. Say which holds each post's id: {options}.",
                "post",
            )
        # As where post_id is the post that a comment is on, and id is the comment's.
        for title in named if post and not better and not self._layout else []:
            if evidence.distinct(title, cascade) > 2 * evidence.distinct(roles["post"], cascade):
                self._ask(
                    f"has a column {title!r} that tells rows apart which have the same {post!r}. Say which holds "
                    f"each post's id: --column post={title} or --column post={post}.",
                    "post",
                )

    def _confirm_pointers(self) -> None:
        """A column that is named as a pointer may hold accounts or a state."""
        roles, evidence = self._roles, self._evidence
        for role in _LINKING:
            if (
                role in self._stated
                or role not in roles
                or "post" not in roles
                or self._links(roles[role]).pairs
            ):
                continue
            values = set(evidence.ids(roles[role])) - {None}
            is_accounts = 2 * len(values.intersection(evidence.ids(roles.get("user")))) > len(values)
            is_accounts &= values.isdisjoint(evidence.ids(roles["post"]))
            if role != "parent" and (len(self._pointers) > 1 or self._layout):
                if is_accounts or not evidence.alike(roles[role], roles["post"]):
                    del roles[role]
            elif is_accounts:
                self._ask(
                    f"has accounts and not posts in {roles[role]!r}. Name the column of each post's parent with "
                    "--column parent=NAME, or give --column parent= if there is none.",
                    "parent",
                )

    def _find_pointer(self) -> None:
        """With no pointer by name, find a column whose values are the ids in another."""
        roles, evidence = self._roles, self._evidence
        self._refuse_edge_list()
        cascade, post = roles.get("cascade"), roles.get("post")
        suspects = [
            *self._unused,
            *(roles[role] for role in ("cascade", "user", "kind") if role in {*roles} - {*self._stated}),
        ]

        def pairs(posts: Sequence[str]) -> list[tuple[str, str, Links]]:
            tried = ((it, ids, self._links(it, ids)) for ids in posts for it in suspects if it != ids)
            return [
                (it, ids, links)
                for it, ids, links in tried
                if links.likely and (it != cascade or self._is_chained(it, links))
            ]

        found = pairs([post]) if post else []
        if not found and "post" not in self._stated and not self._layout:
            # The ids of posts may stand under an account's name.
            others = self._unused if post or "user" not in roles else [*self._unused, roles["user"]]
            found = pairs([title for title in others if evidence.could_be_posts(title, cascade)])
        if not found:
            return
        # Between two columns of mostly unique ids, each may seem to point at the other.
        found = [pair for pair in found if pair[2].backward < 0.5] or found
        pointer, ids, links = found[0]
        is_plain = len(found) == 1 and links.certain and links.backward < 0.05 and ids != roles.get("user")
        if not is_plain or post not in (None, ids):
            listed = " or ".join(
                f"--column parent={it}" + f" --column post={ids}" * (ids != post) for it, ids, _ in found[:4]
            )
            self._ask(
                f"which is another row's {ids}. If it names the post's parent, give {listed}; several columns "
                "can be given as repost, reply and quote. If none does, give --column parent=.",
                "parent", row=links.pairs[0][0], title=pointer,
            )  # fmt: skip
        self._assign("parent", pointer)
        if not post:
            self._assign("post", ids)

    def _is_chained(self, title: str, links: Links) -> bool:
        """Whether the posts that a column names name others in turn, as parents do and roots do not."""
        values = self._evidence.ids(title)
        chained = sum(values[other] not in (None, values[row]) for row, other in links.pairs)
        fewest = len(links.pairs) / 2 if key(title).startswith("cascade") else 0
        return chained > fewest and (links.certain or None in values)

    def _use_other_pointers(self) -> None:
        """Beside the pointers, a column of post ids must repeat them, name the roots, or be asked about."""
        roles, evidence = self._roles, self._evidence
        if "post" not in roles:
            return
        for title in self._unused:
            links = self._links(title)
            if not links.likely:
                continue
            ids, values, cascades = (
                evidence.ids(roles["post"]),
                evidence.pointers(title, roles["post"]),
                evidence.ids(roles.get("cascade")),
            )
            pointers = [evidence.pointers(pointer, roles["post"]) for pointer in self._pointers]
            new = [
                row
                for row, _ in links.pairs
                if all(values[row] != other[row] for other in (*pointers, cascades))
            ]
            if not new:
                continue
            known = dict(pair for pointer in reversed(self._pointers) for pair in self._links(pointer).pairs)
            strays = sum(values[row] != (values[other] or ids[other]) for row, other in known.items())
            if known and strays <= len(known) / 50 and not links.backward > 0.5:
                if "cascade" not in roles and "cascade" not in self._stated:
                    self._assign("cascade", title)
                groups = {
                    (cascade, value)
                    for cascade, value in zip(cascades, values, strict=True)
                    if cascade and value
                }
                if len(groups) == len(dict(groups)):
                    continue
            # Small numbers can be anything. They matter if they would add links, or depth to flat trees.
            is_flat = known.keys().isdisjoint(known.values())
            if (
                links.certain
                or known.keys().isdisjoint(new)
                or (is_flat and {row for row, _ in links.pairs} <= known.keys())
            ):
                keep = " ".join(f"--column {role}={roles[role]}" for role in _LINKING if role in roles)
                self._ask(
                    f"which is another post's id. If the column names parents, give it as --column parent={title}, "
                    f"or as repost, reply or quote beside the others. To leave it out, give {keep}.",
                    "parent", row=new[0], title=title,
                )  # fmt: skip

    def _confirm_links(self) -> None:
        """A parent is in its post's cascade, and comes before it."""
        roles, evidence = self._roles, self._evidence
        pairs = [pair for title in self._pointers for pair in self._links(title).pairs]

        def in_order(title: str | None) -> float:
            times = evidence.times(title)
            if not times or (len(set(times)) == 1 and len(pairs) >= _FEW):
                return 0
            return sum(
                (times[other] or 0) <= (times[row] or times[other] or 0) for row, other in pairs
            ) / len(pairs)

        time = roles.get("time")
        if (
            pairs
            and "time" not in self._stated
            and (not time or evidence.times(time))
            and in_order(time) < 0.75
        ):
            clocks = [title for title in self._time_like() if in_order(title) > 0.95]
            if len(clocks) == 1 and not time and not names.near_miss(self._unused, EVENT_NAMES["time"]):
                self._assign("time", clocks[0])
            elif clocks and time:
                self._ask(
                    f"has posts that follow their parents by {clocks[0]!r}, and not by {time!r}. Say which holds each "
                    f"post's own time: --column time={clocks[0]} or --column time={time}.",
                    "time",
                )
        if len(pairs) < _FEW:
            return
        pointer = self._pointers[0]
        if not self._stated.keys() & {"post", *_LINKING} and self._links(pointer).backward > 0.9:
            self._ask(
                f"has later posts in {pointer!r}, so it may be swapped with {roles['post']!r}. Say which is which with "
                "--column post=NAME --column parent=NAME.",
                "post", "parent",
            )  # fmt: skip
        if "cascade" in roles and "cascade" not in self._stated and key(roles["cascade"]) != "conversationid":
            ids, cascades = evidence.ids(roles["post"]), evidence.ids(roles["cascade"])
            is_own = cascades if "repost" in roles or self._layout else evidence.ids(None)
            apart = [
                row
                for row, other in pairs
                if cascades[row]
                and cascades[other]
                and cascades[row] != cascades[other]
                and is_own[row] != ids[row]
            ]
            if len(apart) > len(pairs) / 3:
                self._ask(
                    f"while its parent's is not, as in many rows. Give --column cascade= to follow the parents, or "
                    f"--column cascade={roles['cascade']} to keep the cascades apart.",
                    "cascade", row=apart[0], title=roles["cascade"],
                )  # fmt: skip

    def _time_like(self) -> list[str]:
        """The unused columns that hold times. An id of 18 digits would pass for nanoseconds."""
        evidence = self._evidence
        return [
            title
            for title in self._unused
            if re.search(r"\d.*[-/:.].*\d|^\d{9,16}$", next(filter(None, evidence.ids(title)), ""))
            and evidence.times(title)
        ]

    def _find_kind(self) -> None:
        if "kind" not in self._roles and "kind" not in self._stated and not self._layout:
            for title in self._unused:
                words = {value.lower() for value in set(self._evidence.ids(title)) if value}
                if len(words) > 1 and words <= KIND_WORDS.keys():
                    return self._assign("kind", title)
        return None

    def _refuse_edge_list(self) -> None:
        """Tools disagree on which way an edge runs, and on whether its ends are posts or accounts."""
        titles = {key(title): title for title in self._table.header}
        for tail, head in _EDGE_ENDS if not self._layout else ():
            if tail in titles and head in titles:
                self._ask(
                    f"looks like a list of edges. If they run from a post to its reshare, give --column "
                    f"parent={titles[tail]} --column post={titles[head]}, or else swap the two. A root needs "
                    "a row too, with its time and no parent. If they are not edges, give --column parent=.",
                    "parent", "post",
                )  # fmt: skip

    def _refuse_gaps(self, *, untied: bool) -> None:
        """Say at once everything that is missing, and every column that looks like a slip for a role."""
        roles = self._roles
        gaps = {}
        if "time" not in roles:
            guess = " or ".join(self._time_like()[:3]) or "NAME"
            gaps["time"] = f"It has no time column: give --column time={guess}."
        if (self._pointers or self._layout) and "post" not in roles:
            gaps["post"] = "It has parents but no post column: give --column post=NAME."
        if untied:
            gaps["parent"] = (
                "It has neither a parent nor a cascade column to tie its posts together: give --column parent=NAME"
                f"{' with --column post=NAME' * ('post' not in roles)}, or --column cascade=NAME, or --column "
                "cascade= if it is all one cascade."
            )
        for role in ROLES if not self._layout else ():
            usual = [name for it in (_LINKING if role == "parent" else [role]) for name in EVENT_NAMES[it]]
            is_absent = role not in self._stated and not (
                self._pointers if role == "parent" else role in roles
            )
            if is_absent and (slip := names.near_miss(self._unused, usual)):
                gaps[role] = (
                    f"It has no {role} column, but {slip!r} looks like one: give --column {role}={slip}"
                    + (f", or --column {role}= if there is none." if role != "time" else ".")
                )
        if gaps:
            listing = names.listing(self._table.header)
            self._ask(f"cannot be read as posts. {listing} {' '.join(gaps.values())}", *gaps)

    def _refuse_rival_times(self) -> None:
        """Two columns that are named for the time must agree, but for their zones."""
        evidence, chosen = self._evidence, self._roles["time"]
        # A `date` may hold only the day, with the rest in a column of any name.
        finer = [
            title
            for title in self._unused
            if key(chosen) == "date" and re.search("time(?!zone)|hour|delay", key(title))
        ]
        for title in [*self._named(_STRONG_TIMES), *finer] if "time" not in self._stated else []:
            own, other = (
                pl.Series(evidence.times(it) or [None] * evidence.height, dtype=pl.Int64)
                for it in (chosen, title)
            )
            gaps = other - own
            drift = (gaps - (gaps.median() or 0)).abs()
            # Neither the change to summer time nor a few stray rows make another clock.
            apart = (drift > _SAME_CLOCK) & (drift != _HOUR)
            only_days = (
                own.count()
                and (own % (24 * _HOUR) == 0).all()
                and len(set(evidence.ids(title))) > own.n_unique()
            )
            if only_days or 10 * apart.sum() > apart.count():
                self._ask(
                    f"which disagrees with {chosen!r}. Say which holds each post's own time: --column time={title} or "
                    f"--column time={chosen}.",
                    "time", row=apart.arg_max() or 0, title=title,
                )  # fmt: skip

    def _refuse_reused_ids(self) -> None:
        """A post's id is nearly unique. Rows that share one at different times would be taken for one post."""
        roles, height = self._roles, self._evidence.height
        if "post" not in roles or self._stated.keys() & {"cascade", "post"}:
            return
        again = self._evidence.reused(roles["post"], roles.get("cascade"), roles["time"])
        # With parents and nothing left that could tell cascades apart, repair takes the rows as repeats.
        if len(again) > max(_FEW, height // 4) and (self._unused or not self._pointers):
            perhaps = f" (perhaps {self._unused[0]})" if self._unused else ""
            self._ask(
                "which comes again at another time, as many ids do. If each cascade numbers its own posts, give "
                f"--column cascade=NAME{perhaps}. If not, say which column holds each post's id with --column "
                "post=NAME, or give --column post= if none does.",
                "cascade", "post", row=again[0], title=roles["post"],
            )  # fmt: skip
