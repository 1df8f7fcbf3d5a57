import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from detector.corpus import corpus, events, read, with_info

import rumorshape as rs
from rumorshape.cascades.columns import REPLY
from rumorshape.detector import STATUSES, Detector, assessment, train
from rumorshape.detector.interface import BUNDLED
from rumorshape.errors import LabelError, OptionError


def one(cascades):
    return cascades.take(np.array([0]))


def test_the_queue_has_its_columns_and_order(trained, unseen):
    scored = trained.score(with_info(unseen, incomplete=pl.row_index() < 3), extrapolate=True)
    assert scored.columns == [
        *("cascade", "posts", "hours", "edges", "status", "p_false", "p_true"),
        *("likely", "verdict", "why", "base_rate"),
    ]
    in_scope = scored.filter(status="ok")
    assert scored.head(in_scope.height).equals(in_scope)
    assert in_scope["p_false"].is_sorted(descending=True)
    np.testing.assert_allclose(scored["p_false"] + scored["p_true"], 1)


def test_equal_scores_rank_by_id(trained):
    twins = read(pl.concat([events(1, name=name)[0] for name in "bca"]))
    assert trained.score(twins)["cascade"].to_list() == ["a000", "b000", "c000"]


@pytest.mark.parametrize("detector", ["trained", "remembering"])
def test_a_row_does_not_depend_on_its_batch(detector, request, monkeypatch):
    detector, cascades = request.getfixturevalue(detector), corpus(20, seed=1, loyalty=0.1)
    together = detector.score(cascades, extrapolate=True, jobs=1)
    apart = detector.score((cascades.take(np.array([n])) for n in reversed(range(20))), extrapolate=True)
    monkeypatch.setattr(assessment, "_ROWS_AT_ONCE", 3)
    monkeypatch.setattr(assessment, "_MEASURED_AT_ONCE", 7)
    assert together.equals(apart)
    assert together.equals(detector.score(cascades, extrapolate=True, jobs=3))


@pytest.mark.parametrize("detector", ["trained", "remembering"])
def test_a_row_does_not_depend_on_dates_post_ids_or_later_posts(detector, request):
    detector, table = request.getfixturevalue(detector), events(20, seed=1, slowdown=30, loyalty=0.1)[0]
    changed = (
        table.filter(pl.col("time") - pl.col("time").min().over("cascade") <= 24 * 3600)
        .with_columns(pl.col("time") + 1_234_567, pl.col("post", "parent").str.reverse())
        .reverse()
    )
    assert changed.height < table.height
    assert detector.score(read(table), extrapolate=True).equals(
        detector.score(read(changed), extrapolate=True)
    )


@pytest.mark.parametrize(
    ("observed", "horizon", "hours", "status"),
    [
        (100.0, None, 24, "ok"),
        (24.0, None, 24, "ok"),
        (23.9, None, 1, "ok"),
        (100.0, "10h", 1, "ok"),
        (100.0, "60m", 1, "ok"),
        (100.0, "30m", 0.5, "too young"),
        (0.25, "4h", 0.25, "too young"),
    ],
)
def test_the_longest_horizon_that_fits_is_used(trained, training, observed, horizon, hours, status):
    cascade = with_info(one(training), observed_hours=observed)
    row = trained.score(cascade, horizon=horizon).row(0, named=True)
    assert (row["hours"], row["status"]) == (hours, status)
    assert row["posts"] == (cascade.delay <= hours * 3600).sum()


