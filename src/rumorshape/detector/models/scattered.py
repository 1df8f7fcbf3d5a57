"""Which stories are judged whole: those made mostly of cascades too small to be judged one by one."""

import numpy as np

from rumorshape.cascades import Cascades
from rumorshape.cascades.columns import POST
from rumorshape.cascades.stories import Stories
from rumorshape.detector.models.scope import FEWEST_POSTS
from rumorshape.kernels import Flags, Floats, Ints


def cascade_counts(posts: Cascades, hours: Floats) -> tuple[Ints, Ints]:
    """For each story, the cascades that began within `hours`, and those of them large enough to judge."""
    story = np.repeat(np.arange(len(posts)), posts.sizes)
    within = np.arange(len(story)) < posts.ends(hours)[story]
    is_root = within & (posts.kind == POST)
    reshares = np.bincount(
        (posts.offsets[story] + posts.parent)[within & ~is_root & (posts.parent >= 0)], minlength=len(story)
    )
    large = is_root & (reshares + 1 >= FEWEST_POSTS)
    return np.bincount(story[is_root], minlength=len(posts)), np.bincount(story[large], minlength=len(posts))


def is_scattered(stories: Stories, horizon: float) -> Flags:
    """Whether a story was noticed, and most of its cascades within `horizon` are too small to judge."""
    cascades, large = cascade_counts(stories.posts, stories.hours(horizon))
    dated = stories.posts.info["start"].is_not_null().to_numpy()
    return np.asarray(dated & ~np.isnan(stories.noticed_hours) & (cascades > 2 * large))
