import json
import sqlite3
from contextlib import closing
from itertools import permutations

import polars as pl
import pytest
from desk.desks import add, at, check, labels_of, listed, scored, star
from polars.testing import assert_frame_equal

import rumorshape as rs
from rumorshape.cascades import Observation
from rumorshape.cascades.simulation import in_progress
from rumorshape.desk import adding, following, posts
from rumorshape.desk.database import DeskError
from rumorshape.desk.desk import Desk
from rumorshape.desk.updating import update
from rumorshape.errors import RumorshapeError
from rumorshape.readers import ReadOptions


def stored_rows(desk):
    with desk.store.posts.reading() as connection:
        return pl.concat(each.rows for each in posts.load(connection))


def dump(folder):
    with (
        closing(sqlite3.connect(folder / "posts.sqlite")) as one,
        closing(sqlite3.connect(folder / "desk.sqlite")) as two,
    ):
        return [*one.iterdump(), *two.iterdump()]


@pytest.fixture(scope="module")
def whole():
    """With no cascade column, so that a post's cascade is known only once its parents have come."""
    events = in_progress(12).drop("cascade").sort("time")
    return events.filter(pl.col("time") > events["time"].max() - pl.duration(days=5))


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_three_overlapping_exports_give_the_queue_of_the_whole(tmp_path, whole, order):
    third = whole.height // 3
    exports = [whole[: third + 20], whole[third : 2 * third + 20], whole[2 * third :]]
    for number in order:
        desk = add(tmp_path, exports[number])
    expected = rs.score(whole)
    assert_frame_equal(scored(desk), expected)
    assert_frame_equal(desk.queue().scored.cascades[expected.columns], expected)
    assert stored_rows(desk).height == whole.height


def test_overlapping_pages_of_a_real_search_give_the_queue_of_the_whole(tmp_path, shared):
    path = shared / "formats" / "x" / "v2_flat.jsonl"
    lines = path.read_bytes().splitlines(keepends=True)
    third = len(lines) // 3
    for number, some in enumerate(
        [lines[2 * third - 9 :], lines[: third + 9], lines[third - 9 : 2 * third + 9]]
    ):
        (tmp_path / f"{number}.jsonl").write_bytes(b"".join(some))
        desk = add(tmp_path / "desk", tmp_path / f"{number}.jsonl")
    assert_frame_equal(scored(desk, show_text=True), rs.score(path, show_text=True))


@pytest.mark.parametrize(
    "name",
    [
        "x/v2_pages.jsonl",
        "x/v1.jsonl",
        "bluesky/jetstream_v1.jsonl",
        "mastodon/context.json",
        "4cat/generic.csv",
    ],
)
def test_a_real_export_gives_the_queue_that_score_does(tmp_path, shared, name):
    path = shared / "formats" / name
    for _ in range(2):
        desk = add(tmp_path, path)
        assert_frame_equal(scored(desk, show_text=True), rs.score(path, show_text=True))


def test_each_search_keeps_its_own_window(tmp_path):
    """They share a post, but the second did not see `a`, and says nothing of how it went on."""
    monday = pl.concat([star("a", 0, 1, 2, 3), star("both", 1)])
    tuesday = pl.concat([star("both", 1), star("b", 20, 30)])
    add(tmp_path, monday)
    desk = add(tmp_path, tuesday)
    assert dict(scored(desk)["cascade", "age_hours"].iter_rows()) == {"a": 3, "both": 29, "b": 10}
    assert desk.said.startswith("Added 2 new posts. The desk holds 7 posts in 3 cascades.")
    assert "No cascade has a score. The commonest cause is" in desk.said


def test_the_users_word_on_what_was_observed_is_kept(tmp_path):
    add(tmp_path, star("a", 0, 1), as_of=at(12))
    desk = add(tmp_path, star("b", 2, 3))
    assert dict(scored(desk)["cascade", "age_hours"].iter_rows()) == {"a": 12, "b": 1}


def test_the_same_export_twice_adds_nothing(tmp_path):
    add(tmp_path, star("a", 0, 1, 2))
    desk = add(tmp_path, star("a", 0, 1, 2))
    assert desk.said.startswith("No post was new.")
    assert stored_rows(desk).height == 3


def test_a_check_follows_its_cascade_when_a_late_parent_joins_it_to_another(tmp_path):
    link = star("root", 0, 1)
    desk = add(tmp_path, pl.concat([link[:1], star("root-1", 1, 2, 3)[1:], star("other", 0, 3)]))
    assert sorted(listed(desk)) == ["other", "root", "root-1"]
    check(desk, "root-1")
    desk = add(tmp_path, link[1:])
    assert (listed(desk), labels_of(desk)) == (["other"], {"root": "false"})
    check(desk, "root-1", "true")  # from a page that was opened before
    assert labels_of(desk) == {"root": "true"}


def test_a_roots_own_label_outranks_that_of_a_part_which_joins_it(tmp_path):
    link = star("root", 0, 1)
    desk = add(tmp_path, pl.concat([link[:1], star("root-1", 1, 2, 3)[1:]]))
    check(desk, "root", "false")
    check(desk, "root-1", "non-rumor")
    before = desk.labels()
    assert labels_of(add(tmp_path, link[1:])) == {"root": "false"}
    assert labels_of(add(tmp_path, link, labels=before)) == {"root": "false"}


