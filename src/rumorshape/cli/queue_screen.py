"""The queue on a terminal."""

from typing import TYPE_CHECKING, Any

from rumorshape.cli.terminal import as_table, printable, say, say_hidden

if TYPE_CHECKING:
    import polars as pl

_ROWS = 10
_INDENT = 3


def show(queue: "pl.DataFrame", suspect: str) -> None:
    """The top rows. Beneath each are an id too long for the table, its link, its text and its reasons."""
    import polars as pl
    from rich.console import Console
    from rich.padding import Padding
    from rich.segment import SegmentLines
    from rich.text import Text

    console, top, key = Console(), queue.head(_ROWS), queue.columns[0]
    rows = top.rows(named=True)
    shown = pl.DataFrame([cells(place, row, key, suspect) for place, row in enumerate(rows, 1)])
    table = as_table(shown, console.width, right=("priority", "posts", "age"))
    if ids_beneath := len(table.columns) < shown.width:
        table = as_table(shown.drop(key), console.width, right=("priority", "posts", "age"))
    lines = console.render_lines(table, pad=False)
    console.print(SegmentLines(lines[: -top.height], new_lines=True))
    for line, row in zip(lines[-top.height :], rows, strict=True):
        console.print(SegmentLines([line], new_lines=True))
        # An address or an id is of use only whole, so the terminal is left to wrap it.
        for whole in (row[key] if ids_beneath else None, row["link"]):
            if whole:
                console.print(Text(" " * _INDENT + printable(whole).replace("\n", " ")), soft_wrap=True)
        said = ": ".join(row[name] for name in ("author", "text") if row.get(name))
        for words, style in (said, "italic"), (row["why"], "dim"):
            if words:
                text = Text(printable(words).replace("\n", " "), style=style)
                console.print(Padding(text, (0, 0, 0, _INDENT), expand=False))
    say("")
    say_hidden(rows=queue.height - top.height)


def say_statuses(queue: "pl.DataFrame", suspect: str) -> None:
    """How many rows have each status, with what would get them judged."""
    from rumorshape.detector import STATUSES

    counts = dict(queue["status"].value_counts().iter_rows())
    say(
        f"{counts.get('ok', 0):,} of {queue.height:,} rows have a probability of {suspect}. "
        f"This assumes that {queue['base_rate'][0]:.0%} are {suspect} (--base-rate)."
    )
    for name, status in STATUSES.items():
        if name in counts and name != "ok":
            say(f"{counts[name]:>9,} {name}. {status.remedy}")
    say("A score is a reason to look, not proof.")


def cells(place: int, row: dict[str, Any], key: str, suspect: str) -> dict[str, str]:
    from rumorshape.features import show

    probability, age = row[f"p_{suspect}"], row["age_hours"]
    judgement = "" if probability is None else f"{probability:.2f}"
    if row["status"] != "ok":
        judgement = f"{judgement} {row['status']}".strip()
    elif row["verdict"] == suspect:
        judgement += f" verdict: {suspect}"
    return {
        "#": str(place),
        key: row[key],
        "priority": f"{row['priority']:,.{0 if row['priority'] >= 10 else 1}f}",
        "to come (80%)": f"{row['to_come']:,.0f} ({row['to_come_low']:,.0f}-{row['to_come_high']:,.0f})",
        "posts": f"{max(row['posts_now'], row['platform_count'] or 0):,}",
        "age": "over" if age is None else show(age * 3600, "seconds"),
        f"p_{suspect}": judgement,
    }
