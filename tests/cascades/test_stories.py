"""Stories against a slow, obvious merge."""

import numpy as np
import polars as pl
import pytest

import rumorshape as rs
from rumorshape.cascades.columns import POST
from rumorshape.cascades.stories import Stories, story_of

DAY = 86_400


def table(seed):
    random, rows = np.random.default_rng(seed), []
    for cascade in range(60):
        start = 1_700_000_000 + int(random.choice([DAY, 40 * DAY]) * random.random()) // 600 * 600
        for post in range(int(random.choice([1, 1, 2, 6]))):
            time = start + post * int(random.integers(3)) * 600
            rows.append((f"c{cascade}", f"c{cascade}-{post}", f"c{cascade}-0" if post else None, time))
    events = pl.DataFrame(rows, ["cascade", "post", "parent", "time"], orient="row")
    names = pl.DataFrame({"cascade": [f"c{n}" for n in range(55)], "story": random.choice(list("aabc"), 55)})
    return events, names


def merged(events, names):
    cascades = rs.read(events, as_of="2025-01-01")
    return Stories.of(cascades, story_of(cascades, names))


@pytest.mark.parametrize("seed", range(6))
def test_a_story_starts_at_the_first_of_ten_posts_within_a_day(seed):
    events, names = table(seed)
    stories = merged(events, names)
    assert stories.alone.sum() == 5
    for (name,), posts in events.join(names, "cascade").group_by("story"):
        times = sorted(posts["time"])
        onset = next((n for n in range(len(times) - 9) if times[n + 9] - times[n] <= DAY), None)
        story, position = stories.posts[name], stories.posts.ids.index_of(name)
        assert story.delay.tolist() == [time - times[onset or 0] for time in times[onset:]]
        assert story.info["start"].dt.epoch("s").item() == times[onset or 0]
        assert (story.kind == POST).sum() == posts.filter(pl.col("time") >= times[onset or 0])[
            "parent"
        ].null_count()
        assert (story.parent < np.arange(len(story.parent))).all()
        noticed = np.nan if onset is None else (times[onset + 9] - times[onset]) / 3600
        np.testing.assert_allclose(stories.noticed_hours[position], noticed)


def test_stray_early_posts_do_not_move_a_story():
    events, names = table(0)
    strays = pl.DataFrame({"cascade": ["x", "y"], "post": ["x", "y"], "time": [1_400_000_000, 1_600_000_000]})
    with_strays = merged(
        pl.concat([events, strays], how="diagonal"),
        pl.concat([names, strays.select("cascade", story=pl.lit("a"))]),
    ).posts["a"]
    without = merged(events, names).posts["a"]
    assert with_strays.info.equals(without.info)
    assert np.array_equal(with_strays.delay, without.delay)


def test_a_cascade_without_a_story_never_joins_one_of_its_name():
    events, _ = table(0)
    stories = merged(events, pl.DataFrame({"cascade": ["c1", "c2"], "story": ["c0", "C0 "]}))
    assert len(stories) == 59
    assert stories.alone.sum() == 58
