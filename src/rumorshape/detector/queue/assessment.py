"""Each cascade or whole story on its own: its part, its status, its probabilities and its signs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rumorshape.cascades import Cascades
from rumorshape.detector.file.contents import Contents
from rumorshape.detector.file.manifest import Manifest
from rumorshape.detector.models.calibration import log_softmax
from rumorshape.detector.models.history import Evidence, Spreaders
from rumorshape.detector.models.scope import CODE, FEWEST_POSTS, OK, Traits
from rumorshape.detector.queue.reasons import Reasons, find_reasons, signs
from rumorshape.errors import OptionError
from rumorshape.features.family import SLACK_HOURS
from rumorshape.kernels import Bytes, Flags, Floats, Ints, run_in_slices
from rumorshape.scoring import ScoreOptions

_MEASURED_AT_ONCE = 100_000
_ROWS_AT_ONCE = 1024
# The statuses that a cascade can take on merely by growing older.
_OF_AGE = [CODE["too small"], CODE["unlike the training data"]]


@dataclass(frozen=True)
class Batch:
    """Cascades that one head of one part scores."""

    contents: Contents
    number: int
    #: Positions in the partition.
    rows: Ints
    posts: Ints
    features: Floats
    #: None where the shape alone decides.
    evidence: Evidence | None

    def __getitem__(self, some: slice | Flags) -> "Batch":
        evidence = None if self.evidence is None else self.evidence[some]
        return Batch(
            self.contents, self.number, self.rows[some], self.posts[some], self.features[some], evidence
        )

    @property
    def head(self) -> int:
        return 2 * self.number + (self.evidence is not None)

    @property
    def prior(self) -> Floats:
        return np.asarray(self.contents.priors[self.number])

    def log_probabilities(self) -> Floats:
        part = self.contents.part(self.number)
        answers, trust = part.log_probabilities(self.features, self.evidence), part.scope.trust(self.posts)
        if np.any(small := trust < 1):
            weight = trust[small, None]
            answers[small] = log_softmax(weight * answers[small] + (1 - weight) * np.log(self.prior))
        return answers

    def reasons(self) -> Reasons:
        contents, measures = self.contents, self.contents.features[self.number].measures
        part, prior = contents.part(self.number), self.prior[contents.suspect]
        return find_reasons(part, measures, self.features, self.evidence, contents.suspect, prior)

    def signs(self) -> list[str]:
        contents, measures = self.contents, self.contents.features[self.number].measures
        medians = contents.part(self.number).model.landmarks.medians
        return signs(
            self.reasons(), measures, self.features, medians, self.evidence, contents.manifest.suspect
        )


class Assessment:
    """Gives each cascade a part and a status; `batches` then measures those that get probabilities.

    With `noticed_hours`, the cascades are whole stories, whose horizons count from then.
    """

    def __init__(
        self,
        contents: Contents,
        cascades: Cascades,
        horizon: float,
        jobs: int | None,
        noticed_hours: Floats | None = None,
    ) -> None:
        self.contents, self.cascades, self.jobs = contents, cascades, jobs
        manifest, self._stories = contents.manifest, noticed_hours is not None
        self._since = np.zeros(len(cascades)) if noticed_hours is None else noticed_hours
        self._flat = cascades.info["flat"].to_numpy()
        self._part_hours = np.array([part.hours for part in manifest.all_parts])
        window = np.minimum(cascades.hours() - self._since, horizon)
        self.number = _choose_parts(manifest, window, self._flat, self._stories)
        too_young = window + SLACK_HOURS < self._part_hours[self.number]
        self.hours = np.where(too_young, window, self._part_hours[self.number])
        traits = Traits.of(cascades, self._since + self.hours, too_young)
        self.posts, self.status = traits.posts, self._statuses(traits, self.number)
        self.distance = np.full(len(cascades), np.nan)

    @property
    def flat(self) -> Flags:
        return np.array([part.edges == "flat" for part in self.contents.manifest.all_parts])[self.number]

    def batches(self, extrapolate: bool) -> Iterator[Batch]:
        """Settles `number`, `hours`, `posts`, `status` and `distance` on the way."""
        rows = np.flatnonzero(self.status == OK)
        yield from self._measured(rows, self.number[rows], only_in_scope=True)
        if not self.contents.manifest.judges_as_version_1:
            yield from self._at_shorter_horizons()
        if extrapolate:
            rows = np.flatnonzero(self.status != OK)
            yield from self._measured(rows, self.number[rows], only_in_scope=False)

    def _at_shorter_horizons(self) -> Iterator[Batch]:
        """A cascade that had a score at an earlier age keeps it, instead of losing it by ageing."""
        rows = np.flatnonzero(self.posts >= FEWEST_POSTS)
        tried = self.number[rows]
        while True:
            left = np.isin(self.status[rows], _OF_AGE)
            rows, hours = rows[left], self._part_hours[tried[left]]
            tried = _choose_parts(self.contents.manifest, hours * (1 - 1e-6), self._flat[rows], self._stories)
            shorter = self._part_hours[tried] < hours
            rows, tried = rows[shorter], tried[shorter]
            if not len(rows):
                return
            cut = self._since[rows] + self._part_hours[tried]
            fits = (
                self._statuses(Traits.of(self.cascades.take(rows), cut, np.zeros(len(rows), bool)), tried)
                == OK
            )
            yield from self._measured(rows[fits], tried[fits], only_in_scope=True)

    def _statuses(self, traits: Traits, numbers: Ints) -> Bytes:
        status = traits.defect.copy()
        # Most of a real feed is lone posts, which no part need be opened for.
        status[(status == OK) & (traits.posts < FEWEST_POSTS)] = CODE["too small"]
        rest = np.flatnonzero(status == OK)
        for number in np.unique(numbers[rest]).tolist():
            rows = rest[numbers[rest] == number]
            status[rows] = self.contents.part(number).scope.statuses(traits[rows])
        return status

    def _measured(self, all_rows: Ints, numbers: Ints, *, only_in_scope: bool) -> Iterator[Batch]:
        for number in np.unique(numbers).tolist():
            of_part = all_rows[numbers == number]
            for first in range(0, len(of_part), _MEASURED_AT_ONCE):
                yield from self._by_head(number, of_part[first : first + _MEASURED_AT_ONCE], only_in_scope)

    def _by_head(self, number: int, rows: Ints, only_in_scope: bool) -> Iterator[Batch]:
        contents, part = self.contents, self.contents.part(number)
        hours = np.minimum(self.hours[rows], self._part_hours[number])
        cut = self._since[rows] + hours
        some = self.cascades if len(rows) == len(self.cascades) else self.cascades.take(rows)
        flat = contents.manifest.all_parts[number].edges == "flat"
        features = contents.features[number].of(some, cut, self.jobs, flat=flat)
        posts, distance = some.sizes_at(cut), part.model.landmarks.distance(features)

        wanted = (distance <= part.scope.farthest) | (not only_in_scope)
        own = wanted | (self.number[rows] == number)
        self.distance[rows[own]] = distance[own]
        if only_in_scope:
            self.status[rows[own]] = np.where(wanted[own], OK, CODE["unlike the training data"])
            self.number[rows[own]], self.hours[rows[own]], self.posts[rows[own]] = (
                number,
                hours[own],
                posts[own],
            )

        informed, batches = np.zeros(len(rows), np.bool_), []
        if part.history_head and (history := contents.history):
            evidence = history.evidence(
                Spreaders.of(some, cut, history.key), _age_days(contents.manifest, some)
            )
            informed = part.uses_history(evidence)
            batches.append(Batch(contents, number, rows, posts, features, evidence)[wanted & informed])
        batches.append(Batch(contents, number, rows, posts, features, None)[wanted & ~informed])
        yield from (batch for batch in batches if len(batch.rows))


@dataclass(frozen=True)
class Scores:
    """The detector's judgement of each cascade or story."""

    #: ``posts, hours, flat, status``, with the status as a code.
    table: pl.DataFrame
    #: Positions in `table` of those with probabilities. The rest are row for row with these.
    scored: Ints
    log_probabilities: Floats
    #: The head that scored it, as `Contents.head` numbers them.
    head: Ints
    #: Its signs of suspicion in words; None where there are none to tell.
    signs: NDArray[np.object_]
    #: Whether it averages differing cascades, and so is judged by how held-out stories fared.
    pooled: Flags

    def slots(self) -> Ints:
        """For each row of `table`, its position in `scored`, or -1."""
        slot = np.full(self.table.height, -1)
        slot[self.scored] = np.arange(len(self.scored))
        return slot

    def __getitem__(self, rows: Ints) -> "Scores":
        slot = self.slots()[rows]
        scored = np.flatnonzero(slot >= 0)
        kept = slot[scored]
        return Scores(
            self.table[rows],
            scored,
            self.log_probabilities[kept],
            self.head[kept],
            self.signs[kept],
            self.pooled[kept],
        )


