"""How a whole story spreads: how its roots arrive, how reshares are shared among them, and who returns.

A story here is one of `Stories.posts`. Times are in whole seconds. docs/features.md has the definitions.
"""

import numpy as np

from rumorshape.cascades import Cascades
from rumorshape.cascades.columns import POST
from rumorshape.cascades.stories import Stories
from rumorshape.kernels import Flags, Floats, Ints

_LARGE_CASCADE = 5


def cascade_counts(posts: Cascades, hours: Floats) -> tuple[Ints, Ints]:
    """For each story, the cascades that began within `hours`, and those of them with five posts or more."""
    story = np.repeat(np.arange(len(posts)), posts.sizes)
    within = np.arange(len(story)) < posts.ends(hours)[story]
    is_root = within & (posts.kind == POST)
    reshares = np.bincount(
        (posts.offsets[story] + posts.parent)[within & ~is_root & (posts.parent >= 0)], minlength=len(story)
    )
    large = is_root & (reshares + 1 >= _LARGE_CASCADE)
    return np.bincount(story[is_root], minlength=len(posts)), np.bincount(story[large], minlength=len(posts))


def is_scattered(stories: Stories, horizon: float) -> Flags:
    """Whether a story was noticed, and most of its cascades within `horizon` are too small to judge."""
    cascades, large = cascade_counts(stories.posts, stories.hours(horizon))
    dated = stories.posts.info["start"].is_not_null().to_numpy()
    return np.asarray(dated & ~np.isnan(stories.noticed_hours) & (cascades > 2 * large))
