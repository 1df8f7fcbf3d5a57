"""What an evaluation tests in a fold: a detector, or the user's own classifier.

Neither is ever shown the labels of the cascades that it answers for.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Protocol

import numpy as np
import polars as pl

from rumorshape import progress
from rumorshape.cascades import Cascades
from rumorshape.cascades.indexing import NotAnArrayError
from rumorshape.detector import UNDECIDED, Detector
from rumorshape.errors import LabelError
from rumorshape.kernels import Floats
from rumorshape.scoring import ScoreOptions
from rumorshape.study import inputs
from rumorshape.study.procedure import Procedure
from rumorshape.study.wording import span
from rumorshape.validation import splits


class Contender(Protocol):
    @property
    def labels(self) -> Sequence[str]:
        """Those that it learned."""

    def classify(self, cascades: Cascades, hours: float) -> pl.DataFrame:
        """Row for row: ``status, likely, verdict, story_likely``, and a ``p_`` column for each label."""

    def rank(self, cascades: Cascades, expected: Floats) -> pl.DataFrame:
        """Row for row: ``priority`` and ``suspicion``. `expected` is the forecast of the posts to come."""


@dataclass(frozen=True)
class DetectorContender:
    detector: Detector
    procedure: Procedure
    jobs: int | None

    @property
    def labels(self) -> list[str]:
        return [self._renamed.get(label, label) for label in self.detector.labels]

    def classify(self, cascades: Cascades, hours: float) -> pl.DataFrame:
        options = ScoreOptions(
            horizon=timedelta(hours=hours),
            precision=self.procedure.precision,
            extrapolate=True,
            reasons=False,
        )
        scores = inputs.scored_in_order(self.detector, cascades, options, self.jobs)
        verdict = pl.col("verdict").cast(pl.String).replace(self._renamed)
        return scores.select(
            pl.col("status").cast(pl.String),
            pl.col("likely").cast(pl.String).replace(self._renamed),
            pl.when(verdict == self.procedure.suspect).then(verdict).otherwise(pl.lit(UNDECIDED)),
            self._story_likely(cascades, options).replace(self._renamed).alias("story_likely"),
            *(
                scores[f"p_{own}"].alias(f"p_{name}")
                for own, name in zip(self.detector.labels, self.labels, strict=True)
            ),
        )

    def rank(self, cascades: Cascades, expected: Floats) -> pl.DataFrame:
        options = ScoreOptions(ahead=timedelta(hours=self.procedure.ahead_hours), reasons=False)
        queue = inputs.scored_in_order(self.detector, cascades, options, self.jobs)
        ranks = pl.DataFrame(
            {"priority": queue["priority"], "suspicion": queue[f"p_{self.detector.suspect}"]}
        )
        # A detector that could not learn the suspect label ranks by another one, which says nothing of it.
        return ranks.fill_null(0) * float(self.procedure.suspect in self.labels)

    @property
    def _renamed(self) -> dict[str, str]:
        """An existing detector's suspect label stands for the one that the user named."""
        return {self.detector.suspect: self.procedure.suspect} if self.procedure.model == "detector" else {}

    def _story_likely(self, cascades: Cascades, options: ScoreOptions) -> pl.Expr:
        if not splits.has_stories(cascades):
            return pl.lit(None, pl.String)
        story = pl.Series("story", splits.groups_by(cascades, "story")).cast(pl.String)
        stories = pl.DataFrame([cascades.ids, story])
        queue = self.detector.queue(replace(cascades, labels=None), options, stories=stories, jobs=self.jobs)
        return pl.lit(
            stories.join(queue, on="story", how="left", maintain_order="left")["likely"].cast(pl.String)
        )


@dataclass(frozen=True)
class ClassifierContender:
    """A copy of the user's classifier for each horizon, which is given only the posts up to that horizon."""

    fitted: dict[float, Any]
    labels: Sequence[str]
    suspect: str
    base_rate: float

    @classmethod
    def fit(
        cls, classifier: Any, training: Cascades, horizons: Sequence[float], procedure: Procedure
    ) -> "ClassifierContender":
        labels, fitted = inputs.labels_of(training), {}
        for hours in horizons:
            grown = training.hours() >= hours
            if labels.filter(grown).n_unique() > 1:
                cascades = replace(training, labels=None)[grown].cut(hours)
                fitted[hours] = _fitted(classifier, cascades, labels.filter(grown).to_numpy())
            elif hours in procedure.horizons:
                raise LabelError(f"Its training side needs two labels that were observed for {span(hours)}.")
        base_rate = float(np.mean((labels == procedure.suspect).to_numpy()))
        return cls(fitted, labels.unique().sort().to_list(), procedure.suspect, base_rate)

    def classify(self, cascades: Cascades, hours: float) -> pl.DataFrame:
        probabilities = self._probabilities(cascades, hours)
        likely = pl.Series(self.labels).gather(probabilities.to_numpy().argmax(axis=1))
        return probabilities.with_columns(
            status=pl.lit("ok"),
            likely=likely,
            verdict=pl.lit(UNDECIDED),
            story_likely=pl.lit(None, pl.String),
        )

    def rank(self, cascades: Cascades, expected: Floats) -> pl.DataFrame:
        """As a detector does: by the longest horizon that fits each age, and by the base rate before any."""
        horizons, suspicion = sorted(self.fitted), np.full(len(cascades), self.base_rate)
        fitting = np.searchsorted(horizons, cascades.hours(), "right") - 1
        for number in np.unique(fitting[fitting >= 0]):
            probabilities = self._probabilities(cascades[fitting == number], horizons[number])
            suspicion[fitting == number] = inputs.probabilities(probabilities, [self.suspect]).to_series()
        return pl.DataFrame({"priority": suspicion * expected, "suspicion": suspicion})

    def _probabilities(self, cascades: Cascades, hours: float) -> pl.DataFrame:
        model, blind = self.fitted[hours], replace(cascades, labels=None).cut(hours)
        if hasattr(model, "predict_proba"):
            columns = dict(zip(model.classes_, np.asarray(model.predict_proba(blind)).T, strict=True))
        else:
            predicted = np.asarray(model.predict(blind))
            columns = {label: predicted == label for label in self.labels}
        known = pl.DataFrame({f"p_{label}": column.astype(np.float64) for label, column in columns.items()})
        return inputs.probabilities(known, self.labels)


def _fitted(classifier: Any, cascades: Cascades, labels: Any) -> Any:
    from sklearn.base import clone
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline

    from rumorshape.study.estimators import CascadeFeatures

    model = clone(classifier, safe=False)
    try:
        model.fit(cascades, labels)
    except NotAnArrayError:
        progress.notes.warning(
            "The classifier takes a table of numbers, so it was given the shape features, with the median "
            "for an undefined one."
        )
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        model = make_pipeline(CascadeFeatures(), imputer, clone(classifier, safe=False)).fit(cascades, labels)
    return model
