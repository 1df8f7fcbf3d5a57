"""What was observed of each cascade, and that converting or partitioning an input keeps it."""

import math
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rumorshape as rs
from rumorshape.cascades import loading
from rumorshape.errors import InputError, LabelError, LimitError, OptionError

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)
EVENTS = pl.DataFrame(
    {
        "cascade": ["a", "a", "a", "b", "b"],
        "post": ["a", "a1", "a2", "b", "b1"],
        "parent": [None, "a", "a1", None, "b"],
        "time": [NOON + timedelta(hours=hours) for hours in (0, 1, 2, 9, 10)],
    }
)


def facts(source, name, **options):
    return rs.read(source, **options).info[name].to_list()


def test_observation_ends_at_the_latest_time_in_the_files_that_hold_the_cascade():
    assert facts(EVENTS, "observed_hours") == [10, 1]
    assert facts([EVENTS[:3], EVENTS[3:]], "observed_hours") == [2, 1]
    assert facts([EVENTS[:2], EVENTS[2:]], "observed_hours") == [10, 1]


def test_as_of_cuts_and_counts_later_posts():
    cascades = rs.read(EVENTS, as_of="2024-05-01T15:30+02:00")
    assert cascades.info["observed_hours"].to_list() == [1.5]
    assert cascades.sizes.tolist() == [2]
    assert cascades.ledger.count("posts after the end of observation") == 3


def test_results_use_the_shorter_of_the_window_and_the_horizon():
    features = rs.extract_features(EVENTS, "graph", horizon="90m")
    assert features.select("hours", "users").rows() == [(1.5, 2), (1, 2)]


def test_since_marks_older_roots():
    assert facts(EVENTS, "start_missed") == [False, False]
    assert facts(EVENTS, "start_missed", since=NOON + timedelta(hours=1)) == [True, False]


def test_edges_are_flat_unless_a_reshare_has_a_reshare_as_its_parent():
    assert facts(EVENTS, "flat") == [False, False]
    assert facts(EVENTS, "flat", edges="flat") == [True, True]
    assert facts(EVENTS.drop("parent"), "flat") == [True, True]
    assert facts(EVENTS.filter(pl.col("post") != "a2"), "flat") == [True, True]
    assert facts([EVENTS[:3], EVENTS[3:]], "flat") == [False, True]
    only_replies_are_deep = pl.Series(["post", "reply", "reply", "post", "repost"])
    assert facts(EVENTS.with_columns(kind=only_replies_are_deep), "flat") == [True, True]


def test_roots_at_zero_mean_no_calendar_and_complete_cascades():
    delays = EVENTS.with_columns(time=pl.Series([0, 5, 9, 0, 2]))
    assert facts(delays, "observed_hours", time_unit="min") == [math.inf, math.inf]
    assert facts(delays, "start", time_unit="min") == [None, None]
    with pytest.raises(InputError, match="no calendar"):
        rs.fit(delays, stories=pl.DataFrame({"cascade": ["a"], "story": ["s"]}), time_unit="min")
    on_one_clock = EVENTS.with_columns(time=pl.Series([0, 5, 9, 30, 60]))
    assert facts(on_one_clock, "observed_hours", time_unit="min") == [1, 0.5]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "jsonl", "xlsx"])
@pytest.mark.parametrize(
    "options",
    [{}, {"as_of": "2024-06-01", "since": "2024-05-01T13:00", "edges": "flat"}, {"as_of": "9999-12-31"}],
)
def test_convert_keeps_what_was_observed(tmp_path, suffix, options):
    from rumorshape.write import write_table

    write_table(rs.convert(EVENTS, **options), tmp_path / f"events.{suffix}")
    assert_frame_equal(rs.read(tmp_path / f"events.{suffix}").info, rs.read(EVENTS, **options).info)


