"""`compare`: how labels differ on each feature, as they are and among cascades of one size.

Most features depend on size, so a difference in size alone shows up in all of them. Juul and Ugander (2021)
remove that by sampling equally many cascades of each size from both labels. Here a weight for each cascade
gives what such samples give on average.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rumorshape import progress
from rumorshape.cascades import Cascades
from rumorshape.durations import Duration, to_hours
from rumorshape.errors import LabelError, OptionError
from rumorshape.kernels import Flags, Floats, Ints
from rumorshape.study import inputs
from rumorshape.study.layout import Block, Table, as_html, as_text
from rumorshape.study.wording import UNDEFINED, fraction, span
from rumorshape.validation import splits
from rumorshape.validation.intervals import Statistics, effective_groups, estimate
from rumorshape.validation.resampling import Resamples, share

TABLE = pl.Schema(
    {"feature": pl.String(), "label": pl.String(), "other": pl.String(), "matched": pl.Boolean()}
    | dict.fromkeys(["cascades", "other_cascades"], pl.Int64())
    | dict.fromkeys(["median", "other_median", "mean", "other_mean"], pl.Float64())
    | {f"{name}{end}": pl.Float64() for name in ("difference", "auc") for end in ("", "_low", "_high")}
)
_FEATURES_SHOWN, _FEATURES_DRAWN = 10, 4
#: With fewer matched pairs than this, an interval cannot be trusted.
_FEWEST_PAIRS = 10


@dataclass(frozen=True)
class Sample:
    """One feature of the cascades of two labels, where it is defined."""

    values: Floats
    is_suspect: Flags
    size_class: Ints

    def weights(self, matched: bool) -> Floats:
        """With `matched`, each label weighs as the rarer of the two within each size class."""
        if not matched:
            return np.ones(len(self.values))
        cell = 2 * self.size_class + self.is_suspect
        counts = np.bincount(cell, minlength=2 * self.size_class.max(initial=0) + 2)
        return np.asarray(counts.reshape(-1, 2).min(axis=1)[self.size_class] / counts[cell])


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The result of `compare`. Printing it gives the largest differences."""

    #: A row for each feature and other label, raw and matched. docs/research.md has the columns.
    table: pl.DataFrame
    _cascades: "_Measured"
    _notes: list[str]

    def chart(self, features: str | Sequence[str] | None = None) -> Any:
        """An Altair chart of the distributions of `features`, by default the four that differ most."""
        from rumorshape.study.distributions import distributions_chart

        names = [features] if isinstance(features, str) else list(features or self._most_different())
        known = self._cascades.features.columns
        if unknown := [name for name in names if name not in known]:
            raise OptionError(f"--feature is {unknown[0]!r}. Choose from {', '.join(known)}.")
        samples = {
            other: {name: self._cascades.sample(name, other)[0] for name in names}
            for other in self._cascades.others
        }
        return distributions_chart(self._cascades.suspect, samples)

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())

    def _most_different(self) -> list[str]:
        return _largest_first(self.table).unique(maintain_order=True).head(_FEATURES_DRAWN).to_list()

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = [*self._notes]
        for (other,), rows in self.table.group_by("other", maintain_order=True):
            blocks += _summary(self._cascades.suspect, str(other), rows)
        return blocks


@dataclass(frozen=True)
class _Measured:
    features: pl.DataFrame
    labels: pl.Series
    size_class: Ints
    suspect: str
    others: list[str]

    def sample(self, feature: str, other: str) -> tuple[Sample, Flags]:
        """The sample of the suspect label and `other`, and which of the rows are in it."""
        values = self.features[feature].cast(pl.Float64).to_numpy()
        is_suspect = (self.labels == self.suspect).to_numpy()
        rows = np.isfinite(values) & (is_suspect | (self.labels == other).to_numpy())
        return Sample(values[rows], is_suspect[rows], self.size_class[rows]), rows


