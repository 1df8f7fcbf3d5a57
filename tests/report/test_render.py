import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import rumorshape as rs
from rumorshape import charts, report
from rumorshape.events import Source
from rumorshape.report import details, listing
from rumorshape.report.links import root_links

DID = "did:plc:" + "a2" * 12


def words(html):
    return " ".join(html[html.index("<body>") : html.index("<main>")].split())


def assert_same_rows(columns, scores, detector):
    assert columns["id"] == scores.to_series().to_list()
    assert columns["p"] == [list(row) for row in scores.select(f"p_{x}" for x in detector.labels).rows()]
    for name in ("posts", "hours", "edges", "status", "likely", "verdict", "why"):
        assert columns[name] == scores[name].to_list()


@pytest.mark.parametrize(
    "options",
    [{}, {"horizon": "5h", "precision": 0.4, "base_rate": 0.6, "extrapolate": True}, {"horizon": "10m"}],
)
def test_the_numbers_are_those_of_score(cascades, detector, stories, stored, options):
    elements = stored(report.render(cascades, detector, stories=stories, **options))
    scores = rs.score(cascades, **options)
    assert_same_rows(elements["data"]["cascades"], scores, detector)
    assert_same_rows(elements["data"]["stories"], rs.score(cascades, stories=stories, **options), detector)
    latest = [
        elements[f"detail-{n + 1}"]["tables"]["scores"]["probability"][-1] for n in range(len(cascades))
    ]
    assert latest == scores["p_false"].to_list()


def test_the_page_holds_the_same_charts_as_python_draws(cascades, detector, stored):
    elements = stored(report.render(cascades, detector, horizon="24h"))
    for name, draw in {
        "tree": charts.tree_chart,
        "growth": charts.growth_chart,
        "compartments": charts.compartments_chart,
        "horizons": charts.score_chart,
        "deciding": charts.features_chart,
    }.items():
        chart = draw(cascades, elements["data"]["cascades"]["id"][1], horizon="24h").to_dict()
        assert elements["data"]["layouts"][name]["layer"] == chart["layer"]
        for table, rows in chart["datasets"].items():
            assert pl.DataFrame(elements["detail-2"]["tables"][table]).to_dicts() == rows


def test_a_cascade_does_not_join_a_story_that_has_its_name(cascades, detector, stored):
    stories = pl.DataFrame({"cascade": ["c1", "c2"], "story": ["c3", "c3"]})
    data = stored(report.render(cascades, detector, stories=stories))["data"]
    names = [data["stories"]["id"][rank - 1] for rank in data["cascades"]["story"]]
    story_of = dict(zip(data["cascades"]["id"], names, strict=True))
    assert [story_of[f"c{n}"] for n in (1, 2, 3, 4)] == ["c3", "c3", "c3 (no story)", "c4"]
    expected = rs.score(cascades, stories=stories)["p_false"].to_list()
    assert [p[data["suspect"]] for p in data["stories"]["p"]] == expected


@pytest.mark.parametrize("by_story", [False, True])
def test_it_says_what_it_left_out(cascades, detector, stories, stored, monkeypatch, by_story):
    monkeypatch.setattr(listing, "MOST_ROWS", 10)
    monkeypatch.setattr(details, "MOST_CASCADES", 4)
    html = report.render(cascades, detector, stories=stories if by_story else None)
    elements = stored(html)
    assert len(elements) == 1 + 4
    assert len(elements["data"]["cascades"]["id"]) == 10
    assert "4 cascades" in words(html)
    assert "the rows of 23 cascades" in words(html)
    if by_story:
        assert set(elements["data"]["cascades"]["story"]) == set(elements["data"]["stories"]["rank"])


def test_a_huge_cascade_makes_a_small_page(detector, stored):
    html = report.render(rs.read(rs.simulate(1, 100_000)), detector)
    assert len(html) < 1_100_000
    assert "Thinned to 1,500 of" in stored(html)["detail-1"]["captions"]["tree"]


def test_a_horizon_past_the_fitters_limit_is_drawn_up_to_that_limit(detector, stored):
    complete = rs.read(pl.DataFrame({"time": range(200)}), time_unit="min")
    curves = stored(report.render(complete, detector, horizon="100000d"))["detail-1"]["tables"]["curves"]
    assert (curves["minutes"][-1], curves["observed"][-1]) == (6e7, 200)


def test_no_account_is_named(cascades, detector):
    html = report.render(cascades, detector)
    assert "account-" not in html
    assert not any(str(abs(account))[:14] in html for account in cascades.account[::100])


