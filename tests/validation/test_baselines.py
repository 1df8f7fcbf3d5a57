import numpy as np
import pytest

from rumorshape.validation import baselines


def test_date_copies_the_nearest_training_label():
    random = np.random.default_rng(0)
    times, asked, truth = random.random(50), random.uniform(-1, 2, 200), random.integers(3, size=50)
    nearest = np.abs(asked[:, None] - times).argmin(axis=1)
    assert (baselines.by_date(times, truth, asked, 3) == np.eye(3)[truth[nearest]]).all()


def test_date_mixes_ties_and_falls_back_where_a_date_is_unknown():
    times, truth = np.array([0, 0, 2, np.nan]), np.array([0, 1, 1, 1])
    mixes = baselines.by_date(times, truth, np.array([0, 1, np.nan]), 2)
    assert mixes[:, 0] == pytest.approx([1 / 2, 1 / 3, 1 / 4])


def test_date_sees_a_tie_through_rounding():
    days = 20_000 + np.arange(201) / 86_400
    assert (baselines.by_date(days[::2], np.arange(101) % 2, days[1::2], 2) == 0.5).all()


def test_size_finds_a_label_that_is_neither_smallest_nor_largest():
    sizes = np.arange(900)
    truth = sizes // 300 % 2
    assert baselines.by_size(sizes, truth, np.array([-5, 150, 450, 750, 10**6]), 2)[:, 1].tolist() == [
        0,
        0,
        1,
        0,
        0,
    ]


def test_size_takes_all_cascades_of_an_equal_size_whatever_their_order():
    truth = np.repeat([0, 1], [30, 70])
    assert baselines.by_size(np.full(100, 7), truth, np.array([1, 7, 9]), 2) == pytest.approx(
        np.tile([0.3, 0.7], (3, 1))
    )
