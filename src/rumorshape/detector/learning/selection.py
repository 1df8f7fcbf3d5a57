"""Which labelled cascades a detector can learn from, at which horizons, and in which folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.detector.models.examples import FEWEST_PER_LABEL, Examples, Periods
from rumorshape.detector.models.scope import FEWEST_POSTS, OK, STATUSES, Traits
from rumorshape.detector.models.verdicts import FEWEST_GROUPS, UNDECIDED
from rumorshape.errors import LabelError, OptionError
from rumorshape.features.family import SLACK_HOURS
from rumorshape.kernels import Flags, Floats, Ints
from rumorshape.progress import notes
from rumorshape.validation import baselines, splits

MOST_LABELS = 32
# Held-out figures are those of a model trained on less. That matters, and costs little, in a small set.
_FOLDS, _FOLDS_IF_LARGE, _LARGE = 10, 5, 2500
# The shares of the cascades that come before each period that is tested.
_EARLIER = (0.4, 0.6, 0.8)


@dataclass(frozen=True)
class TrainingSet:
    """The usable labelled cascades in the order of their ids, so that the input's order cannot matter."""

    cascades: Cascades
    examples: Examples
    labels: tuple[str, ...]
    #: Those large enough to be judged, from which parts learn; all, if they are too few. The rest still
    #: tell who spread what, and how stories grow.
    judged: Flags
    split: str
    #: Labelled cascades that no horizon can use, by status.
    unused: dict[str, int]

    @classmethod
    def of(
        cls, cascades: Cascades, horizons: Sequence[float], suspect: str, groups: Ints | None, seed: int
    ) -> "TrainingSet":
        if cascades.labels is None:
            raise LabelError(
                "Training needs labels. Give --labels a file with the columns cascade and label."
            )
        if groups is not None and len(groups) != len(cascades):
            raise OptionError(
                f"There are {len(groups)} groups for {len(cascades)} cascades. Give one for each."
            )
        label = cascades.labels["label"].cast(pl.String)
        labels = tuple(label.drop_nulls().unique().sort())
        _check_names(labels, suspect)

        defects = np.array([traits_at(cascades, hours).defect for hours in sorted(horizons)])
        labelled, usable = label.is_not_null().to_numpy(), (defects == OK).any(axis=0)
        causes = np.bincount(defects[0][labelled & ~usable], minlength=len(STATUSES)).tolist()
        unused = {status: count for status, count in zip(STATUSES, causes, strict=True) if count}
        large = cascades.sizes_at(cascades.hours(max(horizons))) >= FEWEST_POSTS
        if not _can_learn(_enough(label.filter(usable & large)), suspect):
            large = np.ones_like(large)
        labels = _learnable(labels, label.filter(usable & large), suspect, unused, min(horizons))
        if unused:
            notes.warning(f"Not used for training: {_listed(unused)}.")
        kept = usable & label.is_in(labels).fill_null(False).to_numpy()
        if rare := int(np.sum(labelled & usable & ~kept)):
            unused["rare label"] = rare

        order = cascades.ids.arg_sort().to_numpy().astype(np.int64)
        order = order[kept[order]]
        chosen, judged = cascades.take(order), large[order]
        truth = label.gather(order).cast(pl.Enum(labels)).to_physical().to_numpy().astype(np.int64)
        split = splits.default_split(chosen) if groups is None else "given"
        group = _by_first_row(
            splits.groups_by(chosen, split) if groups is None else np.asarray(groups)[order]
        )
        story = (
            group
            if split == "story"
            else splits.groups_by(chosen, "story" if splits.has_stories(chosen) else "random")
        )
        fold = _folds(truth, group, judged, labels, suspect, seed)
        prior, days = np.bincount(truth[judged]) / judged.sum(), start_days(chosen)
        examples = Examples(truth, group, story, fold, prior, _periods(days, group, judged))
        _warn_if_dated(days[judged], examples[judged])
        return cls(chosen, examples, labels, judged, split, unused)


def suffices(examples: Examples) -> bool:
    """Whether these can train a part: enough of each label, and something to hold out."""
    return bool(examples.counts().min() >= FEWEST_PER_LABEL) and len(np.unique(examples.fold)) > 1


def traits_at(cascades: Cascades, hours: float | Floats) -> Traits:
    """A cascade that was not observed for all of `hours` is too young to learn from at that horizon."""
    return Traits.of(cascades, hours, too_young=cascades.hours() + SLACK_HOURS < hours)


def start_days(cascades: Cascades) -> Floats:
    """Each root's time in days since 1970; NaN where it has no date."""
    return np.asarray(cascades.info["start"].to_physical().to_numpy() / 86_400e6)


