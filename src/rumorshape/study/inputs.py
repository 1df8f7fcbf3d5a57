"""What the studies share: checked options, and the labels, features and scores of cascades, row for row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from rumorshape import features
from rumorshape.cascades import Cascades
from rumorshape.detector import HORIZONS, MOST_LABELS, Detector
from rumorshape.errors import LabelError, OptionError
from rumorshape.kernels import Floats
from rumorshape.scoring import ScoreOptions
from rumorshape.validation import splits


def labelled(cascades: Cascades, option: str = "--labels") -> Cascades:
    """The cascades that have a label, by id, so that the order of the input cannot matter."""
    if cascades.labels is None or cascades.labels["label"].null_count() == len(cascades):
        raise LabelError(
            f"The cascades have no labels. Give {option} a table with cascade and label columns."
        )
    if (count := cascades.labels["label"].drop_nulls().n_unique()) > MOST_LABELS:
        raise LabelError(
            f"{option} has {count:,} different labels; the limit is {MOST_LABELS}. "
            "Check that the label column holds classes, not ids or text."
        )
    rows = cascades.labels.select("cascade", "label", position=pl.row_index())
    return cascades.take(rows.drop_nulls("label").sort("cascade")["position"])


def labels_of(cascades: Cascades) -> pl.Series:
    assert cascades.labels is not None
    return cascades.labels["label"]


def stories_of(cascades: Cascades) -> pl.Series:
    """Each cascade's story; null where it has none."""
    if cascades.labels is not None and splits.has_stories(cascades):
        return cascades.labels["story"].cast(pl.String)
    return pl.repeat(None, len(cascades), dtype=pl.String, eager=True).alias("story")


def suspect_label(cascades: Cascades, asked: str | None) -> str:
    """The label asked for, else ``false``, else the rarest."""
    names = labels_of(cascades).value_counts().sort("count", "label")["label"].to_list()
    if len(names) < 2:
        raise LabelError(f"Every label is {names[0]!r}. This needs cascades of two labels or more.")
    if asked is not None and asked not in names:
        raise OptionError(f"--suspect is {asked!r}, which is not a label. Give one of: {', '.join(names)}.")
    return asked or ("false" if "false" in names else str(names[0]))


def feature_names(feature_set: str) -> list[str]:
    return [name for family in _families(feature_set) for name in features.FAMILIES[family].columns]


def measured(cascades: Cascades, feature_set: str, hours: float, jobs: int | None) -> pl.DataFrame:
    """The features up to `hours`, or for as long as each cascade was observed."""
    return features.extract(cascades, _families(feature_set), cascades.hours(hours), jobs)


def common_horizon(observed_hours: Floats, horizons: Sequence[float] = HORIZONS) -> float:
    """The longest of `horizons` that four in five cascades were observed for, or else the shortest."""
    usual = np.quantile(observed_hours, 0.2, method="lower")
    return max((hours for hours in horizons if hours <= usual), default=min(horizons))


def scored_in_order(
    detector: Detector, cascades: Cascades, options: ScoreOptions, jobs: int | None
) -> pl.DataFrame:
    """The detector's queue, row for row with `cascades`, which may repeat. It is not shown their labels."""
    numbered = cascades.info.with_columns(cascade=pl.row_index().cast(pl.String))
    queue = detector.queue(replace(cascades, info=numbered, labels=None), options, jobs=jobs)
    return queue.sort(pl.col("cascade").cast(pl.Int64)).drop("cascade")


def probabilities(scores: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """The ``p_`` column of each of `names`, with zero for a label that the model never learned."""
    columns = [f"p_{name}" for name in names]
    return pl.DataFrame(
        [scores[it] if it in scores else pl.Series(it, np.zeros(scores.height)) for it in columns]
    )


def require_whole(value: int, option: str, least: int) -> None:
    if not isinstance(value, int | np.integer) or not least <= value < 2**31:
        raise OptionError(f"{option} is {value!r}. Give a whole number, {least} or more.")


def _families(feature_set: str) -> tuple[str, ...]:
    if feature_set not in features.SETS:
        raise OptionError(f"--set is {feature_set!r}. Choose from {', '.join(features.SETS)}.")
    return features.SETS[feature_set]
