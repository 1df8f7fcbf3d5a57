"""Scattered stories: those made mostly of cascades too small to judge one by one. They are judged whole."""

import numpy as np

from rumorshape.cascades import Cascades
from rumorshape.cascades.columns import POST
from rumorshape.cascades.stories import Stories
from rumorshape.detector.models.scope import FEWEST_POSTS
from rumorshape.kernels import Flags, Floats, Ints


def cascade_counts(merged: Cascades, hours: Floats) -> tuple[Ints, Ints]:
    """For each story, how many cascades began within `hours`, and how many of them are large enough to judge.

    `merged` is `Stories.posts`, where a story is one row and each response hangs from its cascade's root.
    """
    story = np.repeat(np.arange(len(merged)), merged.sizes)
    within = np.arange(len(story)) < merged.ends(hours)[story]
    is_root = within & (merged.kind == POST)
    is_response = within & ~is_root & (merged.parent >= 0)
    responses = np.bincount((merged.offsets[story] + merged.parent)[is_response], minlength=len(story))
    is_large = is_root & (responses + 1 >= FEWEST_POSTS)
    cascades = np.bincount(story[is_root], minlength=len(merged))
    return cascades, np.bincount(story[is_large], minlength=len(merged))


def is_scattered(stories: Stories, horizon: float) -> Flags:
    """Whether each story has dates, was noticed, and has mostly tiny cascades within `horizon`."""
    cascades, large = cascade_counts(stories.posts, stories.hours(horizon))
    dated = stories.posts.info["start"].is_not_null().to_numpy()
    return np.asarray(dated & ~np.isnan(stories.noticed_hours) & (cascades > 2 * large))
