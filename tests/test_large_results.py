import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rumorshape as rs
from rumorshape.api import ordering
from rumorshape.cascades import loading
from rumorshape.errors import OutputError

EXAMPLE = "examples/simulated.csv"


@pytest.fixture
def small_blocks(monkeypatch):
    for name, value in {"_HELD_ROWS": 5, "_BLOCK_ROWS": 4, "_BLOCKS_AT_ONCE": 3}.items():
        monkeypatch.setattr(ordering, name, value)


@pytest.mark.parametrize("seed", range(10))
def test_tables_merged_on_disk_are_in_the_order_of_one_stable_sort(seed, small_blocks):
    def sort(rows):
        return rows.sort("key", "table", maintain_order=True)

    random = np.random.default_rng(seed)
    tables = [
        sort(pl.DataFrame({"key": random.integers(0, 6, size), "table": number, "row": np.arange(size)}))
        for number, size in enumerate(random.integers(1, 40, 6))
    ]
    with ordering.in_order(tables, sort) as merged:
        assert "Parquet SCAN" in merged.explain()
        assert_frame_equal(merged.collect(), sort(pl.concat(tables)))


@pytest.mark.parametrize(
    ("function", "keywords"),
    [
        (rs.score, {}),
        (rs.score, {"rank": "suspicion"}),
        (rs.forecast, {}),
        (rs.extract_features, {"set": "graph"}),
        (rs.fit, {"model": "all", "horizon": "1h"}),
    ],
)
def test_a_result_that_waits_on_disk_is_written_as_a_small_one_is(
    function, keywords, small_blocks, monkeypatch, tmp_path
):
    expected, path = function(EXAMPLE, **keywords), tmp_path / "rows.parquet"
    monkeypatch.setattr(loading, "_MOST_CASCADES", 9)
    assert function(EXAMPLE, output=path, **keywords).rows() == [(str(path), expected.height)]
    assert_frame_equal(pl.read_parquet(path), expected)


@pytest.mark.parametrize("function", [rs.score, rs.forecast, rs.extract_features, rs.fit])
def test_an_output_never_replaces_the_input(function, tmp_path):
    path = tmp_path / "posts.csv"
    rs.simulate(2, size=5).write_csv(path)
    with pytest.raises(OutputError, match="is an input"):
        function(path, output=path)
