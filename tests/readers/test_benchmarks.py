import ast
import json
import shutil

import pytest

from rumorshape.errors import InputError
from rumorshape.events import FOREVER

NOON = 1_715_860_800
ROOT = str((NOON * 1000 - 1_288_834_974_657) << 22)
TREE = f"""['ROOT', 'ROOT', '0.0']->['1', '{ROOT}', '0.0']
['1', '{ROOT}', '0.0']->['2', '{ROOT}', '1.5']
['2', '{ROOT}', '1.5']->['3', '99', '2.0']
"""


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return folder


@pytest.mark.parametrize(
    "tree", [TREE, TREE.rstrip(), TREE.replace("\n", "\r\n"), "\ufeff" + TREE.replace("->", " -> ") + "\n"]
)
def test_a_tree_file(load, tmp_path, tree):
    reading = load(write(tmp_path, {f"tree/{ROOT}.txt": tree, "label.txt": f"Non-rumour:{ROOT}\r\n"}))
    assert reading.by_post("cascade", "parent", "user", "time", "kind", "line") == {
        f"1:{ROOT}:0.0": (ROOT, None, "1", NOON, "post", 1),
        f"2:{ROOT}:1.5": (ROOT, f"1:{ROOT}:0.0", "2", NOON + 90, "repost", 2),
        "3:99:2.0": (ROOT, f"2:{ROOT}:1.5", "3", NOON + 120, "reply", 3),
    }
    assert reading.log.labels.rows() == [(ROOT, "non-rumor")]
    assert (reading.source.edges, reading.source.observed_until) == ("observed", FOREVER)


def test_a_lone_tree_whose_name_holds_no_time_counts_from_zero(load):
    assert load(TREE)["time"] == [0, 90, 120]


@pytest.mark.parametrize("line", ["['1', '5']->['2', '5']", "['1', '5', 'None']->['2', '5', 'None']", "1 2"])
def test_a_tree_without_times_is_refused(load, tmp_path, line):
    with pytest.raises(InputError, match=r"5\.txt line 4 .*not an edge with times"):
        load(write(tmp_path, {"tree/5.txt": TREE + line}))


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_the_authors_download(load, tmp_path, packing):
    files = {"README.txt": "label\ntime", "twitter16/tree/8.txt": "", "__MACOSX/twitter15/tree/._7.txt": "\0"}
    for corpus, cascade in [("twitter15", "6"), ("twitter16", "7")]:
        files[f"{corpus}/tree/{cascade}.txt"] = TREE
        files[f"{corpus}/label.txt"] = f"true:{cascade}\nfalse:9\n"
        files[f"{corpus}/source_tweets.txt"] = f"{cascade}\tpost, parent, time"
    download = write(tmp_path / "rumor_detection", files)
    if packing:
        download = tmp_path / shutil.make_archive(tmp_path / "download", packing, download)
    reading = load(download)
    assert sorted(set(reading["cascade"])) == ["6", "7"]
    assert sorted(reading.log.labels.rows()) == [("6", "true"), ("7", "true"), ("9", "false")]
    assert len(reading.log.sources) == 2
    assert reading.skipped == {"files that are not inputs": 3, "empty tree files": 1}


def test_twitter16_equals_a_literal_reading(load, shared):
    rows = load(shared / "data" / "twitter16").rows
    assert rows.height == 363_536
    for path in sorted((shared / "data" / "twitter16" / "tree").iterdir())[::60]:
        edges = [
            [":".join(ast.literal_eval(node)) for node in line.split("->")]
            for line in path.read_text().splitlines()
        ]
        expected = [(None if parent.startswith("ROOT") else parent, post) for parent, post in edges]
        assert rows.filter(cascade=path.stem).select("parent", "post").rows() == expected


def test_ced(load, tmp_path):
    reposts = [
        {"mid": "b", "parent": "a", "uid": "v", "date": "2024-05-16 20:02:00"},
        {"mid": "a", "parent": "", "uid": "w", "date": "2024-05-16 20:01:00"},
        {"mid": "c", "parent": "", "uid": "w", "date": "05月16日 20:03"},
    ]
    files = {
        "original-microblog/0_r_u_1.json": {"time": "Thu May 16 20:00:00 +0800 2024", "user": "empty"},
        "original-microblog/1_s_2.json": {"time": NOON, "user": {"time": 5}},
        "original-microblog/._.DS_Store": "\0",
        "rumor-repost/0_r_u_1.json": reposts,
        "non-rumor-repost/1_s_2.json": [],
    }
    reading = load(write(tmp_path, files))
    assert reading.by_post("cascade", "parent", "user", "time") == {
        "r": ("r", None, "u_1", NOON),
        "a": ("r", "r", "w", NOON + 60),
        "b": ("r", "a", "v", NOON + 120),
        "s": ("s", None, "2", NOON),
    }
    assert sorted(reading.log.labels.rows()) == [("r", "false"), ("s", "non-rumor")]
    assert reading.log.ledger.entries["rows without a time"].example.endswith("0_r_u_1.json line 3")


def test_pheme_in_both_layouts(load, tmp_path):
    def tweet(id, parent=None):
        return {
            "id": id,
            "in_reply_to_status_id": parent,
            "user": {"id": 5},
            "created_at": "Thu May 16 12:00:00 +0000 2024",
        }

    long, nine = 2**60 + 1, "nine/storm-all-rnr-threads"
    notes = {1: {"misinformation": "1"}, 2: {"misinformation": 0, "true": "1"}, 3: {"misinformation": "0"}}
    files = {f"five/storm/rumours/{id}/source-tweet/{id}.json": tweet(id) for id in (1, 6)}
    for id, note in notes.items():
        files[f"{nine}/rumours/{id}/source-tweets/{id}.json"] = tweet(id)
        files[f"{nine}/rumours/{id}/annotation.json"] = note | {"category": f"claim {id}"}
    files[f"{nine}/rumours/1/reactions/{long}.json"] = tweet(long, 1)
    files[f"{nine}/non-rumours/4/source-tweets/4.json"] = tweet(4)
    files[f"{nine}/non-rumours/4/annotation.json"] = {"is_rumour": "unclear"}
    reading = load(write(tmp_path, files))
    assert reading.by_post("cascade", "parent", "time", "kind")[str(long)] == ("1", "1", NOON, "reply")
    assert sorted(reading.log.labels.select("cascade", "label", "topic", "story").rows()) == [
        ("1", "false", "storm", "claim 1"),
        ("2", "true", "storm", "claim 2"),
        ("3", "unverified", "storm", "claim 3"),
        ("4", "non-rumor", "storm", None),
        ("6", "rumor", "storm", None),
    ]


@pytest.mark.parametrize(
    ("folder", "rows", "labels"),
    [
        ("formats/ced", 237, {"false", "non-rumor"}),
        ("formats/pheme", 77, {"false", "true", "unverified", "non-rumor"}),
        ("data/pheme", 103_212, {"false", "true", "unverified", "non-rumor"}),
    ],
)
def test_real_folders_bring_their_labels(load, shared, folder, rows, labels):
    reading = load(shared / folder)
    assert (reading.rows.height, set(reading.log.labels["label"])) == (rows, labels)
    assert set(reading["cascade"]) == set(reading.log.labels["cascade"])
