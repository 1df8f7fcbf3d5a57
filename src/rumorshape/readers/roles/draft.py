"""The roles of a table's columns while they are being held against the values."""

import shlex
from collections.abc import Sequence
from typing import NoReturn

from rumorshape.readers.options import ReadOptions
from rumorshape.readers.roles.evidence import Evidence, Links
from rumorshape.readers.roles.layouts import Layout
from rumorshape.readers.roles.names import EVENT_NAMES, LINKING, OBSERVED, POINTERS, ROLES, key
from rumorshape.readers.tables import Table, UnclearTableError

#: Fewer rows than this can be odd by chance.
FEW = 10
_LINK_NAMES = {key(name) for role in ("post_link", "shared_link") for name in EVENT_NAMES[role]}
#: A table in which every column already has a role is confirmed by a tenth of the sample, or this many rows.
_FEWEST_JUDGED = 200


class Draft:
    def __init__(
        self, table: Table, roles: dict[str, str], layout: Layout | None, options: ReadOptions
    ) -> None:
        self.table, self.roles, self.layout = table, roles, layout
        #: The roles that the user named, which values do not overrule.
        self.stated = set(options.columns)
        #: The roles that values gave, against the names or without their help.
        self.by_values: list[str] = []
        if "parent" in self.stated:
            for role in set(POINTERS) - self.stated:
                roles.pop(role, None)
        sample = table.sample()
        if not self.unused:
            sample = sample.head(max(_FEWEST_JUDGED, sample.height // 10))
        self.evidence = Evidence(sample, table.name, options)

    @property
    def pointers(self) -> list[str]:
        return [self.roles[role] for role in LINKING if role in self.roles]

    @property
    def unused(self) -> list[str]:
        """The columns with no part in the trees. One that is named for a count may still hold pointers."""
        used = {title for role, title in self.roles.items() if role in (*ROLES, *POINTERS, *OBSERVED)}
        return [title for title in dict.fromkeys(self.table.header) if title and title not in used]

    def is_open(self, role: str) -> bool:
        return role not in self.roles and role not in self.stated

    def named(self, usual: Sequence[str]) -> list[str]:
        """The unused columns that have one of the `usual` names."""
        wanted = set(map(key, usual))
        return [title for title in self.unused if key(title) in wanted]

    def values(self, role: str) -> list[str | None]:
        return self.evidence.ids(self.roles.get(role))

    def links(self, pointer: str, post: str | None = None) -> Links:
        """What the column `pointer` gives if the posts' ids are in `post`, by default their column so far."""
        if key(pointer) in _LINK_NAMES and "://" in next(filter(None, self.evidence.ids(pointer)), ""):
            return Links([], 0, certain=False, likely=False)  # to share a post's address is not to reshare it
        cascade = self.roles.get("cascade")
        scope = None if cascade in (pointer, post) else cascade
        return self.evidence.links(pointer, post or self.roles["post"], scope, self.roles.get("time"))

    def parents(self) -> dict[int, int]:
        """The row of each row's parent, where the sample has it."""
        return dict(pair for pointer in reversed(self.pointers) for pair in self.links(pointer).pairs)

    def assign(self, role: str, title: str) -> None:
        for other in [other for other, taken in self.roles.items() if taken == title]:
            del self.roles[other]
        self.roles[role] = title
        self.by_values.append(role)

    def ask(self, problem: str, wanted: Sequence[str], cell: tuple[str, int] | None = None) -> NoReturn:
        """Refuse the table. `problem` continues a sentence on it, or on the `cell` of a column and a row."""
        where = self.table.name
        if cell:
            title, row = cell
            cells = self.evidence.cells(title)
            where += f" line {cells.lines[row]}: {title} is {str(cells.values[row])[:80]!r},"
        raise UnclearTableError(f"{where} {problem}", wanted, self.roles, self.table.header)


def either(role: str, *titles: str) -> str:
    """The options that would give `role` to each of some columns, fit to paste into a shell."""
    return " or ".join(f"--column {shlex.quote(f'{role}={title}')}" for title in titles)
