"""Gradient-boosted trees: grown by LightGBM, stored as flat arrays and evaluated without it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rumorshape.arrays import require
from rumorshape.kernels import Flags, Floats, Indices, Ints, kernel

_LEAF = -1
_BLOCK_ROWS = 64


@dataclass(frozen=True)
class Forest:
    """Nodes of all trees, end to end. A node's two children are adjacent and come after it."""

    #: ``[round, label]``: each tree's first node. Two labels share one tree, which scores the second.
    roots: Indices
    feature: Indices
    #: A split's threshold, or a leaf's value.
    value: NDArray[np.float32]
    left: Indices
    missing_left: Flags

    def __post_init__(self) -> None:
        nodes = self.feature.size
        require(self.roots, np.int32, None, None)
        require(self.feature, np.int32, nodes)
        require(self.value, np.float32, nodes)
        require(self.left, np.int32, nodes)
        require(self.missing_left, np.bool_, nodes)
        splits = np.flatnonzero(self.feature != _LEAF)
        children = self.left[splits]
        if (
            self.roots.size == 0
            or np.any((self.roots < 0) | (self.roots >= nodes))
            or np.any((children <= splits) | (children >= nodes - 1))
            or np.any(self.feature < _LEAF)
        ):
            raise ValueError("a tree points outside itself")

    @classmethod
    def fit(
        cls, features: Floats, truth: Ints, weights: Floats, labels: int, settings: Mapping[str, Any]
    ) -> "Forest":
        from rumorshape.boosting import lightgbm  # too slow to import for scoring

        task = {"objective": "binary"} if labels == 2 else {"objective": "multiclass", "num_class": labels}
        rows = lightgbm.Dataset(features.astype(np.float32), truth, weight=weights)
        return cls.of(lightgbm.train({**settings, **task}, rows).dump_model())

    @classmethod
    def of(cls, dump: Mapping[str, Any]) -> "Forest":
        """The trees in LightGBM's ``dump_model()``."""
        nodes = [tree["tree_structure"] for tree in dump["tree_info"]]
        roots = np.arange(len(nodes), dtype=np.int32).reshape(-1, dump["num_tree_per_iteration"])
        rows = []
        for node in nodes:  # which grows as children are found
            if "leaf_value" in node:
                rows.append((_LEAF, node["leaf_value"], 0, False))
                continue
            # LightGBM reads NaN as zero in a feature that was never missing in training.
            missing_left = node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] >= 0
            rows.append((node["split_feature"], _rounded_down(node["threshold"]), len(nodes), missing_left))
            nodes += [node["left_child"], node["right_child"]]
        feature, value, left, missing = zip(*rows, strict=True)
        return cls(
            roots,
            np.array(feature, np.int32),
            np.array(value, np.float32),
            np.array(left, np.int32),
            np.array(missing, np.bool_),
        )

    @property
    def labels(self) -> int:
        return max(int(self.roots.shape[1]), 2)

    def scores(self, features: Floats) -> Floats:
        """Log-probabilities up to a constant, ``[row, label]``."""
        sums = _descend(features, self.roots, self.feature, self.value, self.left, self.missing_left)
        return np.hstack([-sums, sums]) / 2 if sums.shape[1] == 1 else sums


def _rounded_down(threshold: float) -> np.float32:
    """The single-precision threshold that splits single-precision values as `threshold` does."""
    single = np.float32(min(max(threshold, -3e38), 3e38))
    return np.nextafter(single, np.float32(-np.inf)) if float(single) > threshold else single


@kernel
def _descend(
    features: Floats,
    roots: Indices,
    feature: Indices,
    value: NDArray[np.float32],
    left: Indices,
    missing_left: Flags,
) -> Floats:
    """A block of rows goes down each tree a level at a time, so that the processor guesses no branch."""
    sums = np.zeros((len(features), roots.shape[1]))
    nodes = np.empty(_BLOCK_ROWS, np.uint32)
    for first in range(0, len(features), _BLOCK_ROWS):
        block = features[first : first + _BLOCK_ROWS].astype(np.float32)
        for step in range(len(roots)):
            for label in range(roots.shape[1]):
                nodes[: len(block)] = roots[step, label]
                descending = feature[roots[step, label]] != _LEAF
                while descending:
                    descending = False
                    for row in range(len(block)):
                        node = nodes[row]
                        is_split = feature[node] != _LEAF
                        seen = block[row, np.uint32(feature[node] * is_split)]
                        right = (seen > value[node]) | ((seen != seen) & (not missing_left[node]))
                        nodes[row] = child = np.uint32(
                            node + (left[node] + right - np.int64(node)) * is_split
                        )
                        descending |= feature[child] != _LEAF
                for row in range(len(block)):
                    sums[first + row, label] += value[nodes[row]]
    return sums
