"""Whole exports and tables as analysts save them, from the file to its cascades and their scores."""

import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rumorshape as rs
from rumorshape.errors import InputError
from rumorshape.write import write_table

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)
ROOT = {"id": str((int(NOON.timestamp()) * 1000 - 1_288_834_974_657) << 22), "user": "0", "time": NOON}
RETWEETS = [
    {"id": str(int(ROOT["id"]) + n), "user": str(n), "time": NOON + timedelta(seconds=20 * n + n**3 // 100)}
    for n in range(300, 0, -1)
]


def v1(tweet, original):
    stamp = f"{tweet['time']:%a %b %d %H:%M:%S +0000 %Y}"
    record = {"id_str": tweet["id"], "user": {"id_str": tweet["user"]}, "created_at": stamp}
    if tweet is ROOT:
        return record
    return record | {"retweeted_status": v1(original, None) if original else {"id_str": ROOT["id"]}}


def v2(tweet, original=None):
    record = {"id": tweet["id"], "author_id": tweet["user"], "conversation_id": tweet["id"], "text": ""}
    record["created_at"] = f"{tweet['time']:%Y-%m-%dT%H:%M:%S.000Z}"
    if tweet is not ROOT:
        record["referenced_tweets"] = [
            {"type": "retweeted", "id": ROOT["id"], **(v2(ROOT) if original else {})}
        ]
    return record


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def pages(tweets, original):
    includes = {"tweets": [v2(original)] if original else []}
    return lines(
        {"data": [v2(tweet) for tweet in tweets[first : first + 100]], "includes": includes}
        for first in range(0, len(tweets), 100)
    )


def twarc_csv(tweets, original):
    tweets = [original, *(tweet for tweet in tweets if tweet is not ROOT)] if original else tweets
    rows = pl.DataFrame([v2(tweet) for tweet in tweets]).drop("referenced_tweets")
    pointer = pl.when(pl.col("id") != ROOT["id"]).then(pl.lit(ROOT["id"]))
    return rows.with_columns(pointer.alias("referenced_tweets.retweeted.id")).write_csv()


EXPORTS = {
    "v1": lambda tweets, original: lines(v1(tweet, original) for tweet in tweets),
    "pages": pages,
    "flattened": lambda tweets, original: lines(v2(tweet, original) for tweet in tweets),
    "twarc-csv": twarc_csv,
}


def saved(folder, *texts):
    paths = [folder / f"{number}.txt" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    return paths


@pytest.mark.parametrize("original", [ROOT, None], ids=["embedded", "absent"])
@pytest.mark.parametrize("export", EXPORTS)
def test_a_search_that_began_six_hours_late_gets_no_score(tmp_path, export, original):
    def status(tweets):
        [row] = rs.score(saved(tmp_path, EXPORTS[export](tweets, original))).to_dicts()
        return row["status"], row["p_false"] is None

    late = [tweet for tweet in RETWEETS if tweet["time"] > NOON + timedelta(hours=6)]
    assert status(late) == status(late[::-1]) == ("start not observed", True)
    assert status(RETWEETS)[0] == status([*RETWEETS, ROOT])[0] != "start not observed"


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_in_several_files_reads_like_one(tmp_path, export):
    whole = rs.extract_features(saved(tmp_path, EXPORTS[export](RETWEETS, ROOT)), "shape")
    parts = saved(tmp_path, *(EXPORTS[export](RETWEETS[n : n + 100], ROOT) for n in (0, 100, 200)))
    for paths in (parts, parts[::-1]):
        assert not rs.read(paths).info["start_missed"].any()
        assert_frame_equal(rs.extract_features(paths, "shape"), whole)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "jsonl", "xlsx"])
@pytest.mark.parametrize("tweets", [RETWEETS, RETWEETS[:100]], ids=["whole", "late"])
def test_a_converted_export_scores_the_same(tmp_path, suffix, tweets):
    export = saved(tmp_path, pages(tweets, None))
    write_table(rs.convert(export), tmp_path / f"events.{suffix}")
    assert_frame_equal(
        rs.score(tmp_path / f"events.{suffix}", extrapolate=True), rs.score(export, extrapolate=True)
    )


def trees(*tables, **options):
    cascades = rs.read([pl.DataFrame(table) for table in tables], time_unit="min", **options)
    parents = [
        cascades.parent[a:b].tolist() for a, b in zip(cascades.offsets, cascades.offsets[1:], strict=False)
    ]
    return dict(zip(cascades.ids, zip(parents, cascades.info["root_missing"], strict=True), strict=True))


def test_a_parent_of_zero_means_none_unless_a_post_is_zero():
    table = {"post": [1, 2, 3, 4, 5], "parent": [0, 1, 2, 0, 4], "time": [0, 1, 2, 3, 4]}
    chain, pair = ([-1, 0, 1], False), ([-1, 0], False)
    assert trees(table) == {"1": chain, "4": pair}
    assert trees(table | {"cascade": list("aaabb")}) == {"a": chain, "b": pair}
    assert trees(table, {"post": [0], "parent": [None], "time": [0]}) == {"0": ([-1, 0, 1, 2, 0, 4], False)}
    assert trees(table | {"cascade": list("aaaaa")})["a"][1]
    filled = {"id": [1, 2, 3], "retweeted_status_id": [0, 1, 0], "in_reply_to_status_id": [0, 0, 2]}
    assert trees(filled | {"time": [0, 1, 2]}) == {"1": chain}


def test_a_root_may_leave_its_cascade_blank():
    table = {"root_id": [None, "a", "a"], "post": list("abc"), "parent": [None, "a", "b"], "time": [0, 1, 2]}
    assert trees(table) == {"a": ([-1, 0, 1], False)}


@pytest.mark.parametrize(
    "pointers",
    [
        {"conversation_id": [1, 2, 3, 3], "parent_id": [None, 1, 1, 3]},
        {"thread_id": [1, 2, 3, 3], "retweeted_id": [None, 1, 1, None], "reply_to": [None, None, None, 3]},
    ],
)
def test_a_retweets_own_conversation_is_not_its_cascade(pointers):
    assert trees({"id": [1, 2, 3, 4], "time": [0, 1, 2, 3]} | pointers) == {"1": ([-1, 0, 0, 2], False)}


def test_delays_have_no_calendar_when_roots_have_their_own_file():
    roots, reshares = {"post": [1], "parent": [None], "time": [0]}, {"post": [2], "parent": [1], "time": [5]}
    assert rs.read([pl.DataFrame(roots), pl.DataFrame(reshares)], time_unit="min").info["start"][0] is None


def test_tables_that_each_number_their_own_posts_are_not_merged():
    one = {"post": [1, 2, 3, 4], "parent": [None, 1, 1, 2], "time": [0, 5, 10, 15]}
    other = one | {"time": [0, 20, 30, 40]}
    with pytest.raises(InputError, match=r"table 1 and table 2 both have a post '2'.*cascade column"):
        trees(one, other)
    assert trees(one, one) == trees(one)
    assert list(trees(one | {"cascade": "a"}, other | {"cascade": "b"})) == ["a", "b"]