def assess(assessment: Assessment, options: ScoreOptions) -> Scores:
    rows, heads = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    answers, words = [np.empty((0, len(assessment.contents.labels)))], []
    for batch in assessment.batches(options.extrapolate):
        explained = options.reasons and assessment.status[batch.rows[0]] == OK
        batch_answers, batch_words = _judge(batch, explained, assessment.jobs)
        rows.append(batch.rows)
        heads.append(np.full(len(batch.rows), batch.head))
        answers.append(batch_answers)
        words += batch_words
    table = pl.DataFrame(
        {
            "posts": assessment.posts,
            "hours": assessment.hours,
            "flat": assessment.flat,
            "status": assessment.status,
        }
    )
    return Scores(
        table,
        np.concatenate(rows),
        np.concatenate(answers),
        np.concatenate(heads),
        np.array(words, object),
        np.zeros(len(words), np.bool_),
    )


def _judge(batch: Batch, explained: bool, jobs: int | None) -> tuple[Floats, list[str | None]]:
    count, suspect = len(batch.rows), batch.contents.suspect
    answers = np.empty((count, len(batch.contents.labels)))
    words = np.full(count, None, object)

    def work(first: int, last: int) -> None:
        some = batch[first:last]
        answers[first:last] = some.log_probabilities()
        raised = np.exp(answers[first:last, suspect]) > batch.prior[suspect]
        if explained and raised.any():
            words[first + np.flatnonzero(raised)] = some[raised].signs()

    run_in_slices(work, np.arange(count + 1), grain=_ROWS_AT_ONCE, jobs=jobs, description="Scoring")
    return answers, words.tolist()


