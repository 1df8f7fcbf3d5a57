from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rumorshape as rs
from rumorshape.errors import OptionError

IDS = ["a", "b", "<c>", "d"]


@pytest.fixture(scope="module")
def cascades():
    """Cascade k has k + 1 posts, an hour apart."""
    rows = [
        {
            "cascade": name,
            "post": f"{name}{post}",
            "parent": f"{name}0" if post else None,
            "time": post * 3600,
        }
        for size, name in enumerate(IDS, 1)
        for post in range(size)
    ]
    labels = pl.DataFrame({"cascade": ["a", "b", "d"], "label": ["false", "true", "false"]})
    return rs.read(pl.DataFrame(rows), labels, time_unit="s")[IDS]


@pytest.mark.parametrize(
    ("key", "positions"),
    [
        (1, [1]),
        (np.int32(-2), [2]),
        ([3, 0, 0], [3, 0, 0]),
        (np.array([-1, 1]), [3, 1]),
        (np.array([2], np.uint8), [2]),
        (range(2), [0, 1]),
        (slice(None, None, -2), [3, 1]),
        ([], []),
        ([True, False, False, True], [0, 3]),
        (pl.Series([True, None, False, True]), [0, 3]),
        (pd.Series([False, True, False, False]), [1]),
        ("<c>", [2]),
        (["d", "a", "d"], [3, 0, 3]),
        (pl.Series(["b", "a"]), [1, 0]),
        (pd.Series(["b", "a"]), [1, 0]),
        ((np.array([1, 2]), ...), [1, 2]),
    ],
)
def test_ids_posts_and_labels_stay_together(cascades, key, positions):
    chosen = cascades[key]
    assert chosen.ids.to_list() == chosen.labels["cascade"].to_list() == [IDS[p] for p in positions]
    assert chosen.delay.tolist() == [post * 3600 for p in positions for post in range(p + 1)]


def test_cascades_behave_as_a_sequence(cascades):
    assert [one.ids.item() for one in cascades] == IDS
    assert ("a" in cascades, "z" in cascades) == (True, False)
    assert cascades.take([0, -2]).sizes.tolist() == [1, 3]
    with pytest.raises(TypeError, match="CascadeFeatures"):
        np.asarray(cascades)


@pytest.mark.parametrize(
    ("key", "words"),
    [
        (4, "no position 4"),
        ([-5], "no position -5"),
        ("z", "no cascade 'z'"),
        ([True], "mask"),
        (0.5, "whole"),
    ],
)
def test_a_bad_key_names_its_cause(cascades, key, words):
    with pytest.raises(OptionError, match=words):
        cascades[key]


@pytest.mark.parametrize("horizon", ["90m", timedelta(minutes=90), 1.5, np.full(4, 1.5)])
def test_cut_takes_durations_and_hours(cascades, horizon):
    assert cascades.cut(horizon).sizes.tolist() == [1, 2, 2, 2]


@pytest.mark.parametrize("horizon", ["4", -1, np.nan, None, [1, 2]])
def test_a_bad_cut_says_what_to_give(cascades, horizon):
    with pytest.raises(OptionError, match="4h"):
        cascades.cut(horizon)


def test_the_platforms_count_goes_only_where_observation_is_shortened(cascades):
    info = cascades.info.with_columns(
        observed_hours=pl.Series([2, 5, 9, np.inf], dtype=pl.Float64), counted=7
    )
    assert replace(cascades, info=info).cut("5h").info["counted"].to_list() == [7, 7, None, None]


def test_a_notebook_shows_ids_as_text(cascades):
    page = cascades._repr_html_()
    assert "4 cascades, 10 posts" in page
    assert "&lt;c&gt;" in page and "<c>" not in page
