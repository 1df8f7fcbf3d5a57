"""Which cascades train and which are tested, for each kind of split."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.errors import LabelError
from rumorshape.kernels import Flags, Floats, Ints
from rumorshape.study.inputs import labels_of, stories_of
from rumorshape.validation import splits

#: A forward split in time tests this share of the cascades, the latest.
LATEST_SHARE = 0.25
#: The values of a fixed split's column that train. No setting is tuned, so a development part trains too.
TRAINING_PARTS = ("train", "training", "dev", "val", "valid", "validation")


@dataclass(frozen=True)
class Fold:
    """Positions in the split's `source` and `target`."""

    train: Ints
    test: Ints


@dataclass(frozen=True)
class Split:
    """Labelled cascades and their folds. `target` is `source` unless another corpus is tested."""

    name: str
    description: str
    source: Cascades
    target: Cascades
    folds: list[Fold]
    #: What a group is (``story``, ``week``, ``random`` or a column), in the target.
    grouping: str
    #: The groups of the source, for inner folds, and of the target, for the bootstrap.
    source_groups: Ints
    target_groups: Ints
    #: Counts of the target's cascades that no fold tests, by cause.
    untested: dict[str, int] = field(default_factory=dict)

    @property
    def dated(self) -> bool:
        return splits.has_calendar(self.source) and splits.has_calendar(self.target)

    @cached_property
    def cascades_of_seen_stories(self) -> int:
        """How many tested cascades share a story with their training side."""
        source, target = stories_of(self.source), stories_of(self.target)
        return sum(
            int(target.gather(fold.test).is_in(source.gather(fold.train).drop_nulls().implode()).sum())
            for fold in self.folds
        )


def split_within(cascades: Cascades, name: str, *, folds: int, seed: int, gap_hours: float | None) -> Split:
    if name == "time":
        split = _forward(cascades)
    elif name not in ("week", "random") and _is_fixed(splits.label_column(cascades, name)):
        split = _fixed(cascades, name)
    elif gap_hours is None:
        split = _grouped(cascades, name, folds, seed)
    else:
        split = _periods(cascades, name, folds)
    return _with_gap(split, gap_hours)


def split_across(source: Cascades, target: Cascades, *, gap_hours: float | None) -> Split:
    """Train on all of `source`, and test on what it has not seen of `target`."""
    twins = target.info.join(source.info, on="cascade", suffix="_source")
    # Two corpora may number their cascades alike. Roots that are days apart are different posts.
    apart = (pl.col("start") - pl.col("start_source")).abs() > pl.duration(days=1)
    seen = target.ids.is_in(twins.filter(~apart.fill_null(False))["cascade"].implode()).to_numpy()
    known_stories = pl.concat([stories_of(source), stories_of(target).filter(seen)]).drop_nulls()
    told = stories_of(target).is_in(known_stories.implode()).fill_null(False).to_numpy() & ~seen
    if (seen | told).all():
        raise LabelError(
            "Every labelled cascade of --test is in the training input or shares a story with it, so none "
            "is left to test. Give another corpus, or leave --test out to cross-validate."
        )
    grouping = splits.default_split(target)
    split = Split(
        "test",
        "trained on one corpus and tested on another",
        source,
        target,
        [Fold(np.arange(len(source)), np.flatnonzero(~seen & ~told))],
        grouping,
        splits.groups_by(source),
        splits.groups_by(target, grouping),
        {"also in the training input": int(seen.sum()), "of a story in the training input": int(told.sum())},
    )
    return _with_gap(split, gap_hours)


def start_hours(cascades: Cascades) -> Floats:
    """Each root's time in hours since 1970; NaN where it has no date."""
    return (cascades.info["start"].dt.epoch("us") / 3.6e9).to_numpy()


