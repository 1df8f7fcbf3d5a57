"""A cascade's tree, laid out over time."""

from typing import Any

import altair as alt
import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.charts import canvas
from rumorshape.durations import Duration, to_hours
from rumorshape.errors import OptionError
from rumorshape.kernels import Flags, Indices, Ints, kernel

MOST_POSTS = 1500

_STEPS = {
    "Root": canvas.INK,
    "1 step away": canvas.SKY,
    "2 steps": canvas.BLUE,
    "3 or more": canvas.ORANGE,
}


def tree_chart(
    cascades: Cascades, cascade: str, *, horizon: Duration | None = None, most_posts: int = MOST_POSTS
) -> alt.LayerChart:
    """Who reshared whom, and when. A tree of more than `most_posts` is thinned, and says so."""
    if most_posts < 2:
        raise OptionError(f"most_posts is {most_posts}. Give 2 or more.")
    one = canvas.single(cascades, cascade)
    if horizon is not None:
        one = one.cut(to_hours(horizon))
    drawn = tables(one, 0, most_posts)
    subtitle = caption(int(one.sizes[0]), drawn["posts"].height, one.info["flat"][0])
    return canvas.filled(layout(), drawn, f"Cascade {cascade}", subtitle)


def caption(posts: int, drawn: int, flat: bool) -> str:
    count = f"{posts:,} {'post' if posts == 1 else 'posts'}."
    if drawn < posts:
        count = f"Thinned to {drawn:,} of {posts:,} posts, large branches first. Lines skip the rest."
    return count + (" The source does not say who reshared whom." if flat else "")


def tables(cascades: Cascades, position: int, most_posts: int = MOST_POSTS) -> canvas.Tables:
    """One row per post drawn, in time order. `parent` is the `row` of its nearest drawn ancestor."""
    posts = slice(cascades.offsets[position], cascades.offsets[position + 1])
    parent = cascades.parent[posts]
    kept = _thin(parent, most_posts)
    above, steps = _contract(parent, kept)
    row = _rows(above, _branch_sizes(above))
    minutes = (cascades.delay[posts][kept] / 60).round(2)
    return {
        "posts": pl.DataFrame({"row": row, "parent": row[above.clip(0)], "minutes": minutes, "steps": steps})
    }


def layout() -> Any:
    posts = (
        canvas.table("posts")
        .transform_calculate(distance=f"{list(_STEPS)}[min(datum.steps, {len(_STEPS) - 1})]")
        .encode(
            x="minutes:Q",
            y=alt.Y("row:Q", axis=None, scale=alt.Scale(nice=False, padding=8)),
            color=alt.Color("distance:N", scale=alt.Scale(domain=list(_STEPS), range=list(_STEPS.values()))),
        )
    )
    parents = alt.LookupData(alt.NamedData(name="posts"), key="row", fields=["minutes"])
    edges = (
        posts.transform_lookup("parent", from_=parents, as_=["parent_minutes"])
        .transform_joinaggregate(drawn="count()")
        .mark_rule(strokeWidth=0.7, opacity=alt.expr("clamp(6 / sqrt(datum.drawn), 0.15, 0.7)"))
        .encode(x2="parent_minutes:Q", y2="parent:Q")
    )
    dots = (
        posts.transform_joinaggregate(drawn="count()")
        .mark_circle(size=alt.expr("datum.steps ? clamp(4000 / datum.drawn, 10, 45) : 110"), opacity=1)
        .encode(
            x=canvas.time_axis(),
            order=alt.Order("steps:Q"),
            tooltip=[
                alt.Tooltip("minutes:Q", title="Minutes since the root", format=",.1f"),
                alt.Tooltip("steps:Q", title="Steps from the root"),
            ],
        )
    )
    description = "The cascade's tree, with time running from left to right"
    return canvas.styled(alt.layer(edges, dots, width=canvas.WIDTH, height=300, description=description))


def _thin(parent: Indices, most_posts: int) -> Flags:
    """The posts that head the largest branches, and a sample spread evenly over the order of posting."""
    if len(parent) <= most_posts:
        return np.ones(len(parent), np.bool_)
    kept = np.zeros(len(parent), np.bool_)
    heads = max(1, most_posts // 5)
    kept[np.argsort(-_branch_sizes(parent), kind="stable")[:heads]] = True
    others = np.flatnonzero(~kept)
    kept[others[np.linspace(len(others) - 1, 0, most_posts - heads).round().astype(np.int64)]] = True
    return kept


@kernel
def _branch_sizes(parent: Indices) -> Ints:
    size = np.ones(len(parent), np.int64)
    for post in range(len(parent) - 1, 0, -1):
        size[parent[post]] += size[post]
    return size


@kernel
def _contract(parent: Indices, kept: Flags) -> tuple[Indices, Ints]:
    """For each kept post, its nearest kept ancestor's place among them, and its depth in the whole tree."""
    nearest, depth = np.zeros(len(parent), np.int32), np.zeros(len(parent), np.int64)
    above, steps = np.full(len(parent), -1, np.int32), np.zeros(len(parent), np.int64)
    count = 1
    for post in range(1, len(parent)):
        depth[post] = depth[parent[post]] + 1
        nearest[post] = nearest[parent[post]]
        if kept[post]:
            above[count], steps[count] = nearest[post], depth[post]
            nearest[post] = count
            count += 1
    return above[:count], steps[:count]


@kernel
def _rows(parent: Indices, size: Ints) -> Ints:
    """A row for each post. Each branch takes a block of rows, on the emptier side of its parent."""
    below, above = np.zeros(len(parent), np.int64), np.zeros(len(parent), np.int64)
    block = np.zeros(len(parent), np.int64)  # where the branch starts, counted from its parent's row
    for post in range(1, len(parent)):
        up = parent[post]
        if below[up] < above[up]:
            below[up] += size[post]
            block[post] = -below[up]
        else:
            block[post] = above[up] + 1
            above[up] += size[post]
    row = below.copy()
    for post in range(1, len(parent)):
        row[post] += row[parent[post]] + block[post]
    return row