def compare(
    cascades: Cascades,
    *,
    feature_set: str,
    horizon: Duration | None,
    suspect: str | None,
    against: str | None,
    min_posts: int,
    size_tolerance: float,
    seed: int,
    jobs: int | None,
) -> Comparison:
    """`rs.compare`, for cascades that are already read."""
    inputs.require_whole(min_posts, "--min-posts", 1)
    inputs.require_whole(seed, "--seed", 0)
    if not (isinstance(size_tolerance, int | float) and 0 <= size_tolerance <= 1):
        raise OptionError(f"--size-tolerance is {size_tolerance!r}. Give a share from 0 to 1, such as 0.1.")
    cascades = inputs.labelled(cascades)
    suspect = inputs.suspect_label(cascades, suspect)
    others = _other_labels(cascades, suspect, against)
    hours = inputs.common_horizon(cascades.hours()) if horizon is None else to_hours(horizon)
    kept, left_out = _comparable(cascades, [suspect, *others], hours, min_posts)
    size = np.log(kept.sizes_at(hours))
    size_class = np.unique(size // np.log1p(size_tolerance) if size_tolerance else size, return_inverse=True)[
        1
    ]
    features = inputs.measured(kept, feature_set, hours, jobs)
    measured = _Measured(features, inputs.labels_of(kept), size_class, suspect, others)

    split = splits.default_split(kept)
    groups, rows = splits.groups_by(kept, split), []
    with progress.task("Comparing", features.width * len(others)) as advance:
        for other in others:
            for feature in features.columns:
                sample, used = measured.sample(feature, other)
                names = {"feature": feature, "label": suspect, "other": other}
                rows += [names | row for row in _rows(sample, groups[used], seed)]
                advance(1)
    unit = "cascade" if split == "random" else split
    note = (
        f"Compared {len(kept):,} cascades at {span(hours)}.{left_out} AUC is the chance that a cascade "
        f"labelled {suspect!r} has the higher value: 0.5 is no difference. Brackets: 95% intervals, from "
        f"resampling {groups.max() + 1:,} groups (by {unit}), worth about "
        f"{effective_groups(groups):,.0f} equal ones. About one in twenty will miss 0.5 by chance."
    )
    return Comparison(pl.DataFrame(rows, TABLE), measured, [note])


def _other_labels(cascades: Cascades, suspect: str, against: str | None) -> list[str]:
    others = [name for name in inputs.labels_of(cascades).unique().sort() if name != suspect]
    if against is not None and against not in others:
        raise OptionError(f"--against is {against!r}. Give one of the other labels: {', '.join(others)}.")
    return others if against is None else [against]


def _comparable(cascades: Cascades, labels: list[str], hours: float, min_posts: int) -> tuple[Cascades, str]:
    """The cascades of these labels that were seen whole up to `hours`, and a sentence about the rest."""
    in_part = cascades.info.select(pl.any_horizontal("root_missing", "start_missed", "incomplete"))
    causes = {
        "collected only in part": in_part.to_series().to_numpy(),
        f"not observed for {span(hours)}": cascades.hours() < hours,
        f"with under {min_posts:,} posts": cascades.sizes_at(hours) < min_posts,
    }
    kept, counts = inputs.labels_of(cascades).is_in(labels).to_numpy(), []
    for cause, applies in causes.items():
        if count := int((kept & applies).sum()):
            counts.append(f"{count:,} {cause}")
        kept = kept & ~applies
    sentence = f" Left out: {'; '.join(counts)}." if counts else ""
    left = inputs.labels_of(cascades).filter(kept).unique().to_list()
    if labels[0] not in left or len(left) < 2:
        raise LabelError(
            f"There are no cascades of {labels[0]!r} and of another label to compare.{sentence} "
            "Try a shorter --horizon or a lower --min-posts."
        )
    return cascades[kept], sentence