def _grouped(cascades: Cascades, split: str, folds: int, seed: int) -> Split:
    groups = splits.groups_by(cascades, split)
    fold = splits.stratified_group_folds(labels_of(cascades).rank("dense").to_numpy(), groups, folds, seed)
    sides = [(fold != each, fold == each) for each in range(fold.max() + 1)]
    kept = "drawn at random" if split == "random" else f"that keep each {split} whole"
    return _within(cascades, split, f"{len(sides)} folds {kept}", split, sides, {})


def _forward(cascades: Cascades) -> Split:
    splits.require_calendar(cascades, "--split time")
    hours = start_hours(cascades)
    cutoff = np.nanquantile(hours, 1 - LATEST_SHARE, method="higher")
    past, future = hours < cutoff, hours >= cutoff
    if not past.any():
        raise LabelError(
            "--split time has no past to train on: three quarters or more of the cascades start at the "
            "earliest moment. Use --split story, --split random or a column of the labels."
        )
    description = (
        f"trained on the past, tested from {cascades.info['start'].filter(future).dt.date().min()!s}"
    )
    untested = {"used for training": int(past.sum()), "without a date": int(np.isnan(hours).sum())}
    weeks = splits.groups_by(cascades, "week")
    grouping = "week" if len(np.unique(weeks[future])) > 1 else "random"
    return _within(cascades, "time", description, grouping, [(past, future)], untested)


def _is_fixed(column: pl.Series) -> bool:
    parts = set(_parts(column))
    return "test" in parts and not parts.isdisjoint(TRAINING_PARTS)


def _parts(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).str.strip_chars().str.to_lowercase().fill_null("")


def _fixed(cascades: Cascades, column: str) -> Split:
    parts = _parts(splits.label_column(cascades, column))
    train, test = parts.is_in(TRAINING_PARTS).to_numpy(), (parts == "test").to_numpy()
    untested = {"used for training": int(train.sum()), "in no part of the split": int((~train & ~test).sum())}
    description = f"the fixed split in the column {column!r}"
    return _within(cascades, column, description, splits.default_split(cascades), [(train, test)], untested)


def _periods(cascades: Cascades, split: str, folds: int) -> Split:
    """Consecutive periods as folds: scattered test cascades would leave none to train on beyond a gap."""
    splits.require_calendar(cascades, "--gap")
    hours, groups = start_hours(cascades), splits.groups_by(cascades, split)
    dated = np.isfinite(hours)
    period = np.searchsorted(np.sort(hours[dated]), hours) * folds // dated.sum()
    tests = [dated & (period == each) for each in np.unique(period[dated])]
    sides = [(~np.isin(groups, groups[test]), test) for test in tests]
    description = f"{len(sides)} consecutive periods"
    if split != "random":
        description += f", never training on a tested {split}"
    return _within(cascades, split, description, split, sides, {"without a date": int((~dated).sum())})


def _within(
    cascades: Cascades,
    split: str,
    description: str,
    grouping: str,
    sides: list[tuple[Flags, Flags]],
    untested: dict[str, int],
) -> Split:
    groups = splits.groups_by(cascades, grouping)
    folds = [Fold(np.flatnonzero(train), np.flatnonzero(test)) for train, test in sides]
    return Split(split, description, cascades, cascades, folds, grouping, groups, groups, untested)


def _with_gap(split: Split, gap_hours: float | None) -> Split:
    """Keep only the training cascades known to start more than the gap away from every test cascade."""
    if gap_hours is None:
        return split
    for cascades in (split.source, split.target):
        splits.require_calendar(cascades, "--gap")
    folds = []
    for fold in split.folds:
        hours, tested = start_hours(split.source)[fold.train], np.sort(start_hours(split.target)[fold.test])
        near = np.searchsorted(tested, hours + gap_hours, "right") - np.searchsorted(
            tested, hours - gap_hours
        )
        folds.append(Fold(fold.train[(near == 0) & np.isfinite(hours)], fold.test))
    description = f"{split.description}, with a gap of {gap_hours / 24:g} days"
    return replace(split, folds=folds, description=description)
