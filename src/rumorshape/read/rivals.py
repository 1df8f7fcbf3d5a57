"""Two columns with a usual name for one role. The names rank them, and the values may overrule that."""

import polars as pl

from rumorshape.errors import InputError
from rumorshape.read.cells import Column
from rumorshape.read.times import Clock

#: Two clocks for one event may differ by a time zone, and by this much more in microseconds.
_SAME_CLOCK = 10 * 60 * 1_000_000
_HOUR = 3_600_000_000
_SAMPLE_ROWS = 10_000


def refuse_rival(role: str, chosen: str, rival: Column, rows: pl.DataFrame) -> None:
    """Refuse the table if `rival` may be the `role`'s column, and would give other `rows` than `chosen`."""
    if rival.values.dtype.is_nested():
        return
    faulty, problem = _other_times(rival, rows) if role == "time" else _better_ids(rival, rows)
    options = f"--column {role}={rival.values.name} or --column {role}={chosen}"
    rival.refuse(faulty, f"{problem.format(repr(chosen))}. Say which holds each post's own: {options}.")


def _better_ids(rival: Column, rows: pl.DataFrame) -> tuple[pl.Series, str]:
    ids = rival.text()
    if "parent" in rows:
        parents = rows["parent"].drop_nulls().implode()
        if not rows["post"].is_in(parents).any() and (named := ids.is_in(parents)).any():
            return named, "which other rows name as their parent, while none names a value of {}"
    # As where post_id is the post that a comment is on, and id is the comment's.
    posts = rows.select(name for name in ("cascade", "post") if name in rows).n_unique()
    return ids.is_not_null() & (ids.n_unique() > 2 * posts), "and tells rows apart that have the same {}"


def _other_times(rival: Column, rows: pl.DataFrame) -> tuple[pl.Series, str]:
    if (rows["time"].to_physical() % (24 * _HOUR) == 0).all() and rival.text().n_unique() > rows[
        "time"
    ].n_unique():
        return rival.text().is_not_null(), "while {} has only days"
    problem = "which disagrees with {}"
    try:
        times = Clock().read(Column(rival.values.head(_SAMPLE_ROWS), rival.lines, rival.file))
    except InputError:
        return pl.Series([False]), problem
    gaps = times.to_physical() - rows["time"].head(_SAMPLE_ROWS).to_physical()
    drift = pl.select((pl.lit(gaps) - pl.lit(gaps).median()).abs()).to_series()
    # Neither the change to summer time nor a few stray rows make another clock.
    apart = (drift > _SAME_CLOCK) & (drift != _HOUR)
    return apart & (10 * apart.sum() > apart.count()), problem
