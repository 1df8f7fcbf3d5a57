"""Whatever is done to an input, the outcome is a valid batch or our own error."""

import contextlib
import gzip
import io
import json
import zipfile

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rumorshape.errors import RumorshapeError
from rumorshape.readers import Upload, read_labels

ISO, OLD = "2024-05-16T12:00:00.000Z", "Thu May 16 12:00:00 +0000 2024"
LINK = {"uri": "at://d/app.bsky.feed.post/k"}
POST = {"reply": {"parent": LINK, "root": LINK}, "embed": {"record": LINK}, "subject": LINK, "createdAt": ISO}
COMMIT = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "k", "record": POST}
VIEW = {**LINK, "author": {"did": "d"}, "indexedAt": ISO, "record": POST, "replyCount": 1, "repostCount": 2}
TWEET = {"id_str": "1", "id": 1, "created_at": OLD, "user": {"id_str": "2", "id": 2}, "retweet_count": 1}
STATUS = {"id": "1", "created_at": ISO, "account": {"id": "2"}, "in_reply_to_id": "3", "reblogs_count": 1}
RECORDS = {
    "jetstream v1": {"did": "d", "time_us": 1715860800000000, "cursor": 5, "commit": COMMIT},
    "jetstream v2": {"$type": "message", "payload": {"did": "d", "seq": 1, "time": ISO, **COMMIT}},
    "thread": {"thread": {"post": VIEW, "parent": {"post": VIEW}, "replies": [{"post": VIEW}]}},
    "x v1": {**TWEET, "retweeted_status": TWEET, "quoted_status": TWEET},
    "x v2": {
        "data": [{"id": "1", "created_at": ISO, "referenced_tweets": [{"type": "quoted", "id": "2"}]}],
        "includes": {"tweets": [{"id": "2", "created_at": ISO, "public_metrics": {"retweet_count": 1}}]},
        "__twarc": {"retrieved_at": ISO},
    },
    "reddit": {
        "id": "a",
        "link_id": "t3_a",
        "parent_id": "t1_b",
        "author": "u",
        "created_utc": 1715860800,
        "num_comments": 1,
    },
    "mastodon": {
        "ancestors": [STATUS],
        "descendants": [{**STATUS, "reblog": STATUS, "quote": {"quoted_status": STATUS}}],
    },
    "table": {
        "post": "a",
        "parent": "b",
        "time": ISO,
        "user": 1,
        "kind": "reply",
        "edges": "flat",
        "incomplete": False,
    },
}
BENCHMARKS = {
    "c/rumor-repost/0_a_b.json": [{"mid": "m", "parent": "", "uid": "u", "date": "2024-05-16 20:00:00"}],
    "c/original-microblog/0_a_b.json": {"time": 1715860800},
    "p/e/rumours/1/reactions/1.json": TWEET,
    "p/e/rumours/1/annotation.json": {"category": "c", "misinformation": 0, "true": "1"},
}
CSV = f"""cascade,post,parent,user,time,kind,text
c,a,,u,{ISO},post,"x\ny"
c,b,a,v,1715860900,repost,z
""".encode()


def zipped(name, content):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), content)
    return data.getvalue()


def saved(write):
    data = io.BytesIO()
    write(pl.read_csv(CSV), data)
    return data.getvalue()


FILES = {
    "csv": CSV,
    "4cat": b"id,thread_id,timestamp,body,author\n2,1,2024-05-16 12:00:00,x,u\n",
    "twarc": b"id,referenced_tweets.retweeted.id,created_at,public_metrics.retweet_count\n2,1,1715860800,4\n",
    "tree": b"['ROOT', 'ROOT', '0.0']->['1', '5', '0.0']\n['1', '5', '0.0']->['2', '5', '1.5']\n",
    "parquet": saved(pl.DataFrame.write_parquet),
    "excel": saved(pl.DataFrame.write_excel),
    "gzip": gzip.compress(CSV, mtime=0),
    "zip": zipped("a.csv", CSV),
    "document": json.dumps([STATUS, STATUS], indent=1).encode(),
    **{name: (json.dumps(record) + "\n").encode() * 2 for name, record in RECORDS.items()},
}

