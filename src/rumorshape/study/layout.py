"""A summary's paragraphs, lists and tables, as plain text for a terminal and as HTML for a notebook."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

_WIDTH = 100


@dataclass(frozen=True)
class Table:
    #: The first is the header.
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


#: Text alone is a paragraph.
Block = str | Table | Bullets


def as_text(blocks: Sequence[Block]) -> str:
    return "\n\n".join(filter(None, map(_text, blocks)))


def as_html(blocks: Sequence[Block]) -> str:
    return "\n".join(map(_html, blocks))


def _text(block: Block) -> str:
    if isinstance(block, Table):
        widths = [max(map(len, column)) for column in zip(*block.rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in block.rows)
    if isinstance(block, Bullets):
        return "\n".join(_wrap(f"- {item}", "  ") for item in block.items)
    return _wrap(block)


def _wrap(text: str, indent: str = "") -> str:
    return textwrap.fill(text, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _html(block: Block) -> str:
    if isinstance(block, Table):
        header, *body = block.rows
        return f"<table><thead>{_row('th', header)}</thead>{''.join(_row('td', row) for row in body)}</table>"
    if isinstance(block, Bullets):
        return f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in block.items)}</ul>"
    return f"<p>{escape(block)}</p>"


def _row(tag: str, cells: Sequence[str]) -> str:
    inside = "".join(f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in cells)
    return f"<tr>{inside}</tr>"
