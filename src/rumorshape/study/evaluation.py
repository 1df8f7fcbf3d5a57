"""`Evaluation`: held-out predictions, the figures made from them, and what those figures mean."""

import copy
from collections import Counter
from dataclasses import asdict, dataclass

import numpy as np
import polars as pl

from rumorshape.detector import Method
from rumorshape.errors import LabelError, OptionError
from rumorshape.study import findings, plans
from rumorshape.study.measures import Figures, HeldOut, estimate, inflation_near_chance, rate
from rumorshape.study.plans import Plan
from rumorshape.study.summary import summarise
from rumorshape.study.wording import span
from rumorshape.validation import metrics, splits


@dataclass(frozen=True)
class Procedure:
    """The training and scoring that is being evaluated."""

    method: Method
    history: bool
    suspect: str
    precision: float
    horizons: tuple[float, ...]
    stars: bool
    root_account: bool
    seed: int


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The result of `evaluate`. Printing it gives the summary, and `to_dict` gives every figure."""

    #: A row per scored cascade and horizon: its label, fold and group, and each model's answer.
    predictions: pl.DataFrame
    _setup: Figures
    _horizons: list[Figures]

    @classmethod
    def of(
        cls,
        plan: Plan,
        procedure: Procedure,
        held_out: pl.DataFrame,
        failed: list[int],
        notes: list[str],
    ) -> "Evaluation":
        """Measure `held_out`, the predictions of every fold but those that `failed`."""
        held_out = held_out.sort("hours", "cascade")
        names = sorted({*plans.labels_of(plan.source), *plans.labels_of(plan.target)})
        setup = asdict(procedure) | {
            "split": plan.split,
            "description": plan.description,
            "folds": len(plan.folds),
            "grouped_by": "cascade" if plan.grouping == "random" else plan.grouping,
            "labels": names,
            "missing_labels": findings.missing_labels(plan),
            "notes": notes,
        }
        horizons = [
            _at_horizon(plan, procedure, held_out.filter(hours=hours), hours, names, failed)
            for hours in procedure.horizons
        ]
        first = [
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
        ]
        return cls(held_out.drop_nulls("likely").select(*first, pl.exclude(first)), setup, horizons)

    @property
    def accuracy(self) -> float:
        """The detector's accuracy at the longest horizon, from 0 to 1."""
        return float(self._horizons[-1]["detector"]["accuracy"])

    def to_dict(self) -> Figures:
        """Every figure, ready for JSON: the longest horizon's at the top level, and all in ``horizons``."""
        return copy.deepcopy(self._setup | self._horizons[-1] | {"horizons": self._horizons})

    def gain_over(self, other: "Evaluation") -> Figures:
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
        gain = rate((both["right"] - both["right_other"]).to_numpy())
        return estimate(
            {"cascades": both.height, "gain": gain}, both["group"].to_numpy(), self._setup["seed"]
        )

    def __repr__(self) -> str:
        return summarise(self.to_dict())


def _at_horizon(
    plan: Plan, procedure: Procedure, rows: pl.DataFrame, hours: float, names: list[str], failed: list[int]
) -> Figures:
    not_scored = Counter(plan.untested)
    for number, fold in enumerate(plan.folds):
        young = int((plan.target.hours()[fold.test] < hours).sum())
        not_scored[f"not observed for {span(hours)}"] += young
        not_scored["in a fold that could not be trained"] += (len(fold.test) - young) * (number in failed)
    not_scored.update(rows.filter(pl.col("likely").is_null())["status"])
    rows = rows.drop_nulls("likely")
    if rows.is_empty():
        causes = "; ".join(f"{count:,} {cause}" for cause, count in (+not_scored).items())
        raise LabelError(f"No cascade could be scored at {span(hours)}: {causes}. Try a shorter --horizon.")

    held_out, groups = HeldOut(rows, names), rows["group"].to_numpy()
    detector = held_out.detector(procedure.suspect)
    if splits.has_stories(plan.target) and not findings.cascades_of_seen_stories(plan):
        detector["pooled"] = held_out.pooled()
    trained_on = {
        name for fold in plan.folds for name in plans.labels_of(plan.source).gather(fold.train).unique()
    }
    shared = sorted(trained_on & set(rows["label"]))
    if 1 < len(shared) < len(names):
        detector["shared_labels"] = held_out.among_labels(shared, procedure.suspect)
    dated = splits.has_calendar(plan.source) and splits.has_calendar(plan.target)
    measures = {"detector": detector, "baselines": held_out.baselines(procedure.suspect, dated)}
    lead = measures["baselines"]["majority"]["detector_lead"]
    inflation = inflation_near_chance(lead, groups, procedure.seed) if len(plan.folds) > 1 else 1
    figures = {
        "hours": hours,
        "labelled": len(plan.target),
        "scored": rows.height,
        "not_scored": dict(+not_scored),
        "statuses": dict(Counter(rows["status"]).most_common()),
        "groups": len(np.unique(groups)),
        "effective_groups": metrics.effective_groups(groups),
        "variance_inflation": inflation,
    } | estimate(measures, groups, procedure.seed, inflation)
    return figures | findings.about_figures(figures, procedure.suspect, procedure.precision)
