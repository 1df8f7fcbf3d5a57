"""Names propose which column is which, and values confirm it."""

import random

import polars as pl
import pytest

import rumorshape as rs
from rumorshape.errors import InputError
from rumorshape.readers import ReadOptions, Upload, preview
from rumorshape.readers.roles.draft import UnclearTableError
from rumorshape.readers.roles.names import EVENT_NAMES
from rumorshape.readers.roles.sample import Sample

NOON = 1_715_860_800
SPELLINGS = {
    "long numbers": lambda number: str(1_790_000_000_000_000_001 + 7919 * number),
    "row numbers": lambda number: str(number + 1),
    "codes": lambda number: f"p{number * 37 % 1009}",
    "addresses": lambda number: f"at://did:plc:a{number}/app.bsky.feed.post/3k",
}


def true_table(draw, spell):
    """Three trees that are no stars, with a post a minute."""
    rows = []
    for number in range(45):
        tree = rows[number % 3 :: 3]
        parent = draw.choice(tree[-3:])["post"] if tree else None
        rows.append(
            {
                "cascade": tree[0]["post"] if tree else spell(number),
                "post": spell(number),
                "parent": parent,
                "user": f"u{draw.randrange(30)}",
                "time": f"2024-05-16T12:{number:02}:00Z",
                "kind": "repost" if tree else "post",
            }
        )
    return pl.DataFrame(rows)


def trees(table, **options):
    """Each post's root, parent and time, which is all that a tree is."""
    events = rs.convert(table, **options)
    roots = pl.col("post").sort_by("time").first().over("cascade")
    return sorted(events.select("post", pl.col("parent").fill_null(""), "time", root=roots).rows())


def extra_columns(draw, true):
    posts, count = true["post"].to_list(), true.height
    return {
        "numbers": list(range(count)),
        "likes": [draw.randrange(60) for _ in posts],
        "words": [draw.choice(["en", "de", "detached", None]) for _ in posts],
        "text": [f"post number {draw.random()}" for _ in posts],
        "collected": ["2024-05-17T00:00:00Z"] * count,
        "joined": [f"20{draw.randrange(10, 20)}-03-0{draw.randrange(1, 9)}T08:00:00Z" for _ in posts],
        "accounts": [f"u{draw.randrange(30)}" if parent else None for parent in true["parent"]],
        "other ids": [f"x{draw.random()}" for _ in posts],
        "copy": true["parent"].to_list(),
    }


@pytest.mark.parametrize("seed", range(100))
def test_renamed_shuffled_and_added_columns_never_give_other_trees(seed):
    draw = random.Random(seed)
    true = true_table(draw, draw.choice(list(SPELLINGS.values())))
    extras = dict(draw.sample(sorted(extra_columns(draw, true).items()), draw.randrange(4)))
    table = true.with_columns(**{name: pl.Series(values) for name, values in extras.items()})
    table = table.drop(draw.sample(["cascade", "user", "kind"], draw.randrange(3)))
    misleading = [
        name for role in ("post", "parent", "time", "reply", "quote") for name in EVENT_NAMES[role][:6]
    ]
    for name in table.columns:
        usual = EVENT_NAMES.get(name, misleading)
        new = draw.choice([name, draw.choice(usual), f"spalte_{draw.randrange(10**6)}"])
        if new not in table.columns:
            table = table.rename({name: new})
    table = table.select(draw.sample(table.columns, table.width)).sample(fraction=1, shuffle=True, seed=seed)
    try:
        found = trees(Upload("posts.csv", table.write_csv().encode()))
    except InputError as error:
        refusal = str(error)
    else:
        assert found == trees(true), table.columns
        return
    assert any(name in refusal for name in table.columns)


@pytest.fixture
def true():
    return true_table(random.Random(0), SPELLINGS["long numbers"])


def test_a_header_in_another_language_is_read_by_its_values(true):
    table = true.drop("cascade").rename({"post": "nº", "parent": "padre", "time": "fecha", "kind": "tipo"})
    assert trees(table) == trees(true)
    [source] = rs.inspect(table).inputs
    assert source.columns == {
        "post": "nº",
        "parent": "padre",
        "time": "fecha",
        "kind": "tipo",
        "user": "user",
    }


def test_the_post_is_the_column_that_parents_name(load):
    for table in (
        "id,post,parent,time\na,Hello,,{0}\nb,Bye,a,{0}\n",
        "id,uri,parent,time\n1,a,,{0}\n2,b,a,{0}\n",
    ):
        assert load(table.format(NOON)).by_post("parent") == {"a": (None,), "b": ("a",)}


