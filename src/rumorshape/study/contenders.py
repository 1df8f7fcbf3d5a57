"""What an evaluation tests in a fold: a detector, or the user's own classifier.

Neither is ever shown the labels of the cascades that it answers for.
"""

from collections.abc import Collection, Sequence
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
    #: The labels of the cascades.
    names: Collection[str]
    procedure: Procedure
    jobs: int | None

    @property
    def labels(self) -> list[str]:
        return sorted(set(self._meanings.values()))

    def classify(self, cascades: Cascades, hours: float) -> pl.DataFrame:
        options = replace(self._options, horizon=timedelta(hours=hours), extrapolate=True)
        scores = inputs.scored_in_order(self.detector, cascades, options, self.jobs)
        probabilities = self._probabilities(scores)
        given = (scores["verdict"] != UNDECIDED) & self._ranks_suspect
        return probabilities.with_columns(
            status=scores["status"].cast(pl.String),
            likely=_likely(probabilities, self.labels),
            verdict=pl.when(given).then(pl.lit(self.procedure.suspect)).otherwise(pl.lit(UNDECIDED)),
            story_likely=self._story_likely(cascades, options),
        )

    def rank(self, cascades: Cascades, expected: Floats) -> pl.DataFrame:
        queue = inputs.scored_in_order(self.detector, cascades, self._options, self.jobs)
        ranks = pl.DataFrame(
            {"priority": queue["priority"], "suspicion": queue[f"p_{self.detector.suspect}"]}
        )
        return ranks.fill_null(0) * float(self._ranks_suspect)

    @property
    def _options(self) -> ScoreOptions:
        asked = self.procedure
        ahead = timedelta(hours=asked.ahead_hours)
        return ScoreOptions(ahead=ahead, precision=asked.precision, base_rate=asked.base_rate, reasons=False)

    @property
    def _meanings(self) -> dict[str, str]:
        """For each of the detector's labels, the cascades' label that it stands for."""
        meanings = {label: label for label in self.detector.labels}
        if self.procedure.model == "detector":
            others = set(self.names) - {self.procedure.suspect}
            if len(others) == 1:  # with two labels, whatever is not suspect is the other one
                meanings = dict.fromkeys(meanings, *others)
            meanings[self.detector.suspect] = self.procedure.suspect
        return meanings

    @property
    def _ranks_suspect(self) -> bool:
        """False in a fold where the suspect label was too rare to learn, so that another took its place."""
        return self._meanings[self.detector.suspect] == self.procedure.suspect

    def _probabilities(self, queue: pl.DataFrame) -> pl.DataFrame:
        sums: dict[str, pl.Series] = {}
        for own, label in self._meanings.items():
            sums[f"p_{label}"] = queue[f"p_{own}"] + sums.get(f"p_{label}", 0.0)
        return inputs.probabilities(pl.DataFrame(sums), self.labels)

    def _story_likely(self, cascades: Cascades, options: ScoreOptions) -> pl.Series | pl.Expr:
        if not splits.has_stories(cascades):
            return pl.lit(None, pl.String)
        story = pl.Series("story", splits.groups_by(cascades, "story")).cast(pl.String)
        stories = pl.DataFrame([cascades.ids, story])
        queue = self.detector.queue(replace(cascades, labels=None), options, stories=stories, jobs=self.jobs)
        judged = queue.select("story", likely=_likely(self._probabilities(queue), self.labels))
        return stories.join(judged, on="story", how="left", maintain_order="left")["likely"]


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
        return probabilities.with_columns(
            status=pl.lit("ok"),
            likely=_likely(probabilities, self.labels),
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


def _likely(probabilities: pl.DataFrame, labels: Sequence[str]) -> pl.Series:
    """The most probable of `labels`, which name the columns; null for a row with no probabilities."""
    values = probabilities.to_numpy()
    best = np.where(np.isnan(values).any(axis=1), len(labels), values.argmax(axis=1))
    return pl.Series([*labels, None], dtype=pl.String).gather(best)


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
