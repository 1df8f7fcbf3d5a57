"""The story kernel against a slow, obvious twin on the event table."""

import numpy as np
import polars as pl
import pytest

import rumorshape as rs
from rumorshape.cascades.stories import Stories
from rumorshape.features import extract


def story(seed):
    random, rows = np.random.default_rng(seed), []
    for cascade, start in enumerate(
        np.cumsum(np.ceil(random.lognormal(4, 2, 70)).clip(max=5000)).astype(int)
    ):
        rows.append((cascade, f"{cascade}", None, int(random.integers(50)), start, "post"))
        for post in range(random.choice([0, 0, 0, 1, 8])):
            time, kind = start + int(random.integers(1, 9000)), random.choice(["repost", "reply"])
            rows.append((cascade, f"{cascade}-{post}", f"{cascade}", int(random.integers(300)), time, kind))
    table = pl.DataFrame(rows, ["cascade", "post", "parent", "user", "time", "kind"], orient="row")
    return table.with_columns(pl.col("time") - pl.col("time").min()).sort("time")


def naive(table):
    roots, responses = table.filter(kind="post"), table.filter(pl.col("kind") != "post")
    at, noticed = roots["time"].to_numpy(), table["time"][9]
    gaps, sizes = np.diff(at), responses["cascade"].value_counts()["count"].to_numpy()
    waits = responses.join(roots, on="cascade").select(pl.col("time") - pl.col("time_right")).to_numpy()
    return {
        "story_posts": table.height,
        "originals": len(at),
        "originals_1h": (at <= 3600).sum(),
        "originals_4h": (at <= 4 * 3600).sum(),
        "originals_once_noticed": ((at > noticed) & (at <= noticed + 3600)).sum(),
        "time_to_noticed": noticed,
        **{f"time_to_{count}_originals": at[count - 1] for count in (5, 10, 20, 50)},
        "time_to_half_originals": np.quantile(at, 0.5, method="higher"),
        "time_to_most_originals": np.quantile(at, 0.9, method="higher"),
        "original_gap": np.expm1(np.log1p(gaps).mean()),
        "original_gap_spread": np.log1p(gaps).std(),
        "original_gap_trend": np.corrcoef(np.log1p(gaps), np.log1p(at[1:]))[0, 1],
        "within_2s_share": (gaps <= 2).mean(),
        "within_1min_share": (gaps <= 60).mean(),
        "within_10min_share": (gaps <= 600).mean(),
        "originals_peak_minute": max(((at[1:] >= it) & (at[1:] <= it + 60)).sum() for it in at[1:]),
        "original_share": len(at) / table.height,
        "reshared_share": len(sizes) / len(at),
        "largest_cascade": sizes.max(),
        "largest_share": sizes.max() / sizes.sum(),
        "response_concentration": (sizes**2).sum() / sizes.sum() ** 2,
        "reply_share": (responses["kind"] == "reply").mean(),
        "response_wait": np.expm1(np.log1p(waits).mean()),
        "story_returning_share": 1 - table["user"].n_unique() / table.height,
        "repeated_original_share": 1 - roots["user"].n_unique() / len(at),
        "repeated_originals": len(at) - roots["user"].n_unique(),
    }


@pytest.mark.parametrize("seed", range(4))
def test_every_story_feature_equals_its_twin(seed):
    table = story(seed)
    cascades = rs.read(table.with_columns(pl.col("time") + 1_700_000_000), as_of="2025-01-01")
    merged = Stories.of(cascades, pl.Series(["s"] * len(cascades)))
    measured = extract(merged.posts, ["story"], np.inf).row(0, named=True)
    assert measured == pytest.approx(naive(table), rel=1e-3, abs=1e-3)