def _rows(sample: Sample, groups: Ints, seed: int) -> list[Statistics]:
    rows = []
    for matched in (False, True):
        row: Statistics = {"matched": matched}
        weights = sample.weights(matched)
        for prefix, side in {"": sample.is_suspect, "other_": ~sample.is_suspect}.items():
            values, weight = sample.values[side], weights[side]
            row[f"{prefix}cascades"] = round(weight.sum())
            if weight.any():
                row[f"{prefix}mean"] = float(np.average(values, weights=weight))
                row[f"{prefix}median"] = float(
                    np.quantile(values, 0.5, weights=weight, method="inverted_cdf")
                )
        if fewest := min(row["cascades"], row["other_cascades"]):
            used = weights > 0
            estimated = estimate(partial(_differences, sample, used, matched), groups[used], seed)
            for name in ("difference", "auc"):
                low, high = (fewest >= _FEWEST_PAIRS and estimated[f"{name}_interval"]) or (None, None)
                row |= {name: estimated[name], f"{name}_low": low, f"{name}_high": high}
        rows.append(row)
    return rows


def _differences(sample: Sample, used: Flags, matched: bool, resamples: Resamples) -> Statistics:
    """Sizes are matched anew in each resample. Unmatched, all cascades are of one class."""
    values, is_suspect = sample.values[used], sample.is_suspect[used]
    size_class = np.unique(sample.size_class[used] * matched, return_inverse=True)[1]
    cell, classes = 2 * size_class + is_suspect, size_class.max() + 1
    counts, sums = (resamples.totals(cell, 2 * classes, it).reshape(classes, 2, -1) for it in (1, values))
    means, pairs = sums / np.maximum(counts, 1), counts.min(axis=1)
    return {
        "difference": share((pairs * (means[:, 1] - means[:, 0])).sum(axis=0), pairs.sum(axis=0)),
        "auc": resamples.auc(is_suspect, values, size_class, matched=True),
    }


def _largest_first(rows: pl.DataFrame) -> pl.Series:
    """The features, by how far from 0.5 the raw AUC is at the nearer end of its interval."""
    surely = pl.max_horizontal(pl.col("auc_low") - 0.5, 0.5 - pl.col("auc_high"))
    keys = [pl.when(pl.col("auc") != 0.5).then(surely), (pl.col("auc") - 0.5).abs()]
    return rows.filter(~pl.col("matched")).sort(keys, descending=True, nulls_last=True, maintain_order=True)[
        "feature"
    ]


def _summary(suspect: str, other: str, rows: pl.DataFrame) -> list[Block]:
    raw, matched = rows.filter(matched=False), rows.filter(matched=True)
    differs = (pl.col("auc_low") > 0.5) | (pl.col("auc_high") < 0.5)
    pairs = matched.select(pl.max("cascades")).item()
    counts = raw.select(pl.max("cascades", "other_cascades")).row(0)
    heading = (
        f"{suspect!r} ({counts[0]:,} cascades) against {other!r} ({counts[1]:,}): "
        f"{raw.filter(differs).height} of {raw.height} features clearly differ, and "
        f"{matched.filter(differs).height} do in {pairs:,} pairs matched on size."
    )
    if pairs < min(counts) / 2:
        heading += " Under half found a match; --size-tolerance 0.1 also matches sizes within a tenth."
    table = [["Feature", f"Median, {suspect}", f"Median, {other}", "AUC", "AUC, matched on size"]]
    for feature in _largest_first(rows).head(_FEATURES_SHOWN):
        both = rows.filter(feature=feature).to_dicts()
        medians = [
            UNDEFINED if both[0][it] is None else f"{both[0][it]:,.5g}" for it in ("median", "other_median")
        ]
        table.append([feature, *medians, *map(_auc, both)])
    return [heading, Table(table)]


def _auc(row: Statistics) -> str:
    ends = row["auc_low"] is not None and [row["auc_low"], row["auc_high"]]
    return fraction({"auc": row["auc"], "auc_interval": ends}, "auc")