def test_the_top_gives_repairs_scope_and_held_out_accuracy(events, detector, tmp_path):
    pl.concat([events, events.head(7)]).write_csv(tmp_path / "events.csv")
    rs.write_report(tmp_path / "events.csv", tmp_path / "report.html", horizon="4h")
    top = words((tmp_path / "report.html").read_text(encoding="utf-8"))
    (cause,) = (cause for cause, it in rs.inspect(tmp_path / "events.csv").counts.items() if it.count == 7)
    assert f">7<td>{cause}<td><bdi>events.csv" in top
    assert str(tmp_path) not in top
    outside = (rs.score(events, horizon="4h")["status"] != "ok").sum()
    assert f"{outside} cascades are out of the detector's scope" in top
    (part,) = (it for it in detector.describe()["parts"] if (it["hours"], it["edges"]) == (4, "observed"))
    assert f"{part['shape']['accuracy']:.0%} <span>right on held-out stories" in top
    assert "has seen this data" not in top


def test_the_result_counts_the_rows_and_gives_no_all_clear_for_what_it_could_not_score(cascades, detector):
    scores = rs.score(cascades, precision=0.4).filter(status="ok")
    top = words(report.render(cascades, detector, precision=0.4))
    assert f">{scores['why'].str.starts_with('Check sooner').sum()} <span>to check sooner" in top
    flagged, undecided = ((scores["verdict"] == verdict).sum() for verdict in ("false", "undecided"))
    assert f"{flagged} “false”, {scores.height - flagged - undecided} other, {undecided} undecided" in top
    top = words(report.render(cascades, detector, horizon="10m"))
    assert "Nothing in scope" in top
    assert "to check sooner" not in top


def test_scores_of_training_cascades_come_with_a_warning():
    seen, unseen = (rs.read(rs.simulate(40, seed=seed)) for seed in (2, 3))
    labels = pl.DataFrame({"cascade": seen.ids, "label": ["<i>hoax</i>", "fine"] * 20})
    own = rs.train(seen, labels, suspect="<i>hoax</i>", horizons=["4h"], jobs=1)
    top = words(report.render(seen, own))
    assert f"trained on at least {(own.score(seen)['status'] == 'ok').sum()} of these" in top
    assert "not reliably better than guessing" in top
    assert "<i>" not in top
    assert "has seen this data" not in words(report.render(unseen, own))


@pytest.mark.parametrize(
    ("cascade", "platform", "formats", "link"),
    [
        ("20", "x", ["x-v2"], "https://x.com/i/web/status/20"),
        ("20", None, ["twitter15", "pheme"], "https://x.com/i/web/status/20"),
        ("20", None, ["twitter15", "csv"], None),
        ("20", None, ["csv"], None),
        ("20", None, [], None),
        ("20", "mastodon", ["mastodon", "twitter15"], None),
        ("20\n", "x", ["x-v2"], None),
        ("20/../settings", "x", ["x-v2"], None),
        ("٢٠", "x", ["x-v2"], None),
        ("javascript:alert(1)", "x", ["x-v2"], None),
        ("t3_1abc", None, ["csv"], "https://www.reddit.com/comments/1abc"),
        ("t1_1abc", "reddit", ["reddit"], None),
        (f"at://{DID}/app.bsky.feed.post/3k2", None, ["csv"], f"https://bsky.app/profile/{DID}/post/3k2"),
        (f"at://{DID}/app.bsky.feed.post/..", "bluesky", ["jetstream"], None),
        (f"at://{DID}/app.bsky.feed.post/3k2?x", "bluesky", ["jetstream"], None),
        (f"at://{DID}/app.bsky.feed.like/3k2", "bluesky", ["jetstream"], None),
    ],
)
def test_links_come_only_from_ids_of_a_known_form(cascades, cascade, platform, formats, link):
    one = cascades.take(np.array([0]))
    info = one.info.with_columns(cascade=pl.lit(cascade), platform=pl.lit(platform, pl.String))
    sources = tuple(Source("input", name, platform if n == 0 else None) for n, name in enumerate(formats))
    assert root_links(replace(one, info=info, sources=sources)).to_list() == [link]


def test_the_command_writes_the_page_and_spares_its_input(events, stored, tmp_path):
    source = tmp_path / "events.csv"
    events.write_csv(source)
    command = [sys.executable, "-m", "rumorshape", "report", source, "--horizon", "4h", "-o"]
    assert subprocess.run([*command, source], capture_output=True).returncode == 2
    subprocess.run([*command, tmp_path / "report.html"], check=True)
    rows = stored((tmp_path / "report.html").read_text(encoding="utf-8"))["data"]["cascades"]
    assert rows["id"] == rs.score(source, horizon="4h")["cascade"].to_list()


def test_twitter16_fits_in_15_mb_with_every_chart_and_link(twitter16, detector, stored):
    html = report.render(twitter16, detector)
    elements = stored(html)
    assert len(html.encode()) < 15e6
    assert len(elements) == 1 + 818
    assert all(elements["data"]["cascades"]["link"])
    assert "has seen this data" in words(html)
