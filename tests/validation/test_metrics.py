import numpy as np
import pytest
from sklearn import metrics as oracle

from rumorshape.validation import metrics


@pytest.mark.parametrize("seed", range(5))
def test_measures_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    truth, predicted = random.integers(4, size=(2, 200))
    score = random.integers(12, size=200) + (truth == 1) * 2.0
    matrix = metrics.confusion(truth, predicted, 4)
    assert (matrix == oracle.confusion_matrix(truth, predicted)).all()
    assert metrics.accuracy(matrix) == pytest.approx(oracle.accuracy_score(truth, predicted))
    assert metrics.macro_f1(matrix) == pytest.approx(oracle.f1_score(truth, predicted, average="macro"))
    assert metrics.precision(matrix) == pytest.approx(oracle.precision_score(truth, predicted, average=None))
    assert metrics.recall(matrix) == pytest.approx(oracle.recall_score(truth, predicted, average=None))
    assert metrics.auc(truth == 1, score) == pytest.approx(oracle.roc_auc_score(truth == 1, score))


def test_undefined_measures_are_nan():
    matrix = metrics.confusion(np.array([0, 0, 1]), np.array([0, 0, 0]), 3)
    assert np.isnan(metrics.precision(matrix)).tolist() == [False, True, True]
    assert metrics.macro_f1(matrix) == pytest.approx((0.8 + 0) / 2)
    assert np.isnan(metrics.auc(np.array([True, True]), np.array([0.1, 0.2])))


def test_stratified_auc_counts_only_pairs_within_a_stratum():
    random = np.random.default_rng(0)
    positive, score, strata = (
        random.random(80) < 0.4,
        random.integers(9, size=80),
        random.integers(3, size=80),
    )
    pairs = [
        (score[i] > score[j]) + (score[i] == score[j]) / 2
        for i in np.flatnonzero(positive)
        for j in np.flatnonzero(~positive)
        if strata[i] == strata[j]
    ]
    assert metrics.auc(positive, score, strata) == pytest.approx(np.mean(pairs))


def test_matching_on_size_removes_a_signal_that_is_only_size():
    random = np.random.default_rng(0)
    size = random.normal(size=4000)
    positive = size + random.normal(size=4000) > 0
    score = size + random.normal(size=4000)
    assert metrics.auc(positive, score) > 0.7
    assert metrics.auc(positive, score, metrics.equal_mass_bins(size, 10)) == pytest.approx(0.5, abs=0.04)


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    probabilities = np.repeat([[0.9, 0.1], [0.4, 0.6]], 50, axis=0)
    truth = np.repeat([0, 1, 1, 0], [35, 15, 35, 15])
    assert metrics.calibration_error(truth, probabilities) == pytest.approx((0.2 + 0.1) / 2)
