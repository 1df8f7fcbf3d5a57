"""How the bundled detector is learned: false against not false, from corpora that differ in all else.

Trees learn what tells one corpus from another. So the model here is linear in the ranks of the features,
is fitted within each corpus, and uses only the features that point the same way in all of them. Every
corpus weighs the same, and within it both sides do. docs/model-card.md has the alternatives that were tried.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.detector import paper
from rumorshape.detector.file.manifest import Figures
from rumorshape.detector.interface import Detector
from rumorshape.detector.learning.lessons import labelled_stories
from rumorshape.detector.learning.parts import Fitted, leaning, percentiles
from rumorshape.detector.learning.selection import traits_at
from rumorshape.detector.learning.training import assemble, one_blas_thread
from rumorshape.detector.models.calibration import Calibration, Regression
from rumorshape.detector.models.examples import Examples
from rumorshape.detector.models.part import Head, OtherLabels, Part
from rumorshape.detector.models.scattered import is_scattered
from rumorshape.detector.models.scope import FEWEST_POSTS, OK, Scope
from rumorshape.detector.models.shape import SMALL_TREES, ShapeModel, families
from rumorshape.detector.models.similarity import MIDDLE, Landmarks
from rumorshape.detector.models.verdicts import beats_prior
from rumorshape.events import Edges
from rumorshape.features.pinned import PinnedFeatures
from rumorshape.forest import Forest
from rumorshape.kernels import Flags, Floats, Ints
from rumorshape.validation import metrics, splits

LABELS = ("false", "non-rumor", "true", "unverified")
_FALSE, _UNVERIFIED = 0, 3
#: The corpora's own shares of false come from how they were collected, and no feed has as many.
BASE_RATE = 0.2

_HORIZONS = (1.0, 4.0, 24.0, 48.0, 72.0, 120.0, 240.0)
# Smaller cascades are scored, but are too noisy to learn from.
_FEWEST_TO_LEARN_FROM = 10
_INVERSE_PENALTY = 10.0
_LANDMARKS = 256
_SAMPLE = 20_000


@dataclass(frozen=True)
class _Rows:
    """The cascades or stories of all corpora at one horizon."""

    features: Floats
    #: A position in `LABELS`.
    label: Ints
    corpus: Ints
    story: Ints
    posts: Ints

    def __getitem__(self, some: Flags) -> "_Rows":
        return _Rows(*(values[some] for values in vars(self).values()))

    def false_or_not(self) -> Examples:
        """Each corpus is a fold, and weighs as much as any other on both sides."""
        side = (self.label != _FALSE).astype(np.int64)
        plain = Examples(side, self.story, self.story, self.corpus, np.array([BASE_RATE, 1 - BASE_RATE]))
        cell = 2 * self.corpus + side
        return replace(plain, emphasis=1 / np.bincount(cell, plain.damped())[cell])


def train_across(
    corpora: Mapping[str, Cascades],
    story_corpora: Mapping[str, Cascades],
    *,
    name: str,
    horizons: Sequence[float] = _HORIZONS,
) -> Detector:
    """A detector from three or more corpora whose labels are among `LABELS`. One of them must have all four.

    It gives no verdicts: how a threshold would fare on a new platform cannot be shown.
    """
    kinds: tuple[Edges, ...] = ("observed", "flat")
    stories = [(cascades, labelled_stories(cascades)) for cascades in story_corpora.values()]
    parts = []
    with one_blas_thread():
        for hours in horizons:
            for edges in kinds:
                read = families("shape", edges == "flat")
                suits = [it for it in corpora.values() if edges == "flat" or not it.info["flat"].all()]
                rows = _measured([(it, _labels(it), np.full(len(it), hours)) for it in suits], read)
                parts.append((hours, edges, read, _fit(rows, divided=True)))
            whole = []
            for cascades, merged in stories:
                if merged is not None:
                    some = np.flatnonzero(is_scattered(merged, hours))
                    labels = _labels(cascades)[merged.first[some]]
                    whole.append((merged.posts.take(some), labels, merged.noticed_hours[some] + hours))
            if whole:
                parts.append((hours, "flat", ("story",), _fit(_measured(whole, ("story",)), divided=False)))

    everything = {**corpora, **story_corpora}
    starts = pl.concat([it.info["start"] for it in everything.values()])
    learned = pl.concat([_labels(it).filter(it.sizes >= FEWEST_POSTS) for it in corpora.values()])
    return assemble(
        parts,
        None,
        name=name,
        method="shape",
        labels={label: int((learned["label"] == label).sum()) for label in LABELS},
        suspect=LABELS[_FALSE],
        prior=(BASE_RATE, *[(1 - BASE_RATE) / 3] * 3),
        trained_on=", ".join(everything),
        trained_from=starts.min(),
        trained_until=starts.max(),
        split="corpus",
        groups=len(everything),
        unused={},
        seed=0,
    )


def _labels(cascades: Cascades) -> pl.DataFrame:
    """``label, story``, with a number for each story."""
    assert cascades.labels is not None
    story = splits.groups_by(cascades, "story" if splits.has_stories(cascades) else "random")
    return cascades.labels.select("label", story=story)


def _measured(corpora: Sequence[tuple[Cascades, pl.DataFrame, Floats]], read: tuple[str, ...]) -> _Rows:
    """Each corpus comes with its labels and the hours at which each row is cut."""
    tables, stories = [], 0
    for number, (cascades, labels, cut) in enumerate(corpora):
        traits = traits_at(cascades, cut)
        usable = (
            (traits.defect == OK) & (traits.posts >= FEWEST_POSTS) & labels["label"].is_not_null().to_numpy()
        )
        rows = np.flatnonzero(usable)
        features = PinnedFeatures.latest(read).of(cascades.take(rows), cut[rows], jobs=None)
        label = labels["label"].gather(rows).cast(pl.Enum(LABELS)).to_physical().to_numpy().astype(np.int64)
        story = labels["story"].to_numpy()[rows] + stories
        tables.append((features, label, np.full(len(rows), number), story, traits.posts[rows]))
        stories = story.max() + 1
    return _Rows(*map(np.concatenate, zip(*tables, strict=True)))


def _fit(everything: _Rows, *, divided: bool) -> Fitted:
    rows = everything[(everything.posts >= _FEWEST_TO_LEARN_FROM) & (everything.label != _UNVERIFIED)]
    examples, scores = rows.false_or_not(), np.empty((len(rows.label), 1, 2))
    for held in examples.folds():
        scores[held] = _linear_model(rows[~held]).scores(rows.features[held])
    regression, model = Regression.fit(scores, examples, "shift"), _linear_model(rows)
    answers = regression.log_probabilities(scores)

    landmarks = replace(model.landmarks, points=model.landmarks.ranks(_sample(everything, _LANDMARKS)))
    distance = landmarks.distance(everything.features)
    farthest = max(np.quantile(distance[everything.corpus == each], 0.99) for each in np.unique(rows.corpus))
    part = Part(
        model=replace(model, landmarks=landmarks),
        scope=Scope(FEWEST_POSTS, 1, False, float(farthest), FEWEST_POSTS),
        shape_head=Head(Calibration(regression, None), None),
        history_head=None,
        least_known=0.0,
        percentiles=percentiles(everything.features, everything.label, len(LABELS)),
        leaning=leaning(landmarks, rows.features, np.exp(answers[:, _FALSE])),
        other_labels=_other_labels(everything) if divided else _evenly(landmarks),
    )
    return Fitted(part, _figures(rows, examples, answers))


def _sample(rows: _Rows, count: int) -> Floats:
    weights = rows.false_or_not().balanced_weights()
    return rows.features[np.random.default_rng(0).choice(len(weights), count, p=weights / weights.sum())]


def _linear_model(rows: _Rows) -> ShapeModel:
    """The sum of one logistic regression for each corpus, each scaled to the same spread."""
    from sklearn.linear_model import LogisticRegression  # too slow to import for scoring

    landmarks, weights = Landmarks.fit(_sample(rows, _SAMPLE), 0, 1), rows.false_or_not().balanced_weights()
    ranks, false = landmarks.ranks(rows.features) / MIDDLE - 1, rows.label == _FALSE
    corpora = [rows.corpus == each for each in np.unique(rows.corpus)]
    for some in corpora:
        ranks[some] -= np.average(ranks[some], axis=0, weights=weights[some])
    directions = np.sign([np.round((weights * (false - 0.5))[some] @ ranks[some], 9) for some in corpora])
    agreed = np.abs(directions.sum(axis=0)) == np.abs(directions).sum(axis=0)
    slopes = np.zeros(ranks.shape[1])
    for some in corpora:
        regression = LogisticRegression(C=_INVERSE_PENALTY)
        own = regression.fit(ranks[some][:, agreed], false[some], weights[some] / weights[some].sum()).coef_[
            0
        ]
        slopes[agreed] += own / (ranks[:, agreed] @ own).std() / len(corpora)
    return ShapeModel(landmarks, None, None, np.column_stack([slopes, -slopes]).astype(np.float32))


def _other_labels(everything: _Rows) -> OtherLabels:
    """From the corpora that have unverified rumors, since only they tell all three apart."""
    complete = np.isin(everything.corpus, everything.corpus[everything.label == _UNVERIFIED])
    rows = everything[complete & (everything.label != _FALSE)]
    truth = rows.label - 1
    fold = splits.stratified_group_folds(truth, rows.story)
    examples = Examples(truth, rows.story, rows.story, fold, np.full(3, 1 / 3))

    def fit(some: Flags) -> ShapeModel:
        settings = paper.settings(0) | SMALL_TREES | {"num_iterations": 40, "learning_rate": 0.12}
        forest = Forest.fit(rows.features[some], truth[some], examples[some].balanced_weights(), 3, settings)
        return ShapeModel(Landmarks.fit(rows.features, 0, 1), None, forest)

    scores = np.empty((len(truth), 1, 3))
    for held in examples.folds():
        scores[held] = fit(~held).scores(rows.features[held])
    return OtherLabels(fit(np.ones(len(truth), np.bool_)), Regression.fit(scores, examples, "shift"))


def _evenly(landmarks: Landmarks) -> OtherLabels:
    """No corpus of whole stories tells the other three labels apart."""
    flat = ShapeModel(landmarks, None, None, np.zeros((len(landmarks.knots), 3), np.float32))
    return OtherLabels(flat, Regression(np.zeros((1, 3, 3)), np.zeros(3)))


def _figures(rows: _Rows, examples: Examples, answers: Floats) -> Figures:
    """Of false against not false, with each corpus left out; the AUCs are means over the corpora."""
    false, weights = rows.label == _FALSE, examples.weights()

    def mean_auc(score: Floats) -> float:
        return round(float(np.mean([metrics.auc(false[held], score[held]) for held in examples.folds()])), 4)

    as_assumed = np.random.default_rng(0).choice(len(weights), _SAMPLE, p=weights / weights.sum())
    return Figures(
        cascades=len(false),
        accuracy=round(float(np.average(answers.argmax(axis=1) == examples.truth, weights=weights)), 4),
        majority=1 - BASE_RATE,
        auc=mean_auc(answers[:, _FALSE]),
        calibration_error=round(
            metrics.calibration_error(examples.truth[as_assumed], np.exp(answers[as_assumed])), 4
        ),
        beats_prior=beats_prior(answers, examples, weights),
        size_auc=mean_auc(-rows.posts.astype(np.float64)),
    )