def _periods(days: Floats, group: Ints, judged: Flags) -> Periods | None:
    """A group belongs to the period of its middle cascade. A row is tested there if it is no earlier,
    and is learned from once both that period and its own are over."""
    dated = np.isfinite(days)
    if len(np.unique(days[judged & dated])) < 2:
        return None
    cuts = np.quantile(days[judged & dated], _EARLIER, method="higher")
    middle = pl.DataFrame({"days": days, "group": group}, nan_to_null=True).select(
        pl.col("days").median().over("group")
    )
    own, of_group = (
        np.where(dated, np.searchsorted(cuts, it, "right"), 0) for it in (days, middle["days"].to_numpy())
    )
    return Periods(np.maximum(own, of_group) + 1, np.where(own >= of_group, of_group, 0))


def _check_names(labels: tuple[str, ...], suspect: str) -> None:
    if len(labels) < 2:
        found = f"only one label, {labels[0]!r}" if labels else "no label"
        raise LabelError(f"The cascades have {found}. Training needs examples of two labels or more.")
    if len(labels) > MOST_LABELS:
        raise LabelError(
            f"There are {len(labels):,} different labels, like {labels[0]!r}; the limit is {MOST_LABELS}. "
            "Check that the label column holds classes, not ids or text."
        )
    if suspect not in labels:
        raise LabelError(
            f"No cascade has the suspect label {suspect!r}. Give --suspect the label that should rank the "
            f"queue: one of {', '.join(map(repr, labels))}."
        )
    if UNDECIDED in labels:
        raise LabelError(
            f"A label is called {UNDECIDED!r}, which means 'no verdict'. Rename it, or leave it empty."
        )


def _enough(label: pl.Series) -> set[str]:
    return {
        name for name, count in label.drop_nulls().value_counts().iter_rows() if count >= FEWEST_PER_LABEL
    }


def _can_learn(labels: set[str], suspect: str) -> bool:
    return suspect in labels and len(labels) > 1


def _learnable(
    labels: tuple[str, ...], label: pl.Series, suspect: str, unused: dict[str, int], shortest: float
) -> tuple[str, ...]:
    """The labels with enough examples. The rest are set aside, unless that leaves nothing to learn."""
    enough = _enough(label)
    scarce = ", ".join(f"{name!r} has {(label == name).sum()}" for name in labels if name not in enough)
    if _can_learn(enough, suspect):
        if scarce:
            notes.warning(f"Set aside, since a label needs {FEWEST_PER_LABEL} usable cascades: {scarce}.")
        return tuple(sorted(enough))
    message = f"Too few labelled cascades: each label needs {FEWEST_PER_LABEL}, and {scarce}."
    if unused:
        message += f" Others cannot be used: {_listed(unused)}."
    if "too young" in unused:
        message += f" The shortest horizon is {shortest:g} h; give --as-of if collection went on longer."
    raise LabelError(f"{message} Label more cascades.")


def _listed(unused: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in unused.items())


def _warn_if_dated(times: Floats, examples: Examples) -> None:
    """No model sees a date, but the accounts and habits of a period can stand in for one."""
    truth = examples.truth
    guess = np.empty_like(truth)
    for held in examples.folds():
        guess[held] = baselines.by_date(times[~held], truth[~held], times[held], examples.labels).argmax(
            axis=1
        )
    by_date, majority = np.mean(guess == truth), examples.prior.max()
    # Two standard errors at their widest, on top of a margin that matters.
    if by_date > majority + 0.1 + len(truth) ** -0.5:
        notes.warning(
            "The date alone gives %.0f%% of the labels, against %.0f%% for the commonest. "
            "The detector may learn periods instead of labels. Label each kind of cascade in every period.",
            100 * by_date,
            100 * majority,
        )


def _by_first_row(group: Ints) -> Ints:
    """Number groups by their first cascade, so that what the caller called them cannot matter."""
    first, code = np.unique(group, return_index=True, return_inverse=True)[1:]
    return np.unique(first[code], return_inverse=True)[1]


def _folds(truth: Ints, group: Ints, judged: Flags, labels: tuple[str, ...], suspect: str, seed: int) -> Ints:
    """Folds of whole groups. A label found in one group only is split up, or no fold could learn it."""
    apart = group.copy()
    for code, label in enumerate(labels):
        rows = np.flatnonzero(judged & (truth == code))
        groups = len(np.unique(group[rows]))
        if groups == 1:
            apart[rows] = len(group) + rows
            notes.warning(
                f"All of {label!r} is in one story or week, so its held-out figures are optimistic."
            )
        if label == suspect and groups < FEWEST_GROUPS:
            notes.warning(
                f"{label!r} can never be a verdict: that takes {FEWEST_GROUPS} stories, or weeks if the "
                f"labels have no story column, and it has {groups}. Label more, or name the stories."
            )
    count = _FOLDS if judged.sum() < _LARGE else _FOLDS_IF_LARGE
    folds = splits.stratified_group_folds(truth[judged], apart[judged], count, seed)
    of_group = np.arange(apart.max() + 1) % (folds.max() + 1)
    of_group[apart[judged]] = folds
    return np.asarray(of_group[apart])
