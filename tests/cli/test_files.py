"""`inspect` and `convert`."""

import json
from pathlib import Path

import networkx as nx
import polars as pl
import pytest
from typer.testing import CliRunner

import rumorshape as rs
from rumorshape.cli import app
from rumorshape.errors import OptionError

ROOT = 1791076127339446279
RETWEETS = (
    "created_at,id,in_reply_to_status_id,retweet_id,user_screen_name\n"
    f"16/05/2024 13:00,{ROOT + 1},,{ROOT},José\n16/05/2024 13:05,{ROOT + 2},7,,Zoë\n"
)
ORPHAN = "cascade,post,parent,time\nc,a,,2024-05-16T12:00:00Z\nc,b,gone,2024-05-16T12:01:00Z\n"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_inspect_says_what_was_assumed(tmp_path):
    path = tmp_path / "tweets.csv"
    path.write_text(RETWEETS, encoding="utf-16")
    shown = run("inspect", path)
    assert "2 posts, and 1 roots inferred" in shown
    assert "repost=retweet_id" in shown
    assert "assumed: encoding utf-16; date order day-first; start 2024-05-16T12:55:00Z" in shown
    [source] = json.loads(run("inspect", path, "--json", "--since", "2024-05-01"))["inputs"]
    assert (source["observed_from"], source["assumed_from"]) == ("2024-05-01T00:00:00Z", None)


def test_inspect_describes_a_detector():
    path = next(Path(rs.__file__).parent.rglob("*.detector"))
    assert json.loads(run("inspect", path, "--json"))["digest"] == rs.Detector.load(path).describe()["digest"]


def test_convert_writes_repaired_trees(tmp_path):
    path = tmp_path / "events.csv"
    path.write_text(ORPHAN)
    run("convert", path, "--repaired", "-o", tmp_path / "trees.parquet")
    assert pl.read_parquet(tmp_path / "trees.parquet")["parent"].to_list() == [None, "a"]
    assert rs.convert(path)["parent"].to_list() == [None, "gone"]
    assert rs.convert(rs.read(path))["parent"].to_list() == [None, "c"]
    run("convert", path, "-o", tmp_path / "trees.gexf")
    assert nx.read_gexf(tmp_path / "trees.gexf").number_of_edges() == 1


@pytest.mark.parametrize(
    "keywords",
    [{"encoding": "klingon"}, {"skip_damaged": "false"}, {"columns": "post=id"}, {"repaired": "no"}],
)
def test_keywords_are_checked(keywords):
    with pytest.raises(OptionError, match=next(iter(keywords))):
        rs.convert("events.csv", **keywords)
