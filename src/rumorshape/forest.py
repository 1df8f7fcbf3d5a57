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
# LightGBM writes an infinite threshold as 1e300, which single precision cannot hold.
_LARGEST_THRESHOLD = 3e38


@dataclass(frozen=True)
class Forest:
    """Nodes of all trees, end to end. A node's two children are adjacent and come after it."""

    #: ``[round, label]``: each tree's first node. Two labels share one tree, which scores the second.
    roots: Indices
    #: The feature that a node splits on, or `_LEAF`.
    feature: Indices
    #: A split's threshold, or a leaf's value.
    value: NDArray[np.float32]
    #: The child for values up to the threshold. The next node is the other child.
    left: Indices
    #: Whether NaN goes to the left child.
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
        cls, features: Floats, truth: Ints, weights: Floats, label_count: int, settings: Mapping[str, object]
    ) -> "Forest":
        from rumorshape.boosting import lightgbm  # too slow to import for scoring

        multiclass = {"objective": "multiclass", "num_class": label_count}
        task = {"objective": "binary"} if label_count == 2 else multiclass
        rows = lightgbm.Dataset(features.astype(np.float32), truth, weight=weights)
        # Without this flag, LightGBM writes the trees out as text and parses them back.
        booster = lightgbm.train({**settings, **task}, rows, keep_training_booster=True)
        return cls._from_dump(booster.dump_model())

    @classmethod
    def _from_dump(cls, dump: Mapping[str, Any]) -> "Forest":
        nodes = [tree["tree_structure"] for tree in dump["tree_info"]]
        roots = np.arange(len(nodes), dtype=np.int32).reshape(-1, dump["num_tree_per_iteration"])
        rows = []
        for node in nodes:  # the list grows as children are found
            if "leaf_value" in node:
                rows.append((_LEAF, node["leaf_value"], 0, False))
                continue
            # LightGBM reads NaN as zero in a feature that was never missing in training.
            nan_goes_left = node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] >= 0
            rows.append((node["split_feature"], node["threshold"], len(nodes), nan_goes_left))
            nodes += [node["left_child"], node["right_child"]]
        feature, value, left, missing_left = map(np.array, zip(*rows, strict=True))
        return cls(
            roots=roots,
            feature=feature.astype(np.int32),
            value=np.where(feature == _LEAF, value, _rounded_down(value)).astype(np.float32),
            left=left.astype(np.int32),
            missing_left=missing_left,
        )

    @property
    def label_count(self) -> int:
        return max(int(self.roots.shape[1]), 2)

    def scores(self, features: Floats) -> Floats:
        """Log-probabilities up to a constant, ``[row, label]``."""
        sums = _descend(features, self.roots, self.feature, self.value, self.left, self.missing_left)
        return np.hstack([-sums, sums]) / 2 if sums.shape[1] == 1 else sums


def _rounded_down(thresholds: Floats) -> NDArray[np.float32]:
    """The single-precision thresholds that split single-precision values as `thresholds` do."""
    nearest = thresholds.clip(-_LARGEST_THRESHOLD, _LARGEST_THRESHOLD).astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


@kernel
def _descend(
    features: Floats,
    roots: Indices,
    feature: Indices,
    value: NDArray[np.float32],
    left: Indices,
    missing_left: Flags,
) -> Floats:
    """``[row, label]``: the sum of the leaves that each row reaches.

    A block of rows goes down each tree a level at a time. Arithmetic takes the place of branches, which the
    processor would often mispredict: a row that is at a leaf reads feature 0, and moves by zero.
    """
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
                        cell = block[row, np.uint32(feature[node] * is_split)]
                        is_nan = cell != cell
                        goes_right = (cell > value[node]) | (is_nan & (not missing_left[node]))
                        child = np.uint32(node + (left[node] + goes_right - np.int64(node)) * is_split)
                        nodes[row] = child
                        descending |= feature[child] != _LEAF
                for row in range(len(block)):
                    sums[first + row, label] += value[nodes[row]]
    return sums
