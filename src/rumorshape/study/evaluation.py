"""`Evaluation`: held-out predictions, the statistics made from them, and what those mean."""

import copy
from collections import Counter
from dataclasses import asdict, dataclass

import numpy as np
import polars as pl

from rumorshape.errors import LabelError, OptionError
from rumorshape.study import findings, inputs
from rumorshape.study.holdout import Answers, Holdout
from rumorshape.study.label_measures import LabelMeasures
from rumorshape.study.layout import as_html, as_text
from rumorshape.study.queue_measures import measure_queues
from rumorshape.study.summary import summarise
from rumorshape.study.wording import span
from rumorshape.validation.intervals import Statistics, effective_groups, estimate
from rumorshape.validation.resampling import Resamples

_FIRST_COLUMNS = (
    "cascade",
    "hours",
    "label",
    "likely",
    "verdict",
    "status",
    "fold",
    "group",
    "story",
    "posts",
)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The result of `evaluate`. Printing it gives the summary, and `to_dict` gives every figure."""

    #: A row per scored cascade and horizon: its label, fold and group, and each model's answer.
    predictions: pl.DataFrame
    #: A row per cascade and draw of ages: its forecast, its priority and its ``later_posts``. May be None.
    queues: pl.DataFrame | None
    _overall: Statistics
    _horizons: list[Statistics]

    @classmethod
    def of(cls, holdout: Holdout, answers: dict[int, Answers], notes: list[str]) -> "Evaluation":
        """Measure the `answers` of each fold that gave any."""
        split, procedure = holdout.split, holdout.procedure
        predictions = pl.concat(it.predictions.with_columns(fold=fold) for fold, it in answers.items())
        predictions = predictions.sort("hours", "cascade").select(*_FIRST_COLUMNS, pl.exclude(_FIRST_COLUMNS))
        tables = [rows.with_columns(fold=fold) for fold, it in answers.items() for rows in it.queues]
        queues = pl.concat(tables).sort("draw", "cascade") if tables else None
        missing = _missing_labels(holdout, answers)
        overall = asdict(procedure) | {
            "split": split.name,
            "description": split.description,
            "folds": len(split.folds),
            "grouped_by": "cascade" if split.grouping == "random" else split.grouping,
            "labels": holdout.names,
            "missing_labels": missing,
            "notes": notes + findings.about_labels(missing, procedure, len(split.folds)),
            "queue": None,
            "forecast": None,
        }
        if queues is not None:
            overall |= measure_queues(queues, procedure.suspect, procedure.seed)
        overall["queue_findings"] = findings.about_queue(overall)
        horizons = [
            _at_horizon(holdout, answers, predictions.filter(hours=hours), hours)
            for hours in procedure.horizons
        ]
        return cls(predictions.drop_nulls("likely"), queues, overall, horizons)

    @property
    def accuracy(self) -> float:
        """The detector's accuracy at the longest horizon, from 0 to 1."""
        return float(self._horizons[-1]["detector"]["accuracy"])

    def to_dict(self) -> Statistics:
        """Every figure, ready for JSON: the longest horizon's at the top level, and all in ``horizons``."""
        return copy.deepcopy(self._overall | self._horizons[-1] | {"horizons": self._horizons})

    def gain_over(self, other: "Evaluation") -> Statistics:
        """How much more accurate this is than `other` on the cascades that both scored, with an interval.

        Each is taken at its longest horizon. Give both the same split and seed, so that only the
        procedure differs.
        """
        ours, theirs = (
            each.predictions.filter(pl.col("hours") == pl.col("hours").max()).select(
                "cascade", "group", right=(pl.col("likely") == pl.col("label")).cast(pl.Float64)
            )
            for each in (self, other)
        )
        both = ours.join(theirs, on="cascade", suffix="_other", maintain_order="left")
        if both.is_empty():
            raise OptionError("The two evaluations scored no cascade in common, so they cannot be compared.")
        gain = (both["right"] - both["right_other"]).to_numpy()
        return estimate(
            lambda resamples: {"cascades": both.height, "gain": resamples.mean(gain)},
            both["group"].to_numpy(),
            self._overall["seed"],
        )

    def __repr__(self) -> str:
        return as_text(summarise(self.to_dict()))

    def _repr_html_(self) -> str:
        return as_html(summarise(self.to_dict()))