def _age_days(manifest: Manifest, cascades: Cascades) -> Floats:
    """How far each root lies outside the period of training; 0 where either has no calendar."""
    if manifest.trained_from is None or manifest.trained_until is None:
        return np.zeros(len(cascades))
    seconds = cascades.info["start"].to_physical().to_numpy() / 1e6
    outside = np.maximum(
        seconds - manifest.trained_until.timestamp(), manifest.trained_from.timestamp() - seconds
    )
    return np.asarray(np.fmax(outside, 0) / 86_400)


def _choose_parts(manifest: Manifest, window: Floats, flat: Flags, stories: bool) -> Ints:
    """The longest horizon that fits each window, else the shortest; trees before timing alone."""
    chosen = np.full(len(window), -1)
    parts = enumerate(manifest.story_parts, len(manifest.parts)) if stories else enumerate(manifest.parts)
    ordered = sorted(parts, key=lambda it: (it[1].hours, it[1].edges == "observed"))
    for number, part in ordered:
        suits = ~flat | (part.edges == "flat")
        shortest = (chosen < 0) | (part.hours == ordered[0][1].hours)
        chosen[suits & (shortest | (window >= part.hours - SLACK_HOURS))] = number
    if np.any(chosen < 0):
        raise OptionError(
            "Some cascades have flat edges, and this detector was trained for observed edges only. "
            "Train it for both kinds, or give --edges observed if the parents are real."
        )
    return chosen
