"""Each cascade of one partition on its own: its part, its status, its probabilities and its reasons."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.detector.history import Spreaders
from rumorshape.detector.knowledge import Knowledge
from rumorshape.detector.manifest import Manifest
from rumorshape.detector.reasons import NO_SIGNAL, Reasons, find_reasons, sentences
from rumorshape.detector.scope import CODE, OK, Traits
from rumorshape.errors import OptionError
from rumorshape.features import extract
from rumorshape.kernels import Bytes, Flags, Floats, Ints, run_in_slices

#: Hours by which a window may fall short of a horizon through rounding alone: under a microsecond.
SLACK = 1e-10
_MEASURED_AT_ONCE = 100_000
_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Batch:
    """Cascades that one head of one part scores."""

    knowledge: Knowledge
    number: int
    #: Positions in the partition.
    rows: Ints
    features: Floats
    #: None where the shape alone decides.
    history_scores: Floats | None
    known: Ints

    def __getitem__(self, some: slice | Flags) -> "Batch":
        scores = None if self.history_scores is None else self.history_scores[some]
        return Batch(
            self.knowledge, self.number, self.rows[some], self.features[some], scores, self.known[some]
        )

    def logs(self) -> Floats:
        return self.knowledge.part(self.number).logs(self.features, self.history_scores)

    def reasons(self, logs: Floats) -> Reasons:
        knowledge, suspect = self.knowledge, self.knowledge.suspect
        part, columns = knowledge.part(self.number), knowledge.columns(self.number)
        prior = knowledge.prior[suspect]
        return find_reasons(part, columns, self.features, self.history_scores, logs, suspect, prior)

    def why(self, logs: Floats) -> list[str]:
        part, columns = self.knowledge.part(self.number), self.knowledge.columns(self.number)
        if not part.head(self.history_scores is not None).cascade.record.beats_prior:
            return [NO_SIGNAL] * len(logs)
        suspect = self.knowledge.manifest.suspect
        return sentences(self.reasons(logs), part, columns, self.features, self.known, suspect)


class Assessment:
    """Gives each cascade a part and a status; `batches` then measures those that get probabilities."""

    def __init__(self, knowledge: Knowledge, cascades: Cascades, horizon: float, jobs: int | None) -> None:
        self.knowledge, self.cascades, self.jobs = knowledge, cascades, jobs
        parts, window = knowledge.manifest.parts, cascades.hours(horizon)
        self.number = _choose_parts(knowledge.manifest, window, cascades.info["flat"].to_numpy())
        part_hours = np.array([part.hours for part in parts])[self.number]
        too_young = window + SLACK < part_hours
        self.hours = np.where(too_young, window, part_hours)
        self.flat = np.array([part.edges == "flat" for part in parts])[self.number]
        self.traits = Traits.of(cascades, self.hours, too_young)
        self.status: Bytes = self.traits.defect.copy()
        self.distance = np.full(len(cascades), np.nan)
        for number, rows in self._by_part(self.status == OK):
            self.status[rows] = knowledge.part(number).scope.statuses(self.traits[rows])

    def batches(self, extrapolate: bool) -> Iterator[Batch]:
        """Fills in `distance`, and the status that depends on it, on the way."""
        for number, rows in self._by_part((self.status == OK) | extrapolate):
            part, hours = self.knowledge.part(number), self.hours[rows]
            some = self.cascades if len(rows) == len(self.cascades) else self.cascades.take(rows)
            features = measure(some, self.knowledge.families(number), hours, self.flat[rows[0]], self.jobs)
            self.distance[rows] = part.model.landmarks.distance(features)
            unlike = (self.status[rows] == OK) & (self.distance[rows] > part.scope.farthest)
            self.status[rows[unlike]] = CODE["unlike the training data"]

            wanted, informed = ~unlike | extrapolate, np.zeros(len(rows), np.bool_)
            if part.history_head:
                history = self.knowledge.history
                evidence = history.evidence(Spreaders.of(some, hours, history.key))
                informed = part.uses_history(evidence)
                yield Batch(self.knowledge, number, rows, features, evidence.scores, evidence.known)[
                    wanted & informed
                ]
            yield Batch(self.knowledge, number, rows, features, None, np.zeros_like(rows))[wanted & ~informed]

    def _by_part(self, wanted: Flags) -> Iterator[tuple[int, Ints]]:
        for number in np.flatnonzero(np.bincount(self.number[wanted])).tolist():
            rows = np.flatnonzero(wanted & (self.number == number))
            for first in range(0, len(rows), _MEASURED_AT_ONCE):
                yield number, rows[first : first + _MEASURED_AT_ONCE]


@dataclass(frozen=True)
class Scores:
    """One row for each cascade or story, and the probabilities and reasons of those that have any."""

    #: The leading columns of the result, with `status` as a code.
    table: pl.DataFrame
    #: Positions in `table`. The rest are row for row with these.
    scored: Ints
    logs: Floats
    #: The head that scored it, as `Knowledge.head` numbers them.
    head: Ints
    why: pl.Series
    #: Whether it averages differing cascades, and so is judged by how held-out stories fared.
    pooled: Flags


def assess(
    knowledge: Knowledge,
    cascades: Cascades,
    horizon: float,
    extrapolate: bool,
    reasons: bool,
    jobs: int | None,
) -> Scores:
    assessment = Assessment(knowledge, cascades, horizon, jobs)
    rows, heads = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    logs, why = [np.empty((0, len(knowledge.labels)))], []
    for batch in assessment.batches(extrapolate):
        if len(batch.rows):
            batch_logs, batch_why = _judge(batch, reasons, jobs)
            rows.append(batch.rows)
            heads.append(np.full(len(batch.rows), 2 * batch.number + (batch.history_scores is not None)))
            logs.append(batch_logs)
            why += batch_why
    table = pl.DataFrame(
        {
            "cascade": cascades.ids,
            "posts": assessment.traits.posts,
            "hours": assessment.hours,
            "flat": assessment.flat,
            "status": assessment.status,
        }
    )
    texts = pl.Series("why", why, pl.String)
    pooled = np.zeros(len(texts), np.bool_)
    return Scores(table, np.concatenate(rows), np.concatenate(logs), np.concatenate(heads), texts, pooled)


def measure(
    cascades: Cascades, families: tuple[str, ...], hours: float | Floats, flat: bool, jobs: int | None
) -> Floats:
    """The features that a part reads, with NaN where undefined."""
    if flat and "graph" in families:
        cascades = cascades.flattened()
    features = np.array(extract(cascades, families, hours, jobs).to_numpy(), np.float64, order="C")
    # Models hold single precision, which an epidemic fit's ratios can overflow.
    return np.clip(features, -1e30, 1e30, out=features)


def _judge(batch: Batch, reasons: bool, jobs: int | None) -> tuple[Floats, list[str | None]]:
    count = len(batch.rows)
    logs = np.empty((count, len(batch.knowledge.labels)))
    why: list[str | None] = [None] * count

    def work(first: int, last: int) -> None:
        some = batch[first:last]
        logs[first:last] = some.logs()
        if reasons:
            why[first:last] = some.why(logs[first:last])

    run_in_slices(work, np.arange(count + 1), grain=_ROWS_AT_ONCE, jobs=jobs, description="Scoring")
    return logs, why


def _choose_parts(manifest: Manifest, window: Floats, flat: Flags) -> Ints:
    """The longest horizon that fits each window, else the shortest; trees before timing alone."""
    chosen = np.full(len(window), -1)
    ordered = sorted(enumerate(manifest.parts), key=lambda it: (it[1].hours, it[1].edges == "observed"))
    for number, part in ordered:
        suits = ~flat | (part.edges == "flat")
        shortest = (chosen < 0) | (part.hours == ordered[0][1].hours)
        chosen[suits & (shortest | (window + SLACK >= part.hours))] = number
    if np.any(chosen < 0):
        raise OptionError(
            "Some cascades have flat edges, and this detector was trained for observed edges only. "
            "Train it for both kinds, or give --edges observed if the parents are real."
        )
    return chosen
