"""The queue on a terminal."""

from typing import TYPE_CHECKING, Any

from rumorshape.cli.terminal import as_table, printable, say, say_hidden

if TYPE_CHECKING:
    import polars as pl
    from rich.console import Console, RenderableType

_NUMBERS = ("priority", "size", "age")
_ROWS = 10
_INDENT = 3


def show(queue: "pl.DataFrame", suspect: str) -> None:
    from rich.console import Console
    from rich.text import Text

    console, top = Console(), queue.head(_ROWS)
    for part in parts(top, suspect, console):
        # An address or an id is of use only whole, so the terminal is left to wrap it.
        console.print(part, soft_wrap=isinstance(part, Text))
    say("")
    say_hidden(rows=queue.height - top.height)


def parts(top: "pl.DataFrame", suspect: str, console: "Console") -> "list[RenderableType]":
    """The table's heading, then each row with its link, its text and its reasons beneath it.

    An id that is too long for the table goes beneath its row too.
    """
    import polars as pl
    from rich.padding import Padding
    from rich.segment import SegmentLines
    from rich.text import Text

    rows, key = top.rows(named=True), "story" if "story" in top.columns else "cascade"
    shown = pl.DataFrame([_cells(place, row, key, suspect) for place, row in enumerate(rows, 1)])
    table = as_table(shown, console.width, _NUMBERS)
    if ids_beneath := len(table.columns) < shown.width:
        table = as_table(shown.drop(key), console.width, _NUMBERS)
    lines = console.render_lines(table, console.options.update(height=None), pad=False)
    drawn: list[RenderableType] = [SegmentLines(lines[: -len(rows)], new_lines=True)]
    for line, row in zip(lines[-len(rows) :], rows, strict=True):
        drawn.append(SegmentLines([line], new_lines=True))
        # A link holds its post's id.
        named = ids_beneath and row[key].rpartition("/")[2] not in (row["link"] or "")
        drawn += [
            Text(" " * _INDENT + _one_line(whole)) for whole in (named and row[key], row["link"]) if whole
        ]
        said = ": ".join(row[name] for name in ("author", "text") if row.get(name))
        for words, style in (said, "italic"), (row["why"], "dim"):
            if words:
                drawn.append(Padding(Text(_one_line(words), style=style), (0, 0, 0, _INDENT), expand=False))
    return drawn


def _one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def say_statuses(queue: "pl.DataFrame", suspect: str) -> None:
    from rumorshape.detector.description import status_summary

    say(status_summary(queue, suspect))


def _cells(place: int, row: dict[str, Any], key: str, suspect: str) -> dict[str, str]:
    from rumorshape.features import show

    probability, age = row[f"p_{suspect}"], row["age_hours"]
    judgement = "" if probability is None else f"{probability:.2f}"
    if row["status"] != "ok":
        judgement = f"{judgement} {row['status']}".strip()
    elif row["verdict"] == suspect:
        judgement += f" verdict: {suspect}"
    # A platform counts the responses, without the root.
    size = max(row["posts_now"], (row["platform_count"] or 0) + 1)
    return {
        "#": str(place),
        key: row[key],
        "priority": f"{row['priority']:,.{0 if row['priority'] >= 10 else 1}f}",
        "to come (80%)": f"{row['to_come']:,.0f} ({row['to_come_low']:,.0f}-{row['to_come_high']:,.0f})",
        "size": f"{size:,}",
        "age": "over" if age is None else show(age * 3600, "seconds"),
        f"p_{suspect}": judgement,
    }
