"""From held-out predictions at one horizon to figures with intervals.

The figures are laid out as a tree of dictionaries whose leaves are functions of the rows to count.
`estimate` calls each on all the rows and on the same resamples, so every difference is paired.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from rumorshape.kernels import Flags, Floats, Ints
from rumorshape.validation import metrics

Measure = Callable[[Ints], float]
Figures = dict[str, Any]

RESAMPLES = 1000
SIZE_BINS = 10
NON_RUMOR = "non-rumor"
_ENOUGH_GROUPS = 30


def estimate(tree: Figures, groups: Ints, seed: int, inflation: float = 1.0) -> Figures:
    """`tree` with each measure's value, and its 95% interval under ``<name>_interval``; None if undefined."""
    measures = list(_leaves(tree))
    everything = np.arange(len(groups))
    ends = _intervals(measures, groups, seed, inflation)
    if metrics.effective_groups(groups) < _ENOUGH_GROUPS:
        # A few groups can agree by luck, but never tell more than as many independent cascades would.
        alone = _intervals(measures, everything, seed, inflation)
        ends = np.column_stack([np.fmin(ends, alone)[:, 0], np.fmax(ends, alone)[:, 1]])
    intervals = iter(ends.tolist())

    def fill(branch: Figures) -> Figures:
        filled: Figures = {}
        for name, leaf in branch.items():
            if callable(leaf):
                value, bounds = leaf(everything), next(intervals)
                filled[name] = value if np.isfinite(value) else None
                known = np.isfinite([value, *bounds]).all() and np.ptp(groups) > 0
                filled[f"{name}_interval"] = bounds if known else None
            else:
                filled[name] = fill(leaf) if isinstance(leaf, dict) else leaf
        return filled

    return fill(tree)


def inflation_near_chance(lead: Measure, groups: Ints, seed: int) -> float:
    """2 if a cross-validated `lead` over the majority label could be luck, else 1.

    A model that fits noise errs in pairs: where cascade A misleads it about B, B misleads it about A in
    another fold. That doubles the variance, unseen by a bootstrap. A model with a clear signal does not.
    """
    interval = estimate({"lead": lead}, groups, seed, inflation=2)["lead_interval"]
    return 1 if interval and interval[0] > 0 else 2


def rate(hits: Flags | Floats, among: Flags | Floats | None = None) -> Measure:
    """The mean of `hits`, with each row weighted by `among`."""
    weights = np.ones(len(hits)) if among is None else among.astype(np.float64)
    weighted = hits * weights

    def measure(rows: Ints) -> float:
        total = float(weights[rows].sum())
        return float(weighted[rows].sum()) / total if total else np.nan

    return measure