TRICKY = [
    "",
    " ",
    "NA",
    "1e400",
    "-1",
    "٣",
    "9" * 30,
    "1/2/3",
    "0000-00-00",
    "13/13/2024 25:61",
    "inf",
    "\ud800",
    ISO,
    OLD,
    "1,5",
    "2024-05-16T12:00:00%",
    "2024-05-16 12:00:60",
    "+99999-01-01T00:00:00Z",
]
scalars = (
    st.sampled_from([None, True, 2**64, -(2**63), 10**40, *TRICKY])
    | st.integers()
    | st.floats()
    | st.text(max_size=8)
)
values = scalars | st.sampled_from([[], {}, [None], [{}], {"id": []}])
splices = st.lists(
    st.tuples(
        st.integers(0, 999),
        st.integers(0, 12),
        st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b"\r", b",", b";", b"[", b"'"]),
    ),
    min_size=1,
    max_size=3,
)


def spliced(content, edits):
    for thousandths, length, insert in edits:
        start = len(content) * thousandths // 1000
        content = content[:start] + insert + content[start + length :]
    return content


def altered(data, value):
    """`value` with one part, at any depth, replaced."""
    if not (value and isinstance(value, dict | list)) or data.draw(st.integers(0, 7)) == 7:
        return data.draw(values)
    copy = value.copy()
    place = data.draw(st.sampled_from(list(copy) if isinstance(copy, dict) else range(len(copy))))
    copy[place] = altered(data, copy[place])
    return copy


def survives(load, *inputs, **options):
    with contextlib.suppress(RumorshapeError):
        reading = load(*inputs, **options)
        assert reading.rows.height == sum(source.rows for source in reading.log.sources)


@pytest.mark.parametrize("name", FILES)
def test_the_seeds_are_valid(load, name):
    assert load(FILES[name]).rows.height


@pytest.mark.parametrize("name", FILES)
@given(edits=splices)
def test_damaged_bytes(load, name, edits):
    survives(load, spliced(FILES[name], edits))


@pytest.mark.parametrize("name", RECORDS)
@given(data=st.data(), first=st.booleans())
def test_unexpected_values(load, name, data, first):
    records = [RECORDS[name], altered(data, RECORDS[name])]
    survives(load, "\n".join(map(json.dumps, records[first:])))


def test_an_integer_of_any_size_is_an_id(load):
    assert load(json.dumps(RECORDS["table"] | {"user": 10**40}))["user"] == [str(10**40)]


@pytest.mark.parametrize("name", BENCHMARKS)
@given(data=st.data())
def test_unexpected_values_in_benchmarks(load, name, data):
    survives(load, zipped(name, json.dumps(altered(data, BENCHMARKS[name]))))


@given(
    times=st.lists(
        st.sampled_from(TRICKY) | st.text("0123456789-/.,: TZ+eapm", max_size=24), min_size=1, max_size=3
    ),
    unit=st.sampled_from([None, "ns", "d"]),
    order=st.sampled_from([None, "day-first"]),
)
def test_any_text_as_a_time(load, times, unit, order):
    table = "post|parent|time\n" + "".join(f"a||{time}\n" for time in times)
    survives(load, table.encode(errors="replace"), time_unit=unit, date_order=order)


@given(
    content=st.sampled_from(
        [
            b"cascade,label,story,x\n1,true,s,y\n2,false,,\n",
            b"true:1\nfalse:2\n",
            b'{"cascade":1,"label":true}\n',
        ]
    ),
    edits=splices,
)
def test_damaged_labels(content, edits):
    with contextlib.suppress(RumorshapeError):
        assert read_labels(Upload("labels", spliced(content, edits)))["cascade"].is_unique().all()
