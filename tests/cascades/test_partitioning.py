"""Partitions on disk against one batch in memory, and the kernels that read text in place."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import rumorshape as rs
from rumorshape.cascades import loading, spill
from rumorshape.cascades.fingerprints import fingerprints
from rumorshape.cascades.grouping import number_cascades
from rumorshape.errors import LimitError, OutputError

NOON = 1_715_860_800


def messy_tables(seed):
    """Repeats that disagree, absent parents, cycles, parents of 0, and one table that names its cascades."""
    random = np.random.default_rng(seed)

    def ids(most):
        return pl.Series(random.integers(1 - seed % 2, most, 40)).cast(pl.String)

    def table():
        rows = pl.DataFrame({"post": ids(400), "parent": ids(450), "user": ids(50), "by": random.random(40)})
        parent = pl.when(pl.col("by") < 0.1).then(pl.lit("0")).when(pl.col("by") < 0.7).then("parent")
        time = NOON + pl.col("post").cast(pl.Int64) // 50
        return rows.select("post", "user", parent=parent, time=time)

    return [*(table() for _ in range(5)), table().with_columns(cascade=ids(400))]


@pytest.mark.parametrize("seed", range(6))
def test_a_spilled_input_gives_the_cascades_and_counts_of_one_in_memory(monkeypatch, seed):
    tables, columns = messy_tables(seed), {"post": "post", "parent": "parent"}
    held = rs.read(tables, columns=columns)
    monkeypatch.setattr(loading, "PARTITION_ROWS", 40)
    spilled = rs.read(tables, columns=columns)
    assert_frame_equal(spilled.info, held.info)
    for name in ("offsets", "parent", "delay", "account", "kind", "hung"):
        assert np.array_equal(getattr(spilled, name), getattr(held, name))
    counts = [
        {cause: entry.count for cause, entry in each.ledger.entries.items()} for each in (spilled, held)
    ]
    assert counts[0] == counts[1]


def test_a_flat_table_is_repaired_once_though_only_its_end_shows_that_it_is_flat(monkeypatch):
    repaired, repair = [], loading.repair
    monkeypatch.setattr(
        loading, "repair", lambda rows, jobs: repaired.append(rows.height) or repair(rows, jobs)
    )
    monkeypatch.setattr(loading, "PARTITION_ROWS", 100)
    stars = rs.simulate(20, 30).with_columns(parent=pl.when(pl.col("parent").is_not_null()).then("cascade"))
    parts = list(loading.partitions(list(stars.iter_slices(100))))
    assert len(repaired) > 1 and sum(repaired) == 600
    assert all(part.info["flat"].all() for part in parts)


def test_an_export_keeps_its_details_through_the_disk(shared, monkeypatch):
    exports = [
        shared / "formats" / name for name in ("x/v2_pages.jsonl", "x/v1.jsonl", "mastodon/timeline.json")
    ]
    held = rs.read(exports, show_text=True, shared_links=True)
    monkeypatch.setattr(loading, "PARTITION_ROWS", 20)
    assert_frame_equal(rs.read(exports, show_text=True, shared_links=True).info, held.info)


def test_a_cascade_too_large_to_hold_is_refused(monkeypatch):
    monkeypatch.setattr(loading, "PARTITION_ROWS", 10)
    monkeypatch.setattr(loading, "MOST_ROWS_IN_MEMORY", 50)
    with pytest.raises(LimitError, match="one cascade"):
        rs.read(rs.simulate(1, 100))


def test_a_full_temporary_folder_is_a_clear_error(tmp_path):
    with pytest.raises(OutputError, match="TMPDIR"):
        spill.Spill(tmp_path / "gone").put(pl.DataFrame({"post": [1]}))


def naive_fingerprint(id):
    data, mask = (id or "").encode(), 2**64 - 1
    state = len(data) * 0x9E3779B97F4A7C15 & mask
    for start in range(0, len(data), 8):
        state ^= int.from_bytes(data[start : start + 8], "little")
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & mask
        state = (state ^ state >> 27) * 0x94D049BB133111EB & mask
        state ^= state >> 31
    return state - (state >> 63 << 64)


texts = st.lists(st.none() | st.text("ab账", max_size=20), max_size=30)


@given(texts, texts, st.integers(0, 20))
def test_fingerprints_of_chunked_sliced_and_masked_text(one, other, start):
    ids = pl.concat([pl.Series(part, dtype=pl.String) for part in (one, other)], rechunk=False)
    masked = pl.select(pl.when(~ids.str.ends_with("b")).then(ids)).to_series()
    for each in (ids[start:], ids.reverse(), masked[start:]):
        assert fingerprints(each).tolist() == list(map(naive_fingerprint, each))


@given(st.text("ab", max_size=12), st.lists(st.text("ab账", min_size=1, max_size=12), min_size=1))
def test_cascades_are_numbered_in_order_of_id(prefix, endings):
    ids = [prefix + ending for ending in endings]
    names, _, number = number_cascades(pl.Series(ids))
    assert names.to_list() == sorted(set(ids))
    assert names.gather(number).to_list() == ids