def test_an_event_table_of_the_first_format_still_opens(tmp_path):
    (tmp_path / "events.csv").write_text(
        "cascade,post,parent,user,time,kind,observed_from,observed_until,edges,incomplete\n"
        "'=a,'=a,,u,2024-05-01T12:00:00.000000Z,post,2024-05-02T00:00:00.000000Z,2024-05-03T12:00:00.000000Z,"
        "observed,true\n"
        "b,b,,,2024-05-01T12:00:00.000000Z,,,9999-12-31T00:00:00.000000Z,flat,false\n"
    )
    info = rs.read(tmp_path / "events.csv").info
    assert info.select("cascade", "observed_hours", "flat", "start_missed", "incomplete").rows() == [
        ("=a", 48, False, True, True),
        ("b", math.inf, True, False, False),
    ]


def test_unmatched_labels_and_cascades_are_counted():
    found = rs.inspect(
        EVENTS, pl.DataFrame({"cascade": ["a", "x", "y"], "label": ["true", "false", "false"]})
    )
    assert found.labels == {"true": 1}
    assert found.counts["labels without a cascade"].count == 2
    assert found.counts["cascades without a label"].example == "cascade b"
    with pytest.raises(LabelError, match="No label matches"):
        rs.read(EVENTS, pl.DataFrame({"cascade": ["x"], "label": ["true"]}))


def test_a_story_is_one_curve_from_its_first_root():
    from rumorshape.cascades.stories import merge_stories

    merged = merge_stories(rs.read(EVENTS), pl.DataFrame({"cascade": ["a", "b"], "story": ["s", "s"]}))
    assert merged.info.select("cascade", "observed_hours").rows() == [("s", 10)]
    assert (merged.delay / 3600).tolist() == [0, 1, 2, 9, 10]


def test_reading_options_are_refused_for_cascades_already_read():
    with pytest.raises(OptionError, match="already read"):
        rs.fit(rs.read(EVENTS), edges="flat")


@pytest.mark.parametrize("unnamed", [[], [0], [2], [0, 1, 2, 3]])
def test_partitions_on_disk_give_the_rows_of_one_batch(tmp_path, monkeypatch, unnamed):
    events = rs.simulate(30, 40).sample(fraction=1, shuffle=True, seed=0)
    # One deep cascade makes the whole table's edges observed, whichever partition it falls in.
    star = pl.when(pl.col("parent").is_not_null()).then("cascade")
    events = events.with_columns(parent=pl.when(cascade="c7").then("parent").otherwise(star))
    for number, part in enumerate(events.iter_slices(300)):
        part.drop(["cascade"] * (number in unnamed)).write_parquet(tmp_path / f"{number}.parquet")
    whole = rs.read(tmp_path)
    monkeypatch.setattr(loading, "PARTITION_ROWS", 200)
    parts = list(loading.partitions([tmp_path]))
    assert len(parts) > 3
    assert_frame_equal(pl.concat(part.info for part in parts).sort("cascade"), whole.info)
    assert_frame_equal(rs.extract_features(tmp_path), rs.extract_features(whole), check_exact=True)


def test_converting_past_its_limit_is_refused(monkeypatch):
    monkeypatch.setattr(loading, "MOST_ROWS_IN_MEMORY", 4)
    with pytest.raises(LimitError, match="held at once"):
        rs.convert([EVENTS[:3].drop("cascade"), EVENTS[3:].drop("cascade")])


def test_a_cascade_posted_after_as_of_is_left_out_of_every_result():
    events = pl.DataFrame({"cascade": ["a", "a", "b", "b"], "time": [10, 20, 40, 50]})
    reading = {"time_unit": "s", "as_of": "1970-01-01T00:00:30"}
    cascades = rs.read(events, **reading)
    assert cascades.ids.to_list() == rs.score(events, **reading)["cascade"].to_list() == ["a"]
    assert cascades.ledger.count("posts after the end of observation") == 2
    assert rs.convert(events, **reading)["cascade"].to_list() == ["a", "a"]
    with pytest.raises(InputError, match=r"no usable posts.* 4 posts after the end of observation"):
        rs.score(events, time_unit="s", as_of="1970-01-01T00:00:05")
