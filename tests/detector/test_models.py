"""Each model against an independent implementation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.kernel_ridge import KernelRidge

from rumorshape.detector import paper
from rumorshape.detector.models import similarity
from rumorshape.detector.models.calibration import Regression, log_softmax
from rumorshape.detector.models.examples import Examples
from rumorshape.detector.models.history import siphash
from rumorshape.detector.models.similarity import MIDDLE, Landmarks
from rumorshape.detector.models.verdicts import HeldOut, rebased, reweighting
from rumorshape.features import show, story, structure, timing
from rumorshape.forest import Forest


def examples(truth, group=None):
    rows = np.arange(len(truth))
    group = rows if group is None else group
    return Examples(truth, group, rows, group % 5, np.bincount(truth) / len(truth))


@pytest.mark.parametrize("labels", [2, 4])
def test_stored_trees_predict_as_lightgbm_does(labels):
    random = np.random.default_rng(0)
    features = random.normal(size=(600, 5)).astype(np.float32).astype(np.float64)
    truth = np.digitize(features[:, :3].sum(axis=1), np.linspace(-1, 1, labels - 1))
    features[random.random(600) < 0.2, 0] = np.nan
    features[400:][random.random((200, 5)) < 0.2] = np.nan  # also where training had no gap
    fitted = paper.classifier(0).fit(features[:400].astype(np.float32), truth[:400])
    forest = Forest.fit(features[:400], truth[:400], np.ones(400), labels, paper.settings(0))
    ours = np.exp(log_softmax(forest.scores(features)))
    np.testing.assert_allclose(ours, fitted.predict_proba(features), atol=1e-5)


def test_ranks_follow_the_empirical_distribution():
    values = np.random.default_rng(0).lognormal(size=(2000, 1))
    landmarks = Landmarks.fit(values, 0, 1500)
    expected = rankdata(values) / 2000 * 2 * MIDDLE
    assert np.abs(landmarks.ranks(values)[:, 0] - expected).max() < 2.5
    assert landmarks.ranks(np.array([[np.nan], [-1.0], [1e30]])).ravel().tolist() == [MIDDLE, 0, 2 * MIDDLE]


def test_kernel_regression_and_distance_equal_scikit_learn_and_scipy():
    random = np.random.default_rng(0)
    features, tested = random.normal(size=(150, 7)), random.normal(size=(30, 7))
    targets, weights = random.normal(size=(150, 3)), random.uniform(0.5, 2, 150)
    landmarks = Landmarks.fit(features, 0, 1500)
    unrelated = 7 * (2 * MIDDLE) ** 2 / 6

    def squares(rows):
        return cdist(landmarks.ranks(rows), landmarks.ranks(features), "sqeuclidean") / unrelated

    def gram(rows):
        return (1 + squares(rows) / similarity._REACH) ** -2

    oracle = KernelRidge(alpha=similarity._RIDGE, kernel="precomputed").fit(gram(features), targets, weights)
    ours = landmarks.scores(tested, landmarks.fit_votes(features, targets, weights))
    np.testing.assert_allclose(ours, oracle.predict(gram(tested)), atol=2e-3)
    inside = tested.clip(landmarks.knots[:, 0], landmarks.knots[:, -1])
    np.testing.assert_allclose(landmarks.distance(inside), np.sqrt(squares(inside).min(axis=1)))


def test_distance_keeps_growing_where_ranks_have_stopped():
    landmarks = Landmarks.fit(np.random.default_rng(0).uniform(10, 100, (200, 3)), 0, 1500)
    distances = landmarks.distance(np.array([[50, 50, far] for far in (1e2, 1e3, 1e6)]))
    assert distances[0] < 0.5 < distances[1] < distances[2]


def test_calibration_recovers_the_true_probabilities_and_never_reverses_an_expert():
    random = np.random.default_rng(0)
    logits = random.normal(size=(6000, 3))
    truth = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    fitted = Regression.fit(5 * logits[:, None], examples(truth), "shift")
    assert (
        np.abs(np.exp(fitted.log_probabilities(5 * logits[:, None])) - np.exp(log_softmax(logits))).mean()
        < 0.01
    )
    assert not Regression.fit(-logits[:, None], examples(truth), "shift").weights.any()


def test_siphash_matches_the_reference_vector():
    key = np.frombuffer(bytes(range(16)), "<u8").copy()
    message = np.frombuffer(bytes(range(8)), "<i8").copy()
    assert siphash(message, key).tobytes().hex() == "6224939a79f5f593"


def held_out(groups=None, rows=4000):
    """Calibrated predictions whose probability for label 0 is uniform."""
    random = np.random.default_rng(0)
    first = random.uniform(0.001, 0.999, rows)
    truth = (random.random(rows) > first).astype(np.int64)
    group = None if groups is None else np.arange(rows) % groups
    return HeldOut.of(np.log(np.column_stack([first, 1 - first])), examples(truth, group), np.ones(rows), 0)


@pytest.mark.parametrize(("precision", "threshold"), [(0.8, 0.6), (0.9, 0.8), (0.95, 0.9)])
def test_thresholds_match_the_closed_form(precision, threshold):
    # The rows above t are right with probability (1 + t) / 2.
    np.testing.assert_allclose(held_out().threshold(0, precision, np.ones(2)), threshold, atol=0.05)


def test_few_groups_earn_no_verdict_however_many_rows():
    assert np.isinf(held_out(groups=4).threshold(0, 0.8, np.ones(2)))
    assert np.isfinite(held_out(groups=40).threshold(0, 0.8, np.ones(2)))


def test_a_mistake_too_heavy_for_half_precision_is_stored_and_still_bars_verdicts():
    """Such weights arise where the suspect label is nearly all of one period and nearly none of another."""
    truth = np.repeat([0, 1], [200, 2])
    sure = np.log(np.tile([0.99, 0.01], (202, 1)))
    stored = HeldOut.of(sure, examples(truth), np.where(truth == 0, 1, 1e6), 0)
    stored.check(labels=2)
    assert np.isinf(stored.threshold(0, 0.8, np.ones(2)))


def test_a_rare_suspect_needs_more_evidence_than_the_record_holds():
    rare = reweighting(np.array([0.5, 0.5]), 0, 0.002)
    assert np.isinf(held_out().threshold(0, 0.8, rare))


def test_rebasing_the_prior_gives_the_base_rate():
    prior = np.array([0.2, 0.5, 0.3])
    np.testing.assert_allclose(rebased(prior[None], reweighting(prior, 1, 0.05)), [[0.38, 0.05, 0.57]])


def test_a_large_story_weighs_as_its_square_root():
    weights = examples(np.zeros(17, np.int64), np.array([0] * 16 + [1])).weights()
    assert weights[:16].sum() / weights[16] == pytest.approx(4)


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (45, "seconds", "45 s"),
        (1200, "seconds", "20 min"),
        (9 * 3600, "seconds", "9 h"),
        (4320, "minutes", "3 d"),
        (0.352, "share", "35%"),
        (0.004, "share", "0.4%"),
        (1200, "count", "1,200"),
        (1.2345, "number", "1.2"),
    ],
)
def test_values_read_as_a_person_would_say_them(value, unit, text):
    assert show(value, unit) == text


def test_every_feature_has_a_sentence_with_a_unit_or_words_for_low_and_high():
    for it in (*timing.MEASURES, *structure.MEASURES, *story.MEASURES):
        low, high = it.reason(3, typical=5), it.reason(3, typical=1)
        assert it.title + " is " not in high
        assert low != high
        assert ("typical" in high) == (it.unit != "number")
    (fifty,) = (it for it in timing.MEASURES if it.name == "time_to_50")
    assert fifty.reason(32400, 1200) == "the first 50 reshares took 9 h (typical: 20 min)"


def test_linear_scores_are_the_slopes_times_the_ranks():
    random = np.random.default_rng(0)
    features, slopes = random.normal(size=(50, 4)), random.normal(size=(4, 2)).astype(np.float32)
    landmarks = Landmarks.fit(features, 0, 10)
    expected = (landmarks.ranks(features) / MIDDLE - 1) @ slopes
    np.testing.assert_allclose(landmarks.linear_scores(features, slopes), expected, atol=1e-6)


def test_a_threshold_needs_more_evidence_where_mistakes_would_come_in_large_stories():
    truth = np.repeat([0, 1], 100)
    answers = np.log(np.where(truth[:, None] == [0, 1], 0.9, 0.1))
    apart, together = examples(truth), replace(examples(truth), story=np.arange(200) // 50)
    thresholds = [
        HeldOut.of(answers, it, np.ones(200), 0).threshold(0, 0.8, np.ones(2)) for it in (apart, together)
    ]
    assert thresholds == [pytest.approx(0.9, abs=1e-3), np.inf]
