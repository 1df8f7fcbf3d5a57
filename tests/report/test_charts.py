import xml.etree.ElementTree as ET

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rumorshape as rs
from rumorshape import charts
from rumorshape.charts import tree
from rumorshape.errors import OptionError

CHARTS = [
    charts.tree_chart,
    charts.growth_chart,
    charts.compartments_chart,
    charts.score_chart,
    charts.features_chart,
]


def table(chart, name):
    return pl.DataFrame(chart.datasets[name])


def texts(svg):
    return [text.replace("\u2060", "") for text in ET.fromstring(svg).itertext()]


def cascade_of(parents, name="c"):
    """Post n is made at minute n, and reshares post ``parents[n - 1]``."""
    posts = range(len(parents) + 1)
    rows = {"post": map(str, posts), "parent": [None, *map(str, parents)], "time": posts}
    frame = pl.DataFrame({name: list(values) for name, values in rows.items()})
    return rs.read(frame.with_columns(cascade=pl.lit(name)), time_unit="min", edges="observed")


@pytest.fixture(scope="module")
def top(cascades):
    return rs.score(cascades, rank="suspicion")["cascade"][0]


@given(st.lists(st.floats(0, 0.999), min_size=1, max_size=60), st.integers(2, 70))
def test_a_thinned_tree_joins_each_post_to_its_nearest_drawn_ancestor(draws, most):
    parents = [int(draw * post) for post, draw in enumerate(draws, 1)]
    graph = nx.DiGraph((parent, post) for post, parent in enumerate(parents, 1))
    drawn = tree.tables(cascade_of(parents), 0, most)["posts"]
    post_at = dict(zip(drawn["row"], drawn["minutes"].cast(int), strict=True))
    assert sorted(post_at) == list(range(min(most, len(graph))))
    assert {0, len(parents)} <= set(post_at.values())
    for row, parent, steps in drawn.select("row", "parent", "steps").rows()[1:]:
        path = nx.shortest_path(graph, 0, post_at[row])
        assert steps == len(path) - 1
        assert post_at[parent] == [post for post in path[:-1] if post in post_at.values()][-1]
    for post in post_at.values():
        branch = [row for row, other in post_at.items() if other in {post, *nx.descendants(graph, post)}]
        assert max(branch) - min(branch) == len(branch) - 1


def test_thinning_keeps_the_amplifier_and_says_what_it_did():
    chart = charts.tree_chart(cascade_of([0] * 777 + [123] * 222), "c", most_posts=20)
    assert 123.0 in table(chart, "posts")["minutes"]
    assert "20 of 1,000 posts" in chart.title.subtitle[0]


def test_an_absent_root_is_drawn_as_absent():
    posts = {"post": list("abcd"), "parent": ["gone", "gone", "a", "b"], "time": [0, 1, 2, 3]}
    cascades = rs.read(pl.DataFrame(posts).with_columns(cascade=pl.lit("gone")), time_unit="min")
    chart = charts.tree_chart(cascades, cascades.ids[0])
    drawn = table(chart, "posts")
    name_at = dict(zip(drawn["row"], ["gone", *"abcd"], strict=True))
    assert [name_at[row] for row in drawn["parent"][1:]] == posts["parent"]
    assert drawn["absent"].to_list() == [True, False, False, False, False]
    assert "Root absent" in texts(charts.embed.svg(chart))


def test_growth_draws_the_forecast_and_its_interval(cascades, top):
    row = rs.score(cascades, horizon="1h", ahead="1d").row(by_predicate=pl.col("cascade") == top, named=True)
    chart = charts.growth_chart(cascades, top, horizon="1h", ahead="1d")
    forecast = table(chart, "forecast")
    assert forecast.row(0) == (60, *[row["posts_now"]] * 3)
    ends = [row["posts_now"] + row[name] for name in ("to_come", "to_come_low", "to_come_high")]
    assert forecast.row(-1) == pytest.approx([25 * 60, *ends], abs=0.11)
    assert {"Forecast", "SEIZ fit"} <= set(texts(charts.embed.svg(chart)))
    assert "nothing is to come" in charts.growth_chart(cascade_of([0, 1]), "c").title.subtitle[0]


def test_the_tree_stops_at_the_horizon():
    assert table(charts.tree_chart(cascade_of([0] * 99), "c", horizon="30m"), "posts").height == 31