class HeldOut:
    """The scored rows of one horizon, as arrays of label codes."""

    def __init__(self, rows: pl.DataFrame, names: list[str]) -> None:
        self.rows, self.names = rows, names
        self.truth, self.likely = self.codes("label"), self.codes("likely")
        self.right = self.truth == self.likely
        self.probabilities = np.column_stack([rows[f"p_{name}"].to_numpy() for name in names])
        # Each fold's model has its own base rates, which run against those of the fold it is tested on.
        # Comparing scores across folds would pull an AUC below chance, so only pairs within one count.
        self.folds = rows["fold"].to_numpy().astype(np.int64)

    def codes(self, column: str) -> Ints:
        """A column of labels as positions in `names`, and -1 for anything else."""
        codes = self.rows[column].cast(pl.Enum(self.names), strict=False).to_physical()
        return codes.cast(pl.Int64).fill_null(-1).to_numpy()

    def detector(self, suspect: str) -> Figures:
        count, truth, likely = len(self.names), self.truth, self.likely
        labels = {name: self._label(code) for code, name in enumerate(self.names)}
        verdict = self.codes("verdict")
        return {
            "accuracy": rate(self.right),
            "macro_f1": lambda rows: metrics.macro_f1(metrics.confusion(truth[rows], likely[rows], count)),
            "calibration_error": lambda rows: metrics.calibration_error(
                truth[rows], self.probabilities[rows]
            ),
            "suspect_auc": labels[suspect]["auc"],
            "labels": labels,
            "confusion": metrics.confusion(truth, likely, count).tolist(),
            "verdicts": self._verdicts(verdict, verdict >= 0, None)
            | {
                "labels": {
                    n: self._verdicts(verdict, verdict == c, truth == c) for c, n in enumerate(self.names)
                }
            },
        }

    def baselines(self, suspect: str, dated: bool) -> Figures:
        # The commonest label of a training fold tends to be rare in its test fold, so cross-validating
        # that rule gives less than chance. The best constant answer is the fair thing to beat.
        commonest = int(np.bincount(self.truth).argmax())
        by_size = self.rows[f"size_p_{suspect}"].to_numpy()
        size_auc = metrics.auc_of_rows(self.truth == self.names.index(suspect), by_size, self.folds)
        date: Figures = {"accuracy": None, "available": False}
        if dated:
            by_date = (self.codes("date_likely") == self.truth).astype(np.float64)
            above = rate(by_date - (self.truth == commonest))
            date = self._baseline(self.codes("date_likely")) | {"above_majority": above, "available": True}
        return {
            "majority": self._baseline(np.full_like(self.truth, commonest))
            | {"label": self.names[commonest]},
            "size": self._baseline(self.codes("size_likely")) | {"suspect_auc": size_auc},
            "date": date,
        }

    def pooled(self) -> Figures:
        """Accuracy when every cascade takes its story's label. A cascade with no story is its own."""
        own = pl.when(pl.col("story").is_null()).then("cascade")
        stories = self.rows.select(
            weight=1 / pl.len().over("story", own),
            mixed=pl.col("label").n_unique().over("story", own) > 1,
        )
        # A story with two labels counts as right to the share of its cascades that carry the one given.
        weight, pooled = stories["weight"].to_numpy(), self.codes("story_likely")
        right = np.where(pooled < 0, self.likely, pooled) == self.truth

        def among(rows: Flags) -> Figures:
            return {
                "unpooled": rate(self.right, rows),
                "per_cascade": rate(right, rows),
                "per_story": rate(right, weight * rows),
            }

        figures = among(np.ones(len(right), np.bool_)) | {
            "stories": round(weight.sum()),
            "stories_with_several_labels": round(weight @ stories["mixed"].to_numpy()),
        }
        if NON_RUMOR in self.names and len(self.names) > 2:
            figures["rumors_only"] = among(self.truth != self.names.index(NON_RUMOR))
        return figures

    def among_labels(self, shared: list[str], suspect: str) -> Figures:
        """The figures as if only the labels that both sides have existed."""
        codes = np.array([self.names.index(name) for name in shared])
        counted, odds = np.isin(self.truth, codes), self.probabilities[:, codes]
        figures = {"labels": shared, "accuracy": rate(codes[odds.argmax(axis=1)] == self.truth, counted)}
        if suspect in shared:
            score = np.nan_to_num(metrics.share(odds[:, shared.index(suspect)], odds.sum(axis=1)))
            # Rows of other labels get a stratum with no suspect in it, so they form no pair.
            strata = np.where(counted, self.folds + 1, 0)
            figures["suspect_auc"] = metrics.auc_of_rows(
                self.truth == self.names.index(suspect), score, strata
            )
        return figures

    def _label(self, code: int) -> Figures:
        actual, score = self.truth == code, self.probabilities[:, code]
        size_bins = metrics.equal_mass_bins(self.rows["posts"].to_numpy(), SIZE_BINS)
        return {
            "cascades": int(actual.sum()),
            "precision": rate(self.right, self.likely == code),
            "recall": rate(self.right, actual),
            "auc": metrics.auc_of_rows(actual, score, self.folds),
            "size_matched_auc": metrics.auc_of_rows(actual, score, self.folds * SIZE_BINS + size_bins),
        }

    def _verdicts(self, verdict: Ints, given: Flags, actual: Flags | None) -> Figures:
        return {
            "given": int(given.sum()),
            "precision": rate(verdict == self.truth, given),
            "coverage": rate(given, actual),
        }

    def _baseline(self, guess: Ints) -> Figures:
        right = guess == self.truth
        return {"accuracy": rate(right), "detector_lead": rate(self.right.astype(np.float64) - right)}


def _intervals(measures: list[Measure], groups: Ints, seed: int, inflation: float) -> Floats:
    draws = metrics.group_bootstrap(
        lambda rows: [measure(rows) for measure in measures], groups, resamples=RESAMPLES, seed=seed
    )
    level = metrics.widened_level(groups, inflation=inflation)
    return np.array([metrics.interval(column, level) for column in draws.T])


def _leaves(tree: Figures) -> Iterator[Measure]:
    for leaf in tree.values():
        if callable(leaf):
            yield leaf
        elif isinstance(leaf, dict):
            yield from _leaves(leaf)
