"""With what was observed held fixed, a cascade's results depend on that cascade alone."""

from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import rumorshape as rs

AS_OF = datetime(2025, 1, 1, tzinfo=UTC)
RESULTS = {
    "score": partial(rs.score, extrapolate=True),
    "features": partial(rs.extract_features, set="all"),
    "si": partial(rs.fit, model="si"),
    "seiz": partial(rs.fit, model="seiz"),
}


@pytest.mark.parametrize("name", RESULTS)
@settings(max_examples=4)
@given(
    seed=st.integers(0, 1000), edges=st.sampled_from(["observed", "flat"]), hours=st.sampled_from([1, 4, 48])
)
def test_results_do_not_change(name, seed, edges, hours):
    def run(events, as_of=AS_OF, jobs=None):
        rows = RESULTS[name](events, horizon=f"{hours}h", as_of=as_of, edges=edges, jobs=jobs)
        return rows.drop("posted", strict=False).sort("cascade")

    # Whole seconds, so that many posts tie.
    events = rs.simulate(8, seed=seed).with_columns(pl.col("time").dt.truncate("1s"))
    shift = timedelta(days=-400, hours=7, seconds=13)
    within = pl.col("time") <= pl.col("time").min().over("cascade") + timedelta(hours=hours)
    renamed = events.with_columns(
        ("x" + pl.col(column)).alias(column) for column in ("post", "parent", "user")
    )
    expected = run(events)
    for variant in (
        run(events.sample(fraction=1, shuffle=True, seed=seed)),
        pl.concat([run(events.filter(cascade="c1")), run(events.remove(cascade="c1"))]),
        run(events.with_columns(pl.col("time") + shift), AS_OF + shift),
        run(events.filter(within)),
    ):
        assert_frame_equal(variant, expected, check_exact=True)
    assert_frame_equal(run(renamed), expected)


@pytest.mark.parametrize("name", RESULTS)
def test_results_do_not_change_with_jobs(name):
    events = rs.simulate(1500)
    assert_frame_equal(RESULTS[name](events, jobs=1), RESULTS[name](events, jobs=3), check_exact=True)


def test_fits_and_features_are_row_for_row_with_the_cascades():
    cascades = rs.read(rs.simulate(4)).take(np.array([2, 0, 3]))
    for function in (rs.fit, rs.extract_features):
        assert function(cascades)["cascade"].to_list() == ["c3", "c1", "c4"]
