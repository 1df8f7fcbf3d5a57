"""The statistics of held-out predictions at one horizon."""

import numpy as np
import polars as pl

from rumorshape.kernels import Flags, Floats, Ints
from rumorshape.validation import metrics
from rumorshape.validation.intervals import Statistics
from rumorshape.validation.resampling import Resamples, share

SIZE_BINS = 10
NON_RUMOR = "non-rumor"


class LabelMeasures:
    """The scored rows of one horizon as label codes. `one_model` says that all folds share one model."""

    def __init__(self, rows: pl.DataFrame, names: list[str], resamples: Resamples, one_model: bool) -> None:
        self.rows, self.names, self.resamples = rows, names, resamples
        self.truth, self.likely = self._codes("label"), self._codes("likely")
        self.right = self.truth == self.likely
        self.probabilities = np.column_stack([rows[f"p_{name}"].to_numpy() for name in names])
        # Each fold's model has its own base rates, which run against those of the fold it is tested on.
        # Comparing scores across folds would pull an AUC below chance, so only pairs within one count.
        self.folds = rows["fold"].to_numpy().astype(np.int64)
        self.models = self.folds * (not one_model)
        # The commonest label of a training fold tends to be rare in its test fold, so cross-validating
        # that rule gives less than chance. The best constant answer is the fair thing to beat.
        self.commonest = int(np.bincount(self.truth).argmax())

    def detector(self, suspect: str) -> Statistics:
        count, truth, likely = len(self.names), self.truth, self.likely
        labels = {name: self._label(code) for code, name in enumerate(self.names)}
        confusions = self.resamples.totals(truth * count + likely, count**2).reshape(count, count, -1)
        statistics = {
            "accuracy": self.resamples.mean(self.right),
            "macro_f1": metrics.macro_f1(confusions),
            "calibration_error": metrics.calibration_errors(self.resamples, truth, self.probabilities),
            "suspect_auc": labels[suspect]["auc"],
            "labels": labels,
            "confusion": metrics.confusion(truth, likely, count).tolist(),
            "verdicts": self._verdicts(self.names.index(suspect)),
        }
        in_scope = (self.rows["status"] == "ok").to_numpy()
        if in_scope.any() and not in_scope.all():
            score = self.probabilities[:, self.names.index(suspect)]
            statistics["in_scope"] = {
                "cascades": int(in_scope.sum()),
                "accuracy": self.resamples.mean(self.right, in_scope),
                "suspect_auc": self._auc(suspect, score, in_scope),
                "size_matched_auc": self._auc(suspect, score, in_scope, size_bins=SIZE_BINS),
            }
        return statistics

    def baselines(self, suspect: str, dated: bool) -> Statistics:
        is_suspect, by_size = self.truth == self.names.index(suspect), self.rows[f"size_p_{suspect}"]
        majority = self.majority()
        size = self._baseline(self._codes("size_likely"))
        size["suspect_auc"] = self.resamples.auc(is_suspect, by_size.to_numpy(), self.folds)
        date: Statistics = {"accuracy": None, "available": False}
        if dated:
            date = self._baseline(self._codes("date_likely"))
            date |= {"above_majority": date["accuracy"] - majority["accuracy"], "available": True}
        return {"majority": majority, "size": size, "date": date}

    def majority(self) -> Statistics:
        always = np.full_like(self.truth, self.commonest)
        return self._baseline(always) | {"label": self.names[self.commonest]}

    def pooled(self) -> Statistics:
        """Accuracy when every cascade takes its story's label. A cascade with no story is its own."""
        own = pl.when(pl.col("story").is_null()).then("cascade")
        stories = self.rows.select(
            weight=1 / pl.len().over("story", own),
            mixed=pl.col("label").n_unique().over("story", own) > 1,
        )
        # A story with two labels counts as right to the share of its cascades that carry the one given.
        weight, pooled = stories["weight"].to_numpy(), self._codes("story_likely")
        right = np.where(pooled < 0, self.likely, pooled) == self.truth

        def among(rows: Flags) -> Statistics:
            return {
                "unpooled": self.resamples.mean(self.right, rows),
                "per_cascade": self.resamples.mean(right, rows),
                "per_story": self.resamples.mean(right, weight * rows),
            }

        statistics = among(np.ones(len(right), np.bool_)) | {
            "stories": round(weight.sum()),
            "stories_with_several_labels": round(weight @ stories["mixed"].to_numpy()),
        }
        if NON_RUMOR in self.names and len(self.names) > 2:
            statistics["rumors_only"] = among(self.truth != self.names.index(NON_RUMOR))
        return statistics

    def among_labels(self, shared: list[str], suspect: str) -> Statistics:
        """The statistics as if only the labels that both sides have existed."""
        codes = np.array([self.names.index(name) for name in shared])
        counted, odds = np.isin(self.truth, codes), self.probabilities[:, codes]
        accuracy = self.resamples.mean(codes[odds.argmax(axis=1)] == self.truth, counted)
        statistics = {"labels": shared, "accuracy": accuracy}
        if suspect in shared:
            score = np.nan_to_num(share(odds[:, shared.index(suspect)], odds.sum(axis=1)))
            statistics["suspect_auc"] = self._auc(suspect, score, counted)
        return statistics

    def _codes(self, column: str) -> Ints:
        """A column of labels as positions in `names`, and -1 for anything else."""
        codes = self.rows[column].cast(pl.Enum(self.names), strict=False).to_physical()
        return codes.cast(pl.Int64).fill_null(-1).to_numpy()

    def _auc(self, label: str, score: Floats, rows: Flags, size_bins: int = 1) -> Floats:
        """Among `rows`, counting only the pairs that share a model and one of `size_bins`."""
        size_bin = metrics.equal_mass_bins(self.rows["posts"].to_numpy()[rows], size_bins)
        actual = self.truth[rows] == self.names.index(label)
        return self.resamples[rows].auc(actual, score[rows], self.models[rows] * size_bins + size_bin)

    def _label(self, code: int) -> Statistics:
        actual, score = self.truth == code, self.probabilities[:, code]
        name, every = self.names[code], np.ones(len(actual), np.bool_)
        return {
            "cascades": int(actual.sum()),
            "precision": self.resamples.mean(self.right, self.likely == code),
            "recall": self.resamples.mean(self.right, actual),
            "auc": self._auc(name, score, every),
            "size_matched_auc": self._auc(name, score, every, SIZE_BINS),
        }

    def _verdicts(self, suspect: int) -> Statistics:
        """Only the suspect label is ever a verdict, so another label's `coverage` is its false alarms."""
        given = self._codes("verdict") == suspect

        def among(verdicts: Flags, cascades: Flags | int) -> Statistics:
            return {
                "given": int(verdicts.sum()),
                "precision": self.resamples.mean(self.truth == suspect, verdicts),
                "coverage": self.resamples.mean(given, cascades),
            }

        labels = {
            name: among(given & (code == suspect), self.truth == code) for code, name in enumerate(self.names)
        }
        return among(given, 1) | {"labels": labels}

    def _baseline(self, guess: Ints) -> Statistics:
        accuracy = self.resamples.mean(guess == self.truth)
        return {"accuracy": accuracy, "detector_lead": self.resamples.mean(self.right) - accuracy}
