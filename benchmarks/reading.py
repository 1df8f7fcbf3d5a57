"""Reading: Twitter15/16 beside `ast.literal_eval`, and platform exports beside a `json.loads` loop.

The exports are the real samples, repeated with new ids each time, so that the number of posts grows with
the file. Both sides run on one core in a process of their own, and end with every post's fields in memory.
"""

import ast
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import DATA, SHARED, Result, process, ratio, seconds

CORPORA = [DATA / "twitter15", DATA / "twitter16"]
SIZES = {"10 MB": 10**7, "1 GB": 10**9}


def literal_eval_trees() -> None:
    for corpus in CORPORA:
        trees = {}
        for path in (corpus / "tree").iterdir():
            with path.open() as lines:
                trees[path.stem] = [[ast.literal_eval(node) for node in line.split("->")] for line in lines]


def x_v1_rows(tweet: dict) -> Iterator[tuple]:
    if "id_str" not in tweet:
        return
    original, quoted = tweet.get("retweeted_status"), tweet.get("quoted_status")
    for inner in (original, quoted):
        if inner:
            yield from x_v1_rows(inner)
    if original:
        parent, kind = original["id_str"], "repost"
    elif parent := tweet.get("in_reply_to_status_id_str"):
        kind = "reply"
    else:
        parent = tweet.get("quoted_status_id_str")
        kind = "quote" if parent else "post"
    yield (
        tweet["id_str"],
        parent,
        tweet["user"]["id_str"],
        tweet["created_at"],
        kind,
        tweet.get("retweet_count"),
    )


def x_v2_rows(page: dict) -> Iterator[tuple]:
    for tweet in page["data"] + page.get("includes", {}).get("tweets", []):
        pointers = {other["type"]: other["id"] for other in tweet.get("referenced_tweets", ())}
        kind = next((kind for kind in ("retweeted", "replied_to", "quoted") if kind in pointers), "post")
        top, count = tweet.get("conversation_id"), tweet.get("public_metrics", {}).get("retweet_count")
        yield tweet["id"], pointers.get(kind), top, tweet["author_id"], tweet["created_at"], kind, count


def jetstream_rows(event: dict) -> Iterator[tuple]:
    commit = event.get("commit")
    if not commit or commit["operation"] != "create":
        return
    collection, record = commit["collection"], commit["record"]
    if collection == "app.bsky.feed.repost":
        top = record["subject"]["uri"]
        parent, kind = record.get("via", {}).get("uri", top), "repost"
    elif collection != "app.bsky.feed.post":
        return
    elif reply := record.get("reply"):
        parent, top, kind = reply["parent"]["uri"], reply["root"]["uri"], "reply"
    else:
        quoted = record.get("embed", {}).get("record", {})
        parent, top = quoted.get("record", quoted).get("uri"), None
        kind = "quote" if parent else "post"
    yield (
        f"at://{event['did']}/{collection}/{commit['rkey']}",
        parent,
        top,
        event["did"],
        event["time_us"],
        kind,
    )


def reddit_rows(item: dict) -> Iterator[tuple]:
    user = None if item.get("author") == "[deleted]" else item.get("author")
    if thread := item.get("link_id"):
        yield "t1_" + item["id"], item["parent_id"], thread, user, int(item["created_utc"]), "reply"
    else:
        parent = item.get("crosspost_parent")
        yield "t3_" + item["id"], parent, None, user, int(item["created_utc"]), "repost" if parent else "post"


#: For each export: its sample, what precedes an id in it, and the plain loop's way to its rows.
EXPORTS = {
    "X v1.1": ("x/v1.jsonl", rb'id_str": ?"', x_v1_rows),
    "X v2": ("x/v2_pages.jsonl", rb'"(?:conversation_)?id": ?"', x_v2_rows),
    "Jetstream": ("bluesky/jetstream_v1.jsonl", rb"did:plc:", jetstream_rows),
    "Jetstream without likes": ("bluesky/jetstream_v1.jsonl", rb"did:plc:", jetstream_rows),
    "Reddit": ("reddit/RC_2005-12.zst", rb'"id": ?"|"t[13]_', reddit_rows),
}


def write_export(name: str, size: int, path: Path) -> None:
    from xopen import xopen

    sample, before_id, _ = EXPORTS[name]
    with xopen(SHARED / "formats" / sample, "rb") as stream:
        lines = stream.readlines()
    if name == "Jetstream without likes":
        lines = [line for line in lines if re.search(rb'"collection":"app.bsky.feed.(re)?post"', line)]
    template = re.sub(before_id, rb"\g<0>@copy@", b"".join(lines))
    with path.open("wb") as out:
        copy = 0
        while out.tell() < size:
            copy += 1
            out.write(template.replace(b"@copy@", b"%d" % copy))


def work(side: str, name: str, path: str) -> object:
    import rumorshape as rs
    from rumorshape.readers import ReadLog, ReadOptions, batches

    if name == "trees":
        return [rs.read(corpus) for corpus in CORPORA] if side == "ours" else literal_eval_trees()
    if side == "ours":
        return list(batches([path], ReadLog(), ReadOptions()))
    rows_of = EXPORTS[name][2]
    with Path(path).open(encoding="utf-8", newline="\n") as lines:
        return [row for line in lines for row in rows_of(json.loads(line))]


def timed(side: str, name: str, path: Path, repeat: int) -> tuple[float, float]:
    """Seconds for the work alone, and the peak memory in GB, in a new process with one thread."""
    report = path.with_suffix(".seconds")
    _, peak = process(sys.executable, "-m", "benchmarks.reading", side, name, path, repeat, report)
    return float(report.read_text()), peak


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "export.jsonl"
        (ours, _), (plain, _) = timed("ours", "trees", path, 4), timed("plain", "trees", path, 1)
        yield ratio("Read and repair Twitter15/16", ours, "literal_eval", plain, 25)
        for name in EXPORTS:
            for label, size in SIZES.items():
                write_export(name, size, path)
                repeat = 7 if size < 10**8 else 1
                (ours, peak), (plain, _) = (
                    timed("ours", name, path, repeat),
                    timed("plain", name, path, repeat),
                )
                yield ratio(f"Read {label} of {name}", ours, "json.loads loop", plain, 3)
            yield Result(f"Peak memory for {label} of {name}", f"{peak:.2f} GB", target="under 1 GB")


if __name__ == "__main__":
    os.environ["POLARS_MAX_THREADS"] = "1"
    import rumorshape.readers  # noqa: F401 (start-up is not part of the work)

    side, name, path, repeat, report = sys.argv[1:]
    Path(report).write_text(str(seconds(lambda: work(side, name, path), int(repeat))))
