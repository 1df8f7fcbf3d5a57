from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rumorshape.cascades import Cascades
from rumorshape.errors import LabelError, OptionError
from rumorshape.events import TIME
from rumorshape.validation import splits


def roots(days, **columns):
    """Cascades of one post each, so many days after a Monday."""
    count = len(days)
    monday = datetime(2024, 1, 1, tzinfo=UTC)
    start = pl.Series([None if day is None else monday + timedelta(day) for day in days], dtype=TIME)
    info = pl.DataFrame({"cascade": [f"c{n}" for n in range(count)], "start": start})
    labels = info.select("cascade", label=pl.lit("x")).hstack(pl.DataFrame(columns))
    zeros = np.zeros(count)
    return Cascades(info, np.arange(count + 1), zeros - 1, zeros, zeros, zeros, labels)


def test_a_cascade_without_a_story_is_its_own_even_if_a_story_has_its_name():
    groups = splits.groups_by(roots([0] * 5, story=["s", None, "s", None, "c1"]))
    assert groups[0] == groups[2]
    assert len(set(groups)) == 4


def test_weeks_run_from_monday_to_sunday():
    assert splits.groups_by(roots([0, 6.9, 7, -0.1]), "week").tolist() == [1, 1, 2, 0]


def test_the_default_is_story_then_week_then_random():
    assert splits.default_split(roots([0, 9], story=["a", None])) == "story"
    assert splits.default_split(roots([0, 9], story=[None, None])) == "week"
    assert splits.default_split(roots([0, 1])) == "random"
    assert splits.default_split(roots([None, None])) == "random"


def test_a_split_that_cannot_be_made_says_why():
    with pytest.raises(OptionError, match="no dates"):
        splits.groups_by(roots([None, None]), "week")
    with pytest.raises(OptionError, match=r"no such column.*topic"):
        splits.groups_by(roots([0, 1], topic=["a", "b"]), "topics")
    with pytest.raises(LabelError, match="one group"):
        splits.stratified_group_folds(np.array([0, 1]), np.array([3, 3]))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), max_size=80), st.integers(0, 9))
def test_folds_keep_groups_whole_are_never_empty_and_ignore_row_order(rows, seed):
    labels, groups = np.array([(0, 0), (1, 1), *rows]).T
    folds = splits.stratified_group_folds(labels, groups, 5, seed)
    assert all(len(set(folds[groups == group])) == 1 for group in groups)
    assert set(folds) == set(range(min(5, len(set(groups)))))
    order = np.random.default_rng(seed).permutation(len(labels))
    assert (splits.stratified_group_folds(labels[order], groups[order], 5, seed) == folds[order]).all()


def test_folds_share_each_label_evenly_among_uneven_groups():
    sizes = np.random.default_rng(0).geometric(0.15, size=200)
    groups = np.repeat(np.arange(200), sizes)
    labels = groups % 4
    first, second = (splits.stratified_group_folds(labels, groups, 5, seed) for seed in (0, 1))
    for label in range(4):
        assert np.ptp(np.bincount(first[labels == label])) <= 4
    assert (first != second).mean() > 0.5
