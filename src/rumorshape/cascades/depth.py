"""How many steps each post is from its root."""

import numpy as np

from rumorshape.kernels import Indices, kernel


@kernel
def depths(parent: Indices) -> Indices:
    """The depth of each post, 0 for a root. `parent` holds one cascade, or many end to end."""
    depth = np.zeros(len(parent), np.int32)
    root = 0
    for post in range(len(parent)):
        if parent[post] < 0:
            root = post
        else:
            depth[post] = depth[root + parent[post]] + 1
    return depth
