"""Label names as people spell them, and the rule that a cascade has only one."""

from collections.abc import Sequence

import polars as pl

from rumorshape.errors import LabelError
from rumorshape.readers.tables import LINE, Column, Table, numbered, pick

#: What spreadsheets in other languages make of the labels true and false.
_BOOLEANS = {
    **dict.fromkeys(("wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "prawda", "истина"), "true"),
    **dict.fromkeys(("falsch", "faux", "falso", "onwaar", "fałsz", "ложь"), "false"),
}


def normalise(cells: Column) -> pl.Series:
    cells.refuse_undecoded()
    labels = cells.words().str.replace(r"^(\d+)[.,]0+$", "$1").str.replace(r"^rumou?rs?$", "rumor")
    labels = labels.str.replace(r"^non[\s_\-‐‑–]?rumou?rs?$", "non-rumor")
    return labels.replace(_BOOLEANS)


def label_lines(data: bytes, name: str) -> Table:
    """The ``label:cascade`` lines of a label.txt."""
    lines = pl.Series(data.decode("utf-8-sig", errors="replace").split("\n")).str.strip_chars()
    cells = Column(lines.alias("the text"), numbered(1, len(lines)), name)
    cells.refuse((lines != "") & ~lines.str.contains(r"^[^:]+:."), "which is not label:cascade. Correct it.")
    rows, header = lines.str.splitn(":", 2).struct.unnest(), ["label", "cascade"]
    return Table(name, "csv", header, lambda wanted: iter([pick(rows, header, wanted, cells.lines)]))


def merge(parts: Sequence[pl.DataFrame], needed: str = "label") -> pl.DataFrame:
    """One row per cascade that has the `needed` column. `LINE`, if there, says where a row is from."""
    rows = pl.concat([pl.DataFrame(schema={LINE: pl.String}), *parts], how="diagonal")
    rows = rows.drop_nulls(["cascade", needed])
    if rows["cascade"].is_duplicated().any():
        distinct = rows.unique(["cascade", needed], keep="first", maintain_order=True)
        clashes = distinct.filter(pl.col("cascade").is_duplicated())
        if clashes.height:
            cascade = clashes["cascade"][0]
            stated = clashes.filter(pl.col("cascade") == cascade).select(needed, LINE).head(2).rows()
            both = " and ".join(f"{value!r} ({where or 'an earlier input'})" for value, where in stated)
            raise LabelError(f"Cascade {cascade!r} has two different {needed} values: {both}. Keep one.")
        rows = rows.group_by("cascade", maintain_order=True).agg(pl.all().drop_nulls().first())
    return rows.select("cascade", needed, pl.exclude("cascade", needed, LINE))
