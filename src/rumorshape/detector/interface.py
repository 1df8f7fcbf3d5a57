"""`Detector`: what a trained detector can be asked."""

import math
from collections.abc import Iterable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from rumorshape import write
from rumorshape.cascades import Cascades
from rumorshape.detector.archive import Archive
from rumorshape.detector.assessment import Assessment, assess
from rumorshape.detector.explanation import EXPLANATION, explain_rows
from rumorshape.detector.knowledge import Knowledge
from rumorshape.detector.ranking import joined, rank
from rumorshape.detector.stories import pool
from rumorshape.durations import Duration, to_hours
from rumorshape.errors import InputError
from rumorshape.kernels import threads
from rumorshape.scoring import ScoreOptions

BUNDLED = Path(__file__).with_name("bundled.detector")


class Detector:
    """Scores cascades. Get one from `train`, `Detector.load` or `Detector.bundled`; threads may share it."""

    def __init__(self, archive: Archive) -> None:
        self._knowledge = Knowledge(archive)

    def __repr__(self) -> str:
        return f"<Detector {self._knowledge.manifest.name!r}: {', '.join(self.labels)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel to a cluster's workers as the file alone, without what has been decoded from it."""
        return Detector, (self._knowledge.archive,)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Detector":
        """Open a detector file, or raise `DetectorFileError`. None of its content is run."""
        return cls(Archive.open(Path(path)))

    @staticmethod
    @cache
    def bundled() -> "Detector":
        """The detector that comes with the package. docs/model-card.md describes it."""
        return Detector.load(BUNDLED)

    def save(self, path: str | PathLike[str]) -> None:
        with write.atomic(Path(path)) as temporary:
            temporary.write_bytes(self._knowledge.archive.data)

    @property
    def labels(self) -> tuple[str, ...]:
        return self._knowledge.labels

    @property
    def suspect(self) -> str:
        """The label whose probability ranks the queue."""
        return self._knowledge.manifest.suspect

    @property
    def horizons(self) -> tuple[float, ...]:
        """In hours, shortest first."""
        return tuple(sorted({part.hours for part in self._knowledge.manifest.parts}))

    @property
    def base_rate(self) -> float:
        """The suspect label's share of the training cascades, which `score` assumes unless told another."""
        return float(self._knowledge.prior[self._knowledge.suspect])

    @property
    def digest(self) -> str:
        """The SHA-256 that seals the file. Two detectors with one digest give the same scores."""
        return self._knowledge.archive.seal

    def describe(self) -> dict[str, Any]:
        """The manifest as plain JSON values: what it was trained on, and each part's held-out figures."""
        manifest = self._knowledge.manifest
        return {
            **msgspec.json.decode(msgspec.json.encode(manifest)),
            "families": {name: family.version for name, family in manifest.families.items()},
            "cascades": sum(manifest.labels.values()),
            "horizons": list(self.horizons),
            "base_rate": self.base_rate,
        }

    def score(
        self,
        cascades: Cascades | Iterable[Cascades],
        *,
        horizon: Duration | None = None,
        stories: pl.DataFrame | None = None,
        precision: float = 0.8,
        base_rate: float | None = None,
        extrapolate: bool = False,
        reasons: bool = True,
        jobs: int | None = None,
    ) -> pl.DataFrame:
        """One row for each cascade, most suspect first. docs/detector.md explains the columns.

        Args:
            cascades: The cascades, or partitions of them.
            horizon: Each cascade is scored at the longest of `horizons` that fits both this and the time
                for which it was observed.
            stories: ``cascade, story``. Gives one row for each story instead.
            precision: The share of a label's held-out verdicts that must have been right.
            base_rate: The share of the suspect label among cascades like these.
            extrapolate: Give probabilities, though never a verdict, to cascades out of scope.
            reasons: Fill in ``why`` for cascades in scope, which is most of the cost of scoring.
            jobs: Threads; by default one for each core.
        """
        options = ScoreOptions(
            horizon=horizon,
            precision=precision,
            base_rate=base_rate,
            extrapolate=extrapolate,
            reasons=reasons,
        )
        return self.queue(cascades, options, stories=stories, jobs=jobs)

    def queue(
        self,
        cascades: Cascades | Iterable[Cascades],
        options: ScoreOptions,
        *,
        stories: pl.DataFrame | None = None,
        jobs: int | None = None,
    ) -> pl.DataFrame:
        """`score`, with its options as one object."""
        knowledge, hours = self._knowledge, options.horizon_hours
        precision, extrapolate, reasons = options.precision, options.extrapolate, options.reasons
        base_rate = options.base_rate or self.base_rate
        jobs = threads(jobs)
        partitions = [cascades] if isinstance(cascades, Cascades) else cascades
        assessed = [assess(knowledge, each, hours, extrapolate, reasons, jobs) for each in partitions]
        if not assessed:
            raise InputError("There are no cascades to score.")
        scores = joined(assessed)
        return rank(
            knowledge, scores if stories is None else pool(knowledge, scores, stories), precision, base_rate
        )

    def explain(
        self,
        cascades: Cascades,
        *,
        horizon: Duration | None = None,
        extrapolate: bool = False,
        most: int = 6,
        jobs: int | None = None,
    ) -> pl.DataFrame:
        """Up to `most` deciding features for each cascade that `score` gives probabilities."""
        batches = Assessment(self._knowledge, cascades, _hours(horizon), jobs).batches(extrapolate)
        rows = [
            row for batch in batches if len(batch.rows) for row in explain_rows(batch, cascades.ids, most)
        ]
        return pl.DataFrame(rows, schema=EXPLANATION).sort("cascade", "rank")

    def novelty(
        self, cascades: Cascades, *, horizon: Duration | None = None, jobs: int | None = None
    ) -> pl.DataFrame:
        """Row for row, the ``distance`` to the nearest training cascade and the ``limit`` of the scope."""
        assessment = Assessment(self._knowledge, cascades, _hours(horizon), jobs)
        for _ in assessment.batches(extrapolate=True):
            pass
        limits = np.array([part.farthest for part in self._knowledge.manifest.parts])
        return pl.DataFrame(
            {
                "cascade": cascades.ids,
                "hours": assessment.hours,
                "distance": assessment.distance,
                "limit": limits[assessment.number],
            }
        )


def _hours(horizon: Duration | None) -> float:
    return math.inf if horizon is None else to_hours(horizon)