def test_an_export_that_numbers_its_cascades_afresh_is_refused(tmp_path):
    def numbered(root, *hours):
        return star(root, *hours).with_columns(cascade=pl.lit("1"))

    check(add(tmp_path, numbered("monday", 0, 1)), "1")
    with pytest.raises(RumorshapeError, match="numbers its own cascades"):
        add(tmp_path, numbered("tuesday", 24, 25))
    assert "Added 1 new post." in add(tmp_path, numbered("monday", 0, 1, 24)).said
    assert "Added 1 new post." in add(tmp_path, numbered("monday", 0, 1, 24, 30)[3:]).said


@pytest.mark.parametrize(
    "content",
    [
        "post,parent,time\nx,,2024-05-01T00:00:00Z\ny,x,yesterday\n",
        "",
        "cascade,post,parent,delay\nc,c,,0\nc,d,c,5\n",
    ],
)
def test_a_bad_file_among_good_ones_changes_nothing(tmp_path, content):
    add(tmp_path / "desk", star("a", 0, 1))
    before = dump(tmp_path / "desk")
    star("b", 0, 1).write_csv(tmp_path / "good.csv")
    (tmp_path / "bad.csv").write_text(content)
    for folder in ("desk", "new"):
        with pytest.raises(RumorshapeError, match=r"bad\.csv"):
            add(tmp_path / folder, tmp_path / "good.csv", tmp_path / "bad.csv")
    assert dump(tmp_path / "desk") == before
    assert not (tmp_path / "new").exists()


def test_a_file_that_clashes_with_the_desk_changes_nothing(tmp_path):
    add(tmp_path, star("1", 0, 1, 2, 3))
    before = dump(tmp_path)
    with pytest.raises(RumorshapeError, match="at different times"):
        add(tmp_path, star("1", 50, 51, 52, 53))
    assert dump(tmp_path) == before


def test_unlabelled_cascades_expire_and_the_store_levels_off(tmp_path):
    Desk(tmp_path, create=True).store.configure(keep="2d")
    held = []
    for day in range(8):
        desk = add(tmp_path, star(f"day{day}", *(24 * day + n / 10 for n in range(30))))
        if day == 0:
            check(desk, "day0")
        held.append(stored_rows(desk).height)
    assert sorted(listed(desk)) == ["day5", "day6", "day7"]
    assert held[-3:] == [150] * 3  # those three, the labelled one, and the one that has just expired
    assert "1 cascade expired" in desk.said
    assert desk.queue().row("cascade", "day0")["posts_now"] == 30


def test_a_longer_keep_or_a_label_brings_back_what_has_just_expired(tmp_path):
    add(tmp_path, star("old", 0, 1))
    desk = add(tmp_path, pl.concat([star("old", 0, 1), star("older", -9, -8), star("new", 24 * 40)]))
    assert listed(desk) == ["new"]
    assert "2 cascades expired and left the queue, 1 of them just added" in desk.said
    desk = add(
        tmp_path, star("new", 24 * 40), labels=pl.DataFrame({"cascade": ["older"], "label": ["false"]})
    )
    assert desk.cascades()[0].ids.to_list() == ["new", "older"]
    desk = add(tmp_path, star("old", 0, 1))
    desk.store.configure(keep="90d")
    assert desk.is_out_of_date()
    update(desk.store)
    assert sorted(listed(desk)) == ["new", "old"]


def test_nothing_in_the_first_export_expires_as_it_arrives(tmp_path):
    desk = add(tmp_path, pl.concat([star("old", 0), star("new", 24 * 100)]))
    assert (len(listed(desk)), desk.store.settings.keep, desk.is_out_of_date()) == (2, "100d", False)


def test_only_roots_keep_their_words_and_no_text_erases_them(tmp_path):
    events = star("a", 0, 1).with_columns(text=pl.Series(["the root's words", "a reply's words"]))
    desk = add(tmp_path, events)
    assert stored_rows(desk)["text"].drop_nulls().to_list() == ["the root's words"]
    desk.store.configure(text=False)
    desk = add(tmp_path, star("b", 1, 2, text="more words"))
    assert stored_rows(desk)["text"].count() == 0
    assert [row["text"] for row in desk.queue().top("cascade", 9)] == [None, None]


def test_a_stream_is_resumed_and_gives_the_queue_of_its_file(tmp_path, whole):
    stream, desk = tmp_path / "stream.jsonl", Desk(tmp_path / "desk", create=True)
    lines = [json.dumps(row, default=str) + "\n" for row in whole.to_dicts()]
    for end in (len(lines) // 2, len(lines)):
        stream.write_text("".join(lines[:end]))
        following.follow(desk.store, following.Stream(str(stream), ReadOptions(), Observation()))
    assert_frame_equal(scored(desk), rs.score(stream))


def test_simulated_and_real_posts_never_mix(tmp_path):
    demo = Desk(tmp_path / "demo", create=True)
    adding.fill_demo(demo.store)
    assert all(row["text"].startswith("Simulated post") for row in demo.queue().top("cascade", 20))
    with pytest.raises(DeskError, match="simulated"):
        add(tmp_path / "demo", star("a", 0))
    with pytest.raises(DeskError, match="real posts"):
        adding.fill_demo(add(tmp_path / "real", star("a", 0)).store)
