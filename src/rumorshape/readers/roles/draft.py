"""`Draft`: the roles of a table's columns while they are being checked against the values."""

import shlex
from collections.abc import Mapping, Sequence
from typing import NoReturn

from rumorshape.errors import InputError
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.roles.layouts import Layout
from rumorshape.readers.roles.names import EVENT_NAMES, LINKING, OBSERVED, POINTERS, ROLES, key
from rumorshape.readers.roles.sample import Links, Sample
from rumorshape.readers.tables import Table

#: Fewer rows than this can be odd by chance.
FEW = 10
_ADDRESS_NAMES = {key(name) for role in ("post_link", "shared_link") for name in EVENT_NAMES[role]}
#: A table in which every column already has a role is checked on a tenth of the sample, or on this many rows.
_FEWEST_CHECKED = 200


class UnclearTableError(InputError):
    """A table that can be read once the user has said which column is which."""

    def __init__(self, message: str, roles: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        #: The column for each role, as far as it was worked out.
        self.roles = dict(roles or {})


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
        rows = table.sample()
        if not self.unused:
            rows = rows.head(max(_FEWEST_CHECKED, rows.height // 10))
        self.sample = Sample(rows, table.name, options)

    @property
    def pointers(self) -> list[str]:
        return [self.roles[role] for role in LINKING if role in self.roles]

    @property
    def unused(self) -> list[str]:
        """The columns with no part in the trees. They include counts and text, which may be misnamed ids."""
        used = {title for role, title in self.roles.items() if role in (*ROLES, *POINTERS, *OBSERVED)}
        return [title for title in dict.fromkeys(self.table.header) if title and title not in used]

    def is_open(self, role: str) -> bool:
        """Whether the role has no column, and the user did not say that it has none."""
        return role not in self.roles and role not in self.stated

    def named(self, usual: Sequence[str]) -> list[str]:
        """The unused columns that have one of the `usual` names."""
        wanted = set(map(key, usual))
        return [title for title in self.unused if key(title) in wanted]

    def values(self, role: str) -> list[str | None]:
        return self.sample.ids(self.roles.get(role))

    def links(self, pointer: str, post: str | None = None) -> Links:
        """What the column `pointer` gives if the posts' ids are in `post`, by default their column so far."""
        if key(pointer) in _ADDRESS_NAMES and "://" in self.sample.first(pointer):
            return Links([])  # to share a post's address is not to reshare it
        cascade = self.roles.get("cascade")
        scope = None if cascade in (pointer, post) else cascade
        return self.sample.links(pointer, post or self.roles["post"], scope, self.roles.get("time"))

    def parents(self) -> dict[int, int]:
        """The row of each row's parent, where the sample has it."""
        return dict(pair for pointer in reversed(self.pointers) for pair in self.links(pointer).pairs)

    def assign(self, role: str, title: str) -> None:
        for other in [other for other, taken in self.roles.items() if taken == title]:
            del self.roles[other]
        self.roles[role] = title
        self.by_values.append(role)

    def refuse(self, problem: str, cell: tuple[str, int] | None = None) -> NoReturn:
        """Raise with `problem` after the table's name, or after the value of a `cell`: a title and a row."""
        where = self.table.name
        if cell:
            title, row = cell
            cells = self.sample.cells(title)
            where += f" line {cells.lines[row]}: {title} is {str(cells.values[row])[:80]!r},"
        raise UnclearTableError(f"{where} {problem}", self.roles)


def either(role: str, *titles: str) -> str:
    """The --column options that would give `role` to each of `titles`, quoted for a shell."""
    return " or ".join(f"--column {shlex.quote(f'{role}={title}')}" for title in titles)