@pytest.mark.parametrize("horizon", [None, "4h"])
def test_growth_shows_the_accounts_and_the_fits_of_fit(events, cascades, top, horizon):
    chart = charts.growth_chart(cascades, top, horizon=horizon, ahead=None)
    curves = table(chart, "curves")
    fitted = rs.fit(cascades, "seiz", horizon=horizon).row(by_predicate=pl.col("cascade") == top, named=True)
    minutes = (pl.col("time") - pl.col("time").min()).dt.total_milliseconds() / 60_000
    accounts = events.filter(cascade=top).filter(minutes <= fitted["hours"] * 60)["user"].n_unique()
    assert curves["minutes"][-1] == pytest.approx(fitted["hours"] * 60, abs=0.01)
    assert curves["observed"][[0, -1]].to_list() == [1, accounts]
    assert f"SEIZ {fitted['rmse']:,.1f}" in chart.title.subtitle[0]
    assert curves["I"][0] == pytest.approx(fitted["I0"], abs=0.06)
    np.testing.assert_allclose(curves["S", "E", "I", "Z"].sum_horizontal(), fitted["N"], atol=0.3, rtol=1e-5)


def test_each_point_of_the_score_chart_is_the_score_at_that_horizon(cascades, detector, top):
    points = table(charts.score_chart(cascades, top, horizon="30h", base_rate=0.05), "scores")
    reached = [hours for hours in detector.horizons if hours <= 30]
    scores = [rs.score(cascades, horizon=f"{hours}h", base_rate=0.05) for hours in reached]
    assert points["probability"].to_list() == [rows.filter(cascade=top)["p_false"][0] for rows in scores]


def test_a_feature_is_placed_on_the_right_side_of_each_percentile(cascades, detector, top):
    lines = table(charts.features_chart(cascades, top, most=4), "lines").drop_nulls("p50")
    reasons = detector.explain(cascades, most=4).filter(cascade=top).explode("labels").unnest("labels")
    assert lines["text"].to_list() == reasons["label"].to_list()
    for level in ("p10", "p25", "p50", "p75", "p90"):
        assert ((lines["here"] - lines[level]) * (reasons["value"] - reasons[level])).min() >= 0
    assert (lines["here"] != lines["p50"]).any()


@pytest.mark.parametrize("draw", CHARTS)
def test_every_chart_saves_as_png_and_svg(draw, cascades, top, tmp_path):
    draw(cascades, top).save(tmp_path / "chart.png")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
    for cascade in ("lone", "young"):
        draw(cascades, cascade).save(tmp_path / "chart.svg")
        assert f"Cascade {cascade}" in texts((tmp_path / "chart.svg").read_bytes())


@pytest.mark.parametrize("name", ["</script><script>alert(1)</script>", "<!--<script>", "a & b\x01"])
def test_an_id_stays_text_in_a_notebook_and_in_a_picture(name):
    chart, plain = (charts.tree_chart(cascade_of([0, 1], each), each) for each in (name, "plain"))
    cell, plain_cell = (each._repr_mimebundle_()["text/html"] for each in (chart, plain))
    for markup in ("<script", "</script", "<!--"):
        assert cell.count(markup) == plain_cell.count(markup)
    assert f"Cascade {name}".replace("\x01", "\ufffd") in texts(charts.embed.svg(chart))


def test_a_detector_may_be_given_by_its_path(cascades, detector, top, tmp_path):
    detector.save(tmp_path / "copy.detector")
    by_path = charts.score_chart(cascades, top, detector=tmp_path / "copy.detector")
    assert by_path.datasets == charts.score_chart(cascades, top).datasets


@pytest.mark.parametrize(
    ("draw", "keywords", "message"),
    [
        (charts.tree_chart, {"cascade": "absent"}, r"no cascade 'absent'.*'c1'"),
        (charts.tree_chart, {"cascades": "posts.csv"}, "rs.read"),
        (charts.tree_chart, {"most_posts": 1}, "most.posts"),
        (charts.growth_chart, {"fits": "no"}, "fits"),
        (charts.growth_chart, {"fits": False, "ahead": None}, "nothing to draw"),
        (charts.score_chart, {"detector": 3}, "detector"),
        (charts.features_chart, {"extrapolate": "no"}, "extrapolate"),
    ],
)
def test_keywords_are_checked(cascades, draw, keywords, message):
    with pytest.raises(OptionError, match=message):
        draw(**{"cascades": cascades, "cascade": "c1"} | keywords)


@pytest.mark.parametrize("keywords", [{"data": "posts.csv"}, {"model": 3}, {"least_squares": "no"}])
def test_the_keywords_of_fit_chart_are_checked(cascades, keywords):
    with pytest.raises(OptionError, match=next(iter(keywords)).replace("_", ".")):
        charts.fit_chart(**{"data": cascades} | keywords)
