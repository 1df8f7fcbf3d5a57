import numpy as np
import polars as pl
import pytest
from sklearn import metrics as oracle

import rumorshape as rs
from rumorshape.validation import ages, baselines, intervals, metrics
from rumorshape.validation.resampling import Resamples


@pytest.mark.parametrize("seed", range(3))
def test_each_resample_agrees_with_its_rows_written_out(seed):
    random = np.random.default_rng(seed)
    groups, score = random.integers(25, size=120), random.integers(9, size=120).astype(float)
    truth, predicted = random.integers(3, size=(2, 120))
    resamples = Resamples.of(groups, 5, seed)
    confusions = resamples.totals(truth * 3 + predicted, 9).reshape(3, 3, -1)
    top = resamples.top_totals(score, truth[:, None] * 1.0, np.full(6, 17))[0]
    for each in range(6):
        times = resamples.times[resamples.unit, each]
        assert all(np.ptp(times[groups == group]) == 0 for group in set(groups))
        rows = np.repeat(np.arange(120), times)
        assert resamples.mean(score)[each] == pytest.approx(score[rows].mean())
        assert resamples.auc(truth == 0, score)[each] == pytest.approx(
            oracle.roc_auc_score(truth[rows] == 0, score[rows])
        )
        assert metrics.macro_f1(confusions)[each] == pytest.approx(
            oracle.f1_score(truth[rows], predicted[rows], average="macro")
        )
        last = np.sort(score[rows])[-17]
        above, tied = truth[rows][score[rows] > last], truth[rows][score[rows] == last]
        assert top[each] == pytest.approx(above.sum() + (17 - len(above)) * tied.mean())


@pytest.mark.parametrize("count", [100, 30_000])
def test_the_spread_follows_the_number_of_groups_not_of_rows(count):
    groups = np.repeat(np.arange(count), 5)
    means = Resamples.of(groups, 1000, 0).mean(groups % 2 == 0)
    assert means[0] == 0.5
    assert means[1:].std() == pytest.approx(0.5 / np.sqrt(count), rel=0.1)


def test_widened_intervals_cover_the_mean_of_a_few_groups():
    groups, covered = np.arange(6), {"plain": 0, "widened": 0}
    for seed in range(150):
        means = Resamples.of(groups, 200, seed).mean(np.random.default_rng(seed).normal(size=6))
        for name, level in {"plain": 0.95, "widened": intervals.widened_level(groups)}.items():
            low, high = intervals.interval(means[1:], level)
            covered[name] += low < 0 < high
    assert covered["widened"] >= 135 > covered["plain"]


def test_a_few_groups_that_agree_by_luck_do_not_make_a_narrow_interval():
    right = np.tile(np.arange(20) < 9, 5)
    figures = intervals.estimate(lambda it: {"accuracy": it.mean(right)}, np.repeat(np.arange(5), 20), 0)
    assert figures["accuracy_interval"] == pytest.approx([0.35, 0.55], abs=0.03)


def test_an_undefined_statistic_is_none():
    figures = intervals.estimate(
        lambda it: {"a": {"mean": it.mean(np.ones(9), 0), "rows": 9}}, np.arange(9), 0
    )
    assert figures == {"a": {"mean": None, "mean_interval": None, "rows": 9}}


def test_one_large_group_counts_for_few():
    assert intervals.effective_groups(np.repeat(np.arange(4), 5)) == 4
    assert intervals.effective_groups(np.repeat([0, 1, 2], [98, 1, 1])) == pytest.approx(1.04, abs=0.01)


def test_mixed_ages_count_only_windows_that_were_observed():
    events = rs.simulate(30, size=25)
    cascades = rs.read(events, as_of="now").cut(np.linspace(5, 60, 30))
    moments = ages.mixed_ages(cascades, ahead_hours=10, seed=0)
    delays = events.select(
        "cascade", hours=(pl.col("time") - pl.min("time").over("cascade")).dt.total_microseconds() / 3.6e9
    )
    assert 50 < moments.height < 240
    for _, position, hours, posts, later in moments.iter_rows():
        own = delays.filter(cascade=cascades.ids[position])["hours"]
        assert 0.25 <= hours <= cascades.hours()[position] - 10
        assert (posts, later) == ((own <= hours).sum(), ((hours < own) & (own <= hours + 10)).sum())
    assert moments["posts"].min() >= 5
    assert (
        ages.mixed_ages(cascades, 100, 0).is_empty() and ages.mixed_ages(cascades, 10, 0, draws=0).is_empty()
    )


def test_the_constant_factor_is_exact_where_growth_is_proportional():
    posts, later = np.array([10, 20, 10, 50]), np.array([29, 59, 4, 24])
    assert baselines.by_constant_factor(np.array([0, 0, 2, 2]), posts, later) == pytest.approx(later)
