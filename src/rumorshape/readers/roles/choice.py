"""Which column takes which role. Names propose, values confirm, and what stays unclear is asked."""

from dataclasses import dataclass

from rumorshape.errors import InputError
from rumorshape.readers.files import UnrecognisedError
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.roles import names, pointers, timing
from rumorshape.readers.roles.draft import Draft, either
from rumorshape.readers.roles.layouts import Layout, find_layout
from rumorshape.readers.roles.names import EVENT_NAMES, KIND_WORDS, LINKING, ROLES
from rumorshape.readers.series.names import refuse_series
from rumorshape.readers.tables import Table, UnclearTableError


class UnfamiliarTableError(UnclearTableError, UnrecognisedError):
    """An unclear table with so few familiar names that, in a folder, it is taken for some other table."""


@dataclass(frozen=True)
class Choice:
    #: The header's name for each role.
    roles: dict[str, str]
    layout: Layout | None
    #: As in `Draft`.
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
    try:
        draft = Draft(table, names.match(table.header, vocabulary, table.name, stated), layout, options)
        choice = _confirmed(draft, growing)
    except InputError as error:
        if layout or names.familiar_roles(table.header, options.columns) > 1:
            raise
        if isinstance(error, UnclearTableError):
            raise UnfamiliarTableError(str(error), error.wanted, error.roles, error.header) from None
        raise UnrecognisedError(str(error)) from None
    for role in asked:  # each by itself, since the author may be the user's column too
        given = {role: options.columns[role]} if role in options.columns else None
        choice.roles.update(names.match(table.header, {role: shown[role]}, table.name, given))
    return choice


def _confirmed(draft: Draft, growing: bool) -> Choice:
    roles, evidence = draft.roles, draft.evidence
    is_judged = not draft.layout or draft.layout.general
    seeks_pointers = is_judged and draft.stated.isdisjoint(LINKING)
    if is_judged:
        timing.confirm_time(draft)
        pointers.confirm_post(draft)
        pointers.confirm_pointers(draft)
    if seeks_pointers and not draft.pointers:
        pointers.find_pointer(draft)
    elif seeks_pointers and "post" in roles:
        pointers.account_for_other_pointers(draft)
        if draft.unused and not draft.parents():
            pointers.find_pointer(draft)
    has_trees = is_judged and bool(draft.pointers) and "post" in roles
    if has_trees:
        timing.time_by_trees(draft)
        pointers.confirm_trees(draft)
    untied = not draft.pointers and "cascade" not in roles and not draft.layout
    single = untied and ("cascade" in draft.stated or _is_list_of_times(draft))
    _refuse_gaps(draft, untied=untied and not single and not growing)
    if is_judged:
        timing.refuse_other_times(draft)
        pointers.refuse_reused_ids(draft)
    if not draft.layout:
        _find_kind(draft)
    naming_posts = [role for role in ("cascade", *LINKING) if has_trees and role in roles]
    return Choice(
        roles,
        draft.layout,
        by_values=draft.by_values,
        trimmed=[role for role in naming_posts if evidence.needs_trimming(roles[role], roles["post"])],
        date=next(iter(draft.named(["date"])), None),
        unseen=[title for title in draft.unused if seeks_pointers and not any(evidence.ids(title))],
        linked=bool(draft.pointers),
        single=single,
        provisional=untied and not single,
        conversations=pointers.is_conversation(draft),
    )


def _is_list_of_times(draft: Draft) -> bool:
    """A bare list of times, with or without accounts, can only be one cascade."""
    if draft.unused or "post" in draft.roles:
        return False
    return "user" in draft.roles or bool(draft.evidence.times(draft.roles.get("time")))


def _find_kind(draft: Draft) -> None:
    for title in draft.unused:
        words = {value.lower() for value in set(draft.evidence.ids(title)) if value}
        if draft.is_open("kind") and len(words) > 1 and words <= KIND_WORDS.keys():
            draft.assign("kind", title)


def _refuse_gaps(draft: Draft, *, untied: bool) -> None:
    """Say at once everything that is missing, and every column that looks like a slip for a role."""
    gaps = {}
    if "time" not in draft.roles:
        gaps["time"] = (
            f"It has no time column: give {either('time', *timing.time_like(draft)[:3] or ['NAME'])}."
        )
    if "post" not in draft.roles and (draft.pointers or draft.layout or untied):
        gaps["post"] = f"It has no post column, which parents need: give {either('post', 'NAME')}."
    if untied:
        gaps["parent"] = (
            "It has neither a parent nor a cascade column to tie its posts together: give --column "
            "parent=NAME or --column cascade=NAME, or --column cascade= if it is all one cascade."
        )
    for role in ROLES if not draft.layout else ():
        usual = [name for alike in (LINKING if role == "parent" else [role]) for name in EVENT_NAMES[alike]]
        is_absent = draft.is_open(role) and not (role == "parent" and draft.pointers)
        if is_absent and (slip := names.near_miss(draft.unused, usual)):
            otherwise = "" if role == "time" else f", or --column {role}= if there is none"
            gaps[role] = (
                f"It has no {role} column, but {slip!r} looks like one: give {either(role, slip)}{otherwise}."
            )
    if gaps:
        listing = names.listing(draft.table.header)
        draft.ask(f"cannot be read as posts. {listing} {' '.join(gaps.values())}", list(gaps))
