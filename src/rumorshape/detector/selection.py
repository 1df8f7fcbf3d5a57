"""Which labelled cascades a detector can learn from, at which horizons, and in which folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.detector.assessment import SLACK
from rumorshape.detector.examples import Examples
from rumorshape.detector.scope import OK, STATUSES, Traits
from rumorshape.detector.verdicts import FEWEST_GROUPS, UNDECIDED
from rumorshape.errors import LabelError, OptionError
from rumorshape.kernels import Flags, Ints
from rumorshape.progress import notes
from rumorshape.validation import baselines, splits

FEWEST_PER_LABEL = 5
MOST_LABELS = 32
# Held-out figures are those of a model trained on less. That matters, and costs little, in a small set.
_FOLDS, _FOLDS_IF_LARGE, _LARGE = 10, 5, 2500


@dataclass(frozen=True)
class TrainingSet:
    """The usable labelled cascades in the order of their ids, so that the input's order cannot matter."""

    cascades: Cascades
    examples: Examples
    labels: tuple[str, ...]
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
        order = cascades.ids.arg_sort().to_numpy().astype(np.int64)
        order = order[(labelled & usable)[order]]

        truth = label.gather(order).cast(pl.Enum(labels)).to_physical().to_numpy().astype(np.int64)
        counts = np.bincount(truth, minlength=len(labels))
        _check_counts(dict(zip(labels, counts.tolist(), strict=True)), unused, min(horizons))
        if unused:
            notes.warning(f"Not used for training: {_listed(unused)}.")

        chosen = cascades.take(order)
        split = splits.default_split(chosen) if groups is None else "given"
        group = _by_first_row(
            splits.groups_by(chosen, split) if groups is None else np.asarray(groups)[order]
        )
        story = splits.groups_by(chosen, "story" if splits.has_stories(chosen) else "random")
        examples = Examples(truth, group, story, _folds(truth, group, labels, seed), counts / len(truth))
        _warn_if_dated(chosen, examples)
        return cls(chosen, examples, labels, split, unused)

    def suffices(self, rows: Flags) -> bool:
        """Whether these rows can train a part: enough of each label, and something to hold out."""
        some = self.examples[rows]
        return bool(some.counts().min() >= FEWEST_PER_LABEL) and len(np.unique(some.fold)) > 1


def traits_at(cascades: Cascades, hours: float) -> Traits:
    """A cascade that was not observed for all of `hours` is too young to learn from at that horizon."""
    return Traits.of(cascades, hours, too_young=cascades.hours() + SLACK < hours)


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


def _check_counts(counts: dict[str, int], unused: dict[str, int], shortest: float) -> None:
    scarce = ", ".join(
        f"{label!r} has {count}" for label, count in counts.items() if count < FEWEST_PER_LABEL
    )
    if not scarce:
        return
    message = f"Too few labelled cascades: each label needs {FEWEST_PER_LABEL}, and {scarce}."
    if unused:
        message += f" Others cannot be used: {_listed(unused)}."
    if "too young" in unused:
        message += f" The shortest horizon is {shortest:g} h; give --as-of if collection went on longer."
    raise LabelError(f"{message} Label more cascades, or merge or remove a rare label.")


def _listed(unused: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in unused.items())


def _warn_if_dated(cascades: Cascades, examples: Examples) -> None:
    """No model sees a date, but the accounts and habits of a period can stand in for one."""
    times, truth = cascades.info["start"].dt.epoch("s").cast(pl.Float64).to_numpy(), examples.truth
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
            "The detector may learn periods instead of labels, and its verdicts may then fail on later "
            "cascades. Label each kind of cascade in every period; `evaluate --split time` checks.",
            100 * by_date,
            100 * majority,
        )


def _by_first_row(group: Ints) -> Ints:
    """Number groups by their first cascade, so that what the caller called them cannot matter."""
    first, code = np.unique(group, return_index=True, return_inverse=True)[1:]
    return np.unique(first[code], return_inverse=True)[1]


def _folds(truth: Ints, group: Ints, labels: tuple[str, ...], seed: int) -> Ints:
    """Folds of whole groups. A label found in one group only is split up, or no fold could learn it."""
    apart = group.copy()
    for code, label in enumerate(labels):
        rows = np.flatnonzero(truth == code)
        groups = len(np.unique(group[rows]))
        if groups == 1:
            apart[rows] = len(group) + rows
        if groups < FEWEST_GROUPS:
            notes.warning(
                f"{label!r} can never be a verdict: that takes {FEWEST_GROUPS} stories, or weeks if the "
                f"labels have no story column, and it has {groups}. Label more, or name the stories."
                + (" Its held-out figures are optimistic too." if groups == 1 else "")
            )
    return splits.stratified_group_folds(
        truth, apart, _FOLDS if len(truth) < _LARGE else _FOLDS_IF_LARGE, seed
    )