def _missing_labels(holdout: Holdout, answers: dict[int, Answers]) -> dict[str, list[str]]:
    """The labels that some fold did not learn, and those that no fold tests."""
    names, tested = set(holdout.names), np.concatenate([fold.test for fold in holdout.split.folds])
    return {
        "training": sorted(names - names.intersection(*(it.labels for it in answers.values()))),
        "test": sorted(names - set(inputs.labels_of(holdout.split.target).gather(tested).unique())),
    }


def _at_horizon(
    holdout: Holdout, answers: dict[int, Answers], rows: pl.DataFrame, hours: float
) -> Statistics:
    split, procedure, names = holdout.split, holdout.procedure, holdout.names
    not_scored = _not_scored(holdout, answers, rows, hours)
    rows = rows.drop_nulls("likely")
    if rows.is_empty():
        causes = "; ".join(f"{count:,} {cause}" for cause, count in not_scored.items())
        raise LabelError(f"No cascade could be scored at {span(hours)}: {causes}. Try a shorter --horizon.")
    groups, one_model = rows["group"].to_numpy(), procedure.model == "detector" or len(split.folds) == 1
    shared = sorted({name for it in answers.values() for name in it.labels} & set(rows["label"].unique()))
    pools = rows["story_likely"].count() and (
        procedure.model == "detector" or not split.cascades_of_seen_stories
    )

    def measure(resamples: Resamples) -> Statistics:
        measures = LabelMeasures(rows, names, resamples, one_model)
        detector = measures.detector(procedure.suspect)
        if pools:
            detector["pooled"] = measures.pooled()
        if 1 < len(shared) < len(names):
            detector["shared_labels"] = measures.among_labels(shared, procedure.suspect)
        return {"detector": detector, "baselines": measures.baselines(procedure.suspect, split.dated)}

    inflation = 1 if one_model else _inflation_near_chance(rows, names, procedure.seed)
    statistics = {
        "hours": hours,
        "labelled": len(split.target),
        "scored": rows.height,
        "not_scored": not_scored,
        "statuses": _counts(rows["status"]),
        "groups": len(np.unique(groups)),
        "effective_groups": effective_groups(groups),
        "variance_inflation": inflation,
    } | estimate(measure, groups, procedure.seed, inflation)
    return statistics | findings.about_horizon(statistics, procedure)


def _not_scored(
    holdout: Holdout, answers: dict[int, Answers], rows: pl.DataFrame, hours: float
) -> dict[str, int]:
    counts = Counter(holdout.split.untested)
    for number, fold in enumerate(holdout.split.folds):
        young = int((holdout.split.target.hours()[fold.test] < hours).sum())
        counts[f"not observed for {span(hours)}"] += young
        counts["in a fold that could not be trained"] += (len(fold.test) - young) * (number not in answers)
    counts.update(_counts(rows["status"].filter(rows["likely"].is_null())))
    return dict(+counts)


def _counts(statuses: pl.Series) -> dict[str, int]:
    return dict(statuses.value_counts().sort("count", "status", descending=[True, False]).iter_rows())


def _inflation_near_chance(rows: pl.DataFrame, names: list[str], seed: int) -> float:
    """2 if a cross-validated lead over the majority label could be luck, else 1.

    A model that fits noise errs in pairs: where cascade A misleads it about B, B misleads it about A in
    another fold. That doubles the variance, unseen by a bootstrap. A model with a clear signal does not.
    """
    majority = estimate(
        lambda resamples: LabelMeasures(rows, names, resamples, one_model=False).majority(),
        rows["group"].to_numpy(),
        seed,
        inflation=2,
    )
    return 1 if findings.surely_above(majority, "detector_lead", 0) else 2
