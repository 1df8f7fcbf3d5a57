import numba
import numpy as np

from rumorshape.epidemic.least_squares import lanes


@numba.njit
def lane_by_lane(inputs):
    values = lanes.empty((2, 2))
    for row in range(2):
        values[row, 1] = lanes.full(0)
        for lane in range(lanes.WIDTH):
            values[row, 1] = lanes.put(values[row, 1], lane, inputs[row, lane])
    a, b = values[0, 1], values[1, 1]
    results = a + b, 2 - a, a * 0.5, a / b, np.fmin(a, b), np.fmax(a, 0.0), lanes.where(a < b, a, 7.0)
    return [[lanes.get(result, lane) for lane in range(lanes.WIDTH)] for result in results]


def test_lanes_compute_as_numpy_does_and_bounds_remove_nan():
    a, b = inputs = np.random.default_rng(0).normal(size=(2, lanes.WIDTH)).astype(np.float32)
    a[3] = np.nan
    expected = a + b, 2 - a, a * 0.5, a / b, np.fmin(a, b), np.fmax(a, 0), np.where(a < b, a, 7)
    np.testing.assert_array_equal(lane_by_lane(inputs), expected)


def test_other_kernels_keep_their_own_min_max_and_arithmetic():
    def ordinary(values):
        return np.fmin(3.0, values[0]), np.fmax(values, 4.0).sum(), (values + 1).sum()

    assert numba.njit(ordinary)(np.array([2.0, 9.0])) == (2.0, 13.0, 13.0)
