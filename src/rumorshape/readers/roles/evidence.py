"""Columns are picked by name. Here their values may show that another one was meant."""

import polars as pl

from rumorshape.errors import InputError
from rumorshape.readers.roles.plans import Plan
from rumorshape.readers.tables import Column, TimeReader, column

#: Two clocks for one event may differ by a time zone, and by this much more in microseconds.
_SAME_CLOCK = 600_000_000
_MINUTE, _HOUR = 60_000_000, 3_600_000_000
_FEW_ROWS, _SAMPLE_ROWS = 10, 10_000


def refuse_wrong_columns(plan: Plan, chunk: pl.DataFrame, rows: pl.DataFrame, file: str) -> None:
    """Refuse a table in which an unused column of `chunk` may be the right one, and give other `rows`."""
    for role, titles in plan.rivals.items():
        for title in titles:
            if title in chunk and not chunk[title].dtype.is_nested():
                rival, chosen = column(chunk, title, file), plan.roles[role]
                faulty, problem = (_other_times if role == "time" else _better_ids)(rival, rows)
                options = f"--column {role}={title} or --column {role}={chosen}"
                rival.refuse(
                    faulty, f"{problem.format(repr(chosen))}. Say which holds each post's own: {options}."
                )
    if plan.spare:
        column(chunk, plan.roles["post"], file).refuse(
            _reused(rows.head(_SAMPLE_ROWS)),
            "which comes again at another time, as many ids do. If each cascade numbers its own posts, give "
            f"--column cascade=NAME (perhaps {plan.spare[0]}). If not, give --column cascade=.",
        )


def _reused(rows: pl.DataFrame) -> pl.Series:
    time = pl.col("time").to_physical()
    again = pl.col("post").is_not_null() & ((time.max() - time.min()).over("post") > _MINUTE)
    return rows.select(again & (again.sum() > max(_FEW_ROWS, rows.height // 4))).to_series()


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
    chosen = rows["time"].to_physical()
    if (chosen % (24 * _HOUR) == 0).all() and rival.text().n_unique() > chosen.n_unique():
        return rival.text().is_not_null(), "while {} has only days"
    problem = "which disagrees with {}"
    try:
        times = TimeReader().read(Column(rival.values.head(_SAMPLE_ROWS), rival.lines, rival.file))
    except InputError:
        return pl.Series([False]), problem
    gaps = times.to_physical() - chosen.head(_SAMPLE_ROWS)
    drift = pl.select((pl.lit(gaps) - pl.lit(gaps).median()).abs()).to_series()
    # Neither the change to summer time nor a few stray rows make another clock.
    apart = (drift > _SAME_CLOCK) & (drift != _HOUR)
    return apart & (10 * apart.sum() > apart.count()), problem