SPOILED = {
    "root missing": lambda c: with_info(c, root_missing=True),
    "start not observed": lambda c: with_info(c, start_missed=True),
    "incomplete": lambda c: with_info(c, incomplete=True),
    "too young": lambda c: with_info(c, observed_hours=0.9),
    "clock broken": lambda c: with_info(c, early_posts=20),
    "too small": lambda c: with_info(c.cut(c.delay[3] / 3600), observed_hours=100.0),
    "clock too coarse": lambda c: replace(c, delay=c.delay // 3600 * 3600),
    "replies only": lambda c: replace(c, kind=np.full_like(c.kind, REPLY)),
    "unlike the training data": lambda c: replace(
        c, parent=np.arange(-1, len(c.parent) - 1, dtype=np.int32), delay=np.arange(len(c.delay)) * 7.0
    ),
}


@pytest.mark.parametrize("status", [status for status in STATUSES if status != "ok"])
def test_each_status_withholds_the_verdict_and_says_why(trained, training, status):
    assert trained.score(one(training))["verdict"].item() == "false"
    spoiled = SPOILED[status](one(training))
    plain, extrapolated = (trained.score(spoiled, extrapolate=it).row(0, named=True) for it in (False, True))
    for row in plain, extrapolated:
        assert (row["status"], row["verdict"], row["why"]) == (status, "undecided", STATUSES[status])
    assert plain["p_false"] is None
    assert plain["likely"] is None
    assert 0 <= extrapolated["p_false"] <= 1
    assert extrapolated["likely"] in trained.labels


@pytest.mark.parametrize("status", ["replies only", "clock too coarse"])
def test_what_training_was_full_of_is_in_scope(status):
    cascades = SPOILED[status](corpus(30, slowdown=100))
    assert status not in train(cascades, horizons=(240,), jobs=1).score(cascades).head(10)["status"]


def test_novelty_shows_the_distance_behind_the_status(trained, training):
    strange = trained.novelty(SPOILED["unlike the training data"](one(training)))
    assert strange["distance"].item() > strange["limit"].item()
    assert trained.novelty(one(training))["distance"].item() == 0


def test_stars_get_the_timing_model_which_ignores_parents(trained, unseen):
    stars = trained.score(unseen.flattened())
    assert set(stars["edges"]) == {"flat"}
    assert set(trained.score(unseen)["edges"]) == {"observed"}
    assert stars.equals(trained.score(with_info(unseen, flat=True)))


def test_the_base_rate_rescales_the_odds_and_the_verdicts(trained, unseen):
    usual, rare = (trained.score(unseen, base_rate=rate).filter(status="ok") for rate in (None, 0.001))
    assert (usual["base_rate"][0], rare["base_rate"][0]) == (0.5, 0.001)
    np.testing.assert_allclose(rare["p_false"] / rare["p_true"], usual["p_false"] / usual["p_true"] / 999)
    assert "false" in usual["verdict"]
    assert "false" not in rare["verdict"]


def test_a_higher_precision_gives_fewer_verdicts(trained, unseen):
    given = [(trained.score(unseen, precision=level)["verdict"] != "undecided").sum() for level in (0.8, 1)]
    assert given[0] > given[1] == 0


@pytest.mark.parametrize(
    "options",
    [{"precision": 80}, {"base_rate": 0}, {"base_rate": 1}, {"base_rate": np.nan}, {"horizon": "4"}],
)
def test_bad_options_are_refused(trained, unseen, options):
    with pytest.raises(OptionError):
        trained.score(unseen, **options)


def test_reasons_name_the_true_cause_with_its_real_value(trained, unseen):
    scored = trained.score(unseen).filter(status="ok")
    first = scored.row(0, named=True)
    reason = trained.explain(unseen).filter(cascade=first["cascade"]).row(0, named=True)
    features = rs.extract_features(unseen, "shape", horizon="24h").filter(cascade=first["cascade"])
    assert reason["value"] == features[reason["feature"]].item()
    opening = first["why"].split(";")[0]
    assert opening.startswith("Check sooner: ")
    assert reason["value_text"] in opening
    assert f"(typical: {reason['typical_text']})" in opening
    assert scored["why"][-1].startswith("Check later: ")
    # False cascades are slower and in no other way different.
    false, true = (spread["p50"] for spread in reason["labels"])
    assert (reason["value"] > reason["typical"]) == (false > true)
    assert max(false, true) > 2 * min(false, true)


def test_reasons_can_be_left_out(trained, unseen):
    quick = trained.score(unseen, reasons=False)
    assert quick.drop("why").equals(trained.score(unseen).drop("why"))
    assert quick.filter(status="ok")["why"].is_null().all()


def test_a_story_pools_the_cascades_in_scope(trained, unseen):
    spoiled = with_info(unseen, incomplete=pl.col("cascade").is_in(["c000", "c003", "c004", "c005"]))
    pooled = trained.score(spoiled, stories=unseen.labels.head(57))
    rows = {row["story"]: row for row in pooled.iter_rows(named=True)}
    assert pooled.columns[:3] == ["story", "cascades", "posts"]
    assert len(rows) == 19 + 3
    assert (rows["story0"]["cascades"], rows["story0"]["verdict"]) == (2, "false")
    assert (rows["story1"]["status"], rows["story1"]["p_false"]) == ("incomplete", None)
    assert rows["c059"]["cascades"] == 1
    partitions = [spoiled.take(np.arange(first, 60, 2)) for first in (1, 0)]
    assert pooled.equals(trained.score(partitions, stories=unseen.labels.head(57).reverse()))


def test_a_story_of_one_cascade_is_no_surer_than_the_cascade():
    cascades = rs.read(rs.simulate(200))
    alone = rs.score(cascades, stories=cascades.info.select("cascade", story="cascade"))
    columns = "^p_.*$", "verdict"
    assert alone.select(columns).equals(rs.score(cascades).select(columns))


def test_the_number_of_cascades_in_a_story_is_no_evidence(trained):
    def pooled(names):
        cascades = read(pl.concat([events(2, name=name)[0] for name in names]))
        return trained.score(cascades, stories=cascades.info.select("cascade", story=pl.lit("s")))

    assert pooled("abcde")["p_true"].item() == pytest.approx(pooled("a")["p_true"].item())


@pytest.mark.parametrize(
    ("stories", "message"),
    [
        ({"cascade": ["c000", "c000"], "story": ["a", "b"]}, "more than one story"),
        ({"cascade": ["other"], "story": ["a"]}, "No story matches"),
        ({"cascade": ["c000"]}, "need 'cascade' and 'story'"),
    ],
)
def test_unusable_stories_are_named(trained, unseen, stories, message):
    with pytest.raises(LabelError, match=message):
        trained.score(unseen, stories=pl.DataFrame(stories))


@pytest.mark.parametrize("stories", [None, pl.DataFrame({"cascade": ["c000"], "story": ["a"]})])
def test_nothing_to_score_gives_the_same_columns(trained, unseen, stories):
    schema = trained.score(unseen, stories=stories).schema
    assert trained.score(unseen.take(np.arange(0)), stories=stories).schema == schema
    assert trained.score(with_info(unseen, incomplete=True), stories=stories).schema == schema


def test_the_bundled_detector_is_small_anonymous_and_never_vouches():
    described = Detector.bundled().describe()
    assert BUNDLED.stat().st_size < 10e6
    assert (described["accounts"], described["withheld"]) == (0, ["true"])
    assert described["horizons"] == [1, 4, 24, 48, 72, 120, 240]
    scored = Detector.bundled().score(read(rs.simulate(200)), precision=0.3)
    assert "true" in scored["likely"]
    assert "true" not in scored["verdict"]
    assert (scored["status"] == "ok").mean() > 0.9


@pytest.mark.parametrize("dropped", [[], ["kind"]])
def test_the_bundled_detector_declines_reply_threads(shared, dropped):
    threads = read(pl.read_parquet(shared / "data" / "pheme" / "events.parquet").drop(dropped))
    scored = Detector.bundled().score(threads.take(np.flatnonzero(threads.sizes >= 50)))
    assert (scored["status"] != "ok").mean() >= 0.95


def test_scoring_imports_no_learning_library():
    program = (
        "import sys, rumorshape as rs; rs.score(rs.simulate(3), as_of='2025-01-01');"
        "print(*{'lightgbm', 'sklearn', 'scipy.optimize', 'scipy.sparse'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
