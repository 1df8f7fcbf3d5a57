"""Mixed ages: cascades caught at random moments, as a desk meets them, with the posts that then followed."""

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades

YOUNGEST_HOURS, OLDEST_HOURS = 0.25, 48.0
#: A smaller cascade is not queued.
FEWEST_POSTS = 5
#: How many times each cascade is given a random age, by default.
DRAWS = 8

_COLUMNS = pl.Schema(
    {"draw": pl.Int64, "position": pl.Int64, "hours": pl.Float64, "posts": pl.Int64, "later_posts": pl.Int64}
)


def mixed_ages(cascades: Cascades, ahead_hours: float, seed: int, draws: int = DRAWS) -> pl.DataFrame:
    """``draw, position, hours, posts, later_posts``: in each draw, each cascade at a log-uniform age.

    A row is kept if the cascade then had `FEWEST_POSTS`, and its next `ahead_hours` were observed in full.
    """
    positions = np.flatnonzero((cascades.sizes >= FEWEST_POSTS) & ~cascades.info["incomplete"].to_numpy())
    usable, random = cascades.take(positions), np.random.default_rng(seed)
    unobserved_hours = usable.info["unobserved_hours"].fill_null(0).to_numpy()
    tables = [pl.DataFrame(schema=_COLUMNS)]
    for draw in range(draws):
        hours = YOUNGEST_HOURS * (OLDEST_HOURS / YOUNGEST_HOURS) ** random.random(len(usable))
        posts = usable.sizes_at(hours)
        later_posts = usable.sizes_at(hours + ahead_hours) - posts
        columns = [np.full(len(usable), draw), positions, hours, posts, later_posts]
        rows = pl.DataFrame(columns, _COLUMNS, orient="col")
        observed = (unobserved_hours <= hours) & (hours + ahead_hours <= usable.hours())
        tables.append(rows.filter(observed & (posts >= FEWEST_POSTS)))
    return pl.concat(tables)