def test_a_cascade_column_that_holds_parents_is_used_as_them(true):
    assert trees(true.drop("cascade").rename({"parent": "source_tweet_id"})) == trees(true)


def test_a_second_column_of_post_ids_is_named(true):
    is_reply = pl.int_range(pl.len()) % 2 == 0
    table = true.drop("cascade", "parent", "kind").with_columns(
        in_reply_to=pl.when(is_reply).then(true["parent"]), via=pl.when(~is_reply).then(true["parent"])
    )
    with pytest.raises(UnclearTableError, match=r"via is.*another post's id"):
        rs.read(table)
    assert trees(table, columns={"repost": "via"}) == trees(true)


def test_a_pointer_that_is_empty_in_the_first_rows_is_not_missed(monkeypatch, true):
    monkeypatch.setattr("rumorshape.readers.limits.SAMPLE_ROWS", 3)
    with pytest.raises(InputError, match=r"line 4: padre is.*--column parent=padre"):
        rs.read(true.rename({"parent": "padre"}))


def test_swapped_columns_are_refused(true):
    with pytest.raises(UnclearTableError, match="swapped"):
        rs.read(true.rename({"post": "parent", "parent": "post"}))


def test_a_shared_address_is_no_pointer(true):
    assert trees(true.with_columns(urls="https://example.org/" + pl.col("cascade").reverse())) == trees(true)


@pytest.mark.parametrize("word", ["root", "racine", "无", "—", "-999", "no parent"])
@pytest.mark.parametrize("spelling", ["long numbers", "codes"])
def test_a_word_for_no_parent_in_any_language(word, spelling):
    true = true_table(random.Random(0), SPELLINGS[spelling])
    assert trees(true.select("post", "time", pl.col("parent").fill_null(word))) == trees(true)


@pytest.mark.parametrize("prefix", ["t1_", "https://x.com/ana/status/"])
def test_pointers_with_something_before_the_id(true, prefix):
    assert trees(true.drop("cascade").with_columns(parent=prefix + pl.col("parent"))) == trees(true)


def test_everything_missing_is_said_at_once_with_the_real_header():
    upload = Upload("posts.csv", f"Export\nwer,wann,was\nana,{NOON},post\nben,{NOON + 9},post\n".encode())
    with pytest.raises(UnclearTableError, match=r"'wer', 'wann', 'was'.*time=wann.*post=NAME.*parent=NAME"):
        rs.read(upload)
    shown = preview(upload, ReadOptions(columns={"user": "wer"}), rows=1)
    assert (shown.header, shown.rows) == (["wer", "wann", "was"], [["ana", str(NOON), "post"]])
    assert shown.roles["user"] == "wer"
    assert preview(Upload("photo", bytes(range(256)))) is None


def test_overlapping_exports_without_ids_hold_each_post_once(small_pieces, true):
    rows = pl.concat([true.select("cascade", "user", "time")] * 2).sort("time", "cascade")
    first, second = (
        Upload(name, part.write_csv().encode()) for name, part in [("a", rows[:60]), ("b", rows[20:])]
    )
    assert rs.read([first, second]).sizes.tolist() == rs.read(rows).sizes.tolist() == [30, 30, 30]


def test_counts_are_the_posts_own_and_text_is_read_only_when_asked(load):
    table = (
        "id,retweeted_id,created_at,retweet_count,username,text,urls\n"
        f"1,,{NOON},50,ana,Flood,https://example.org/a\n2,1,{NOON},50,ben,RT Flood,\n"
    )
    shown = ("responses", "author", "text", "shared_link")
    assert load(table).by_post(*shown)["1"] == (50, None, None, None)
    assert load(table, show_text=True, shared_links=True).by_post(*shown) == {
        "1": (50, "ana", "Flood", "https://example.org/a"),
        "2": (None, "ben", "RT Flood", None),
    }


def test_a_series_is_no_table_of_posts(load):
    with pytest.raises(InputError, match="counts per bin") as refusal:
        load(f"time,count\n{NOON},4\n{NOON + 60},9\n", columns={"cascade": ""})
    assert "--column" not in str(refusal.value)


def test_a_wide_table_is_not_searched_pair_by_pair(load, monkeypatch):
    tried, links = [], Sample.links
    monkeypatch.setattr(Sample, "links", lambda *arguments: tried.append(arguments) or links(*arguments))
    spare = {f"c{number}": [f"x{number}_{row}" for row in range(20)] for number in range(50)}
    table = pl.DataFrame({"post": [f"p{row}" for row in range(20)], "parent": None, "time": NOON, **spare})
    assert load(table).rows.height == 20
    assert len(tried) < 5 * len(spare)
