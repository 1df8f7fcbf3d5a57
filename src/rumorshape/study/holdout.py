"""Train on one fold, and answer only for what that fold never saw."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import polars as pl

from rumorshape import detector, forecasting, progress
from rumorshape.cascades import Cascades
from rumorshape.detector import FEWEST_PER_LABEL, Detector
from rumorshape.errors import LabelError, RumorshapeError
from rumorshape.events import Edges
from rumorshape.forecasting import Forecaster
from rumorshape.kernels import Floats, Ints
from rumorshape.study import inputs
from rumorshape.study.contenders import ClassifierContender, Contender, DetectorContender
from rumorshape.study.folds import Fold, Split, start_hours
from rumorshape.study.procedure import Procedure
from rumorshape.study.wording import span
from rumorshape.validation import ages, baselines, splits


@dataclass(frozen=True)
class Answers:
    """What one fold gave."""

    #: The labels that its model knew.
    labels: list[str]
    #: A row for each tested cascade and horizon.
    predictions: pl.DataFrame
    #: For each draw of ages, a row for each tested cascade that it kept. Empty if there is no forecaster.
    queues: list[pl.DataFrame]


@dataclass(frozen=True)
class Holdout:
    split: Split
    procedure: Procedure
    #: The labels of both corpora and of an existing detector, sorted.
    names: list[str]
    #: `ages.mixed_ages` of the split's target.
    moments: pl.DataFrame
    #: The existing detector or the classifier, if the procedure has one.
    given: Any
    jobs: int | None

    def answers(self, fold: Fold) -> Answers:
        observed = self.split.target.hours()[fold.test]
        if observed.max() < self.procedure.horizons[0]:
            raise LabelError(
                f"No cascade on its test side was observed for {span(self.procedure.horizons[0])}."
            )
        if len(fold.train) == 0:
            raise LabelError("No cascade is left on its training side.")
        training = self.split.source.take(fold.train)
        moments = self.moments.filter(pl.col("position").is_in(pl.Series(fold.test).implode()))
        forecaster = self._forecaster(training) if moments.height else None
        contender = self._contender(fold, training, forecaster)
        predictions = [
            self._predictions(contender, training, fold.test[observed >= hours], hours)
            for hours in self.procedure.horizons
            if hours <= observed.max()
        ]
        queues = [
            self._queue(contender, forecaster, draw) for draw in moments.partition_by("draw") if forecaster
        ]
        return Answers(list(contender.labels), pl.concat(predictions), queues)

    def _forecaster(self, training: Cascades) -> Forecaster | None:
        """Never the bundled one, unless an existing detector uses it: it learned from the public corpora."""
        if self.procedure.model == "detector":
            return cast("Detector", self.given).forecaster
        try:
            return forecasting.learn(training, seed=self.procedure.seed, jobs=self.jobs)
        except RumorshapeError as error:
            progress.notes.warning("There is no forecaster, so the queue is not measured. %s", error)
            return None

    def _contender(self, fold: Fold, training: Cascades, forecaster: Forecaster | None) -> Contender:
        procedure = self.procedure
        if procedure.model == "detector":
            return DetectorContender(self.given, self.names, procedure, self.jobs)
        for_queue = [hours for hours in detector.HORIZONS if hours <= ages.OLDEST_HOURS and forecaster]
        horizons = sorted({*procedure.horizons, *for_queue})
        if procedure.model == "classifier":
            return ClassifierContender.fit(self.given, training, horizons, procedure)
        flat = self.split.target.info["flat"].to_numpy()[fold.test] | procedure.stars
        needed: dict[Edges, bool] = {"observed": not flat.all(), "flat": flat.any()}
        labels, groups = inputs.labels_of(training), self.split.source_groups[fold.train]
        learnable = (labels == procedure.suspect).sum() >= FEWEST_PER_LABEL
        trained = detector.train(
            training,
            method=cast("detector.Method", procedure.method),
            history=procedure.history,
            suspect=procedure.suspect if learnable else labels.mode().sort()[0],
            horizons=horizons,
            edges=[kind for kind in needed if needed[kind]],
            groups=groups if np.ptp(groups) else splits.groups_by(training, "random"),
            forecaster=forecaster or False,
            seed=procedure.seed,
            jobs=self.jobs,
        )
        return DetectorContender(trained, self.names, procedure, self.jobs)

    def _tested(self, positions: Ints) -> tuple[Cascades, pl.DataFrame]:
        """The cascades as the contender gets them, and the columns that say which they are."""
        tested = self.split.target.take(positions)
        named = {
            "cascade": tested.ids,
            "label": inputs.labels_of(tested),
            "story": inputs.stories_of(tested),
            "group": self.split.target_groups[positions],
        }
        return tested.flattened() if self.procedure.stars else tested, pl.DataFrame(named)

    def _predictions(
        self, contender: Contender, training: Cascades, positions: Ints, hours: float
    ) -> pl.DataFrame:
        tested, rows = self._tested(positions)
        scores = contender.classify(tested, hours)
        return rows.with_columns(
            *scores["status", "likely", "verdict", "story_likely"],
            *inputs.probabilities(scores, self.names),
            *self._baselines(training, tested, hours),
            posts=tested.sizes_at(hours),
            hours=pl.lit(hours, pl.Float64),
        )

    def _baselines(self, training: Cascades, tested: Cascades, hours: float) -> pl.DataFrame:
        names = self.names
        truth = inputs.labels_of(training).cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)
        grown = training.hours() >= min(hours, training.hours().max())
        known_sizes, sizes = training.sizes_at(hours), tested.sizes_at(hours)
        size = baselines.by_size(known_sizes[grown], truth[grown], sizes, len(names))
        date = baselines.by_date(start_hours(training), truth, start_hours(tested), len(names))

        def likely(probabilities: Floats) -> pl.Series:
            return pl.Series(names).gather(probabilities.argmax(axis=1))

        return pl.DataFrame(
            {"date_likely": likely(date), "size_likely": likely(size)}
            | {f"size_p_{name}": size[:, code] for code, name in enumerate(names)}
        )

    def _queue(self, contender: Contender, forecaster: Forecaster, moments: pl.DataFrame) -> pl.DataFrame:
        """The posts after each cascade's age are deleted before any model sees it."""
        tested, rows = self._tested(moments["position"].to_numpy())
        young = tested.cut(moments["hours"].to_numpy())
        forecast = forecaster.forecast(young, young.hours(), self.procedure.ahead_hours, self.jobs)
        return rows.with_columns(
            *moments.drop("position"),
            *forecast["last_hour", "expected", "median", "low", "high"],
            *contender.rank(young, forecast["expected"].to_numpy()),
        )
