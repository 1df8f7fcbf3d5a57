"""How many of the posts came from accounts that had already posted."""

import numpy as np

from rumorshape.features.family import Row
from rumorshape.features.measures import Measure
from rumorshape.features.statistics import ZERO, count_returns
from rumorshape.kernels import Ints, kernel

MEASURES = (
    Measure(
        "returning_share",
        "accounts",
        "the share of posts by returning accounts",
        "share",
        says="{} of posts came from accounts that had already posted",
    ),
    Measure(
        "author_share",
        "accounts",
        "the share of reshares by the root's own author",
        "share",
        says="{} of reshares came from the original's author",
    ),
)


@kernel
def measure(account: Ints, row: Row) -> None:
    returning, known = count_returns(account)
    row["returning_share"] = returning / known

    author, reshares, by_author = account[0], len(account) - 1, ZERO
    for post in range(1, len(account)):
        by_author += account[post] == author
    row["author_share"] = by_author / reshares if author != 0 else np.nan
