"""Groups of cascades that must stay on one side of a split, and folds that keep them there.

A group is an integer code per cascade, numbered by the sorted order of the groups' names. So groups,
and the folds made from them, do not depend on the order of the rows.
"""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rumorshape.cascades import Cascades
from rumorshape.errors import LabelError, OptionError
from rumorshape.kernels import Ints


def has_calendar(cascades: Cascades) -> bool:
    return cascades.info["start"].null_count() < len(cascades)


def has_stories(cascades: Cascades) -> bool:
    labels = cascades.labels
    return labels is not None and "story" in labels.columns and labels["story"].null_count() < len(labels)


def default_split(cascades: Cascades) -> str:
    """``story`` where the labels have stories, else ``week`` if dates span two weeks, else ``random``."""
    if has_stories(cascades):
        return "story"
    return "week" if _weeks(cascades).drop_nulls().n_unique() > 1 else "random"


def groups_by(cascades: Cascades, split: str | None = None) -> Ints:
    """A group for each cascade: by ``week``, by a column of the labels such as ``story``, or ``random``.

    With ``random``, and wherever the value is missing, a cascade is a group of its own.
    """
    split = split or default_split(cascades)
    if split == "random":
        names = pl.Series([None] * len(cascades), dtype=pl.String)
    elif split == "week":
        require_calendar(cascades, "--split week")
        names = _weeks(cascades)
    else:
        names = label_column(cascades, split)
    # The prefixes keep a story apart from a cascade whose id is the story's name.
    keys = pl.DataFrame({"name": names, "cascade": cascades.ids}).select(
        pl.coalesce("named " + pl.col("name").cast(pl.String), "own " + pl.col("cascade"))
    )
    return keys.to_series().rank("dense").to_numpy().astype(np.int64) - 1


def group_noun(split: str) -> str:
    """What to call one group of `split` in a sentence."""
    return "cascade" if split == "random" else split


def require_calendar(cascades: Cascades, option: str) -> None:
    if not has_calendar(cascades):
        raise OptionError(
            f"{option} is unavailable: every root is at time zero, so the input has no dates. "
            "Use --split story, --split random or a column of the labels."
        )


def label_column(cascades: Cascades, name: str) -> pl.Series:
    """The column of the labels that ``--split`` names."""
    columns = [] if cascades.labels is None else cascades.labels.columns
    if cascades.labels is None or name not in columns:
        choices = [
            "week",
            "time",
            "random",
            *(other for other in columns if other not in ("cascade", "label")),
        ]
        raise OptionError(
            f"--split is {name!r}, but the labels have no such column. "
            f"Add it to the labels, or choose one of: {', '.join(choices)}."
        )
    if cascades.labels[name].null_count() == len(cascades):
        raise OptionError(f"--split is {name!r}, but that column of the labels is empty. Choose another.")
    return cascades.labels[name]


def stratified_group_folds(labels: NDArray[Any], groups: NDArray[Any], folds: int = 5, seed: int = 0) -> Ints:
    """A fold number for each row: whole groups, with each label spread as evenly as they allow.

    No fold is empty, so with fewer groups than `folds` there is one fold for each group.
    """
    label, group = (np.unique(values, return_inverse=True)[1] for values in (labels, groups))
    if len(group) == 0 or group.max() == 0:
        raise LabelError(
            "All the labelled cascades are in one group, so none can be held out. "
            "Label cascades of other stories or weeks, or group them by another column."
        )
    counts = np.zeros((group.max() + 1, label.max() + 1))
    np.add.at(counts, (group, label), 1)
    shares = counts / counts.sum(axis=0)  # [group, label]: how much of the label is in the group
    # Large groups go first, since small ones can even out what they leave. The jitter lets the seed
    # move large groups too; a strict order would give every seed nearly the same folds.
    jittered_size = shares.sum(axis=1) * np.random.default_rng(seed).lognormal(sigma=0.5, size=len(shares))
    fold_shares = np.zeros((min(folds, len(shares)), shares.shape[1]))
    fold_of_group = np.empty(len(shares), np.int64)
    for next_group in np.argsort(-jittered_size, kind="stable"):
        # Choose the fold that has least of this group's labels, and of equal ones the emptiest.
        overlap = fold_shares @ shares[next_group]
        fold = np.lexsort((fold_shares.sum(axis=1), overlap))[0]
        fold_shares[fold] += shares[next_group]
        fold_of_group[next_group] = fold
    return fold_of_group[group]


def _weeks(cascades: Cascades) -> pl.Series:
    """The Monday (UTC) of each root's week."""
    return cascades.info["start"].dt.truncate("1w").dt.date()
