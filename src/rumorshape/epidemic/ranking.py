"""The order of a search's few starts."""

import numpy as np

from rumorshape.kernels import Floats, Ints, kernel


@kernel
def best_first(losses: Floats) -> Ints:
    """The positions of `losses`, lowest first, with ties in order. Numba's sort takes seconds to compile."""
    ranking = np.empty(len(losses), np.int64)
    for one in range(len(losses)):
        rank = 0
        for other in range(len(losses)):
            rank += (losses[other], other) < (losses[one], one)
        ranking[rank] = one
    return ranking
