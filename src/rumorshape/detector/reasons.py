"""What moved a score.

Features of one topic move together, so the model is asked about whole topics: how would the suspect
label's odds change if this topic's features were those of a typical training cascade? A topic that
matters is then named by its feature that lies farthest from typical in the telling direction.
"""

from dataclasses import dataclass

import numpy as np

from rumorshape.detector.part import Part
from rumorshape.detector.similarity import MIDDLE
from rumorshape.detector.wording import clause, history_clause, measure, show
from rumorshape.kernels import Flags, Floats, Ints

#: In `Reasons.feature`: the spreader history, and no further reason.
HISTORY, NONE = -1, -2
NO_SIGNAL = "On held-out data this detector did no better than the base rate here, so it gives no verdicts."


@dataclass(frozen=True)
class Reasons:
    """For each row, its topics from the strongest push the score's own way to the strongest against."""

    #: Whether the suspect label is more probable than in training.
    raised: Flags
    #: ``[row, reason]``: the feature that stands for the topic.
    feature: Ints
    #: ``[row, reason]``: what the topic adds to the suspect label's log-odds.
    effect: Floats


def find_reasons(
    part: Part,
    columns: list[str],
    features: Floats,
    history_scores: Floats | None,
    logs: Floats,
    suspect: int,
    prior: float,
) -> Reasons:
    rows, medians = len(features), part.model.landmarks.medians
    topics = np.unique([measure(column).topic for column in columns], return_inverse=True)[1]
    members = topics == np.arange(topics.max() + 1)[:, None]
    typical = np.where(members, medians, features[:, None, :]).reshape(-1, len(columns))
    repeated = None if history_scores is None else np.repeat(history_scores, len(members), axis=0)
    odds = _log_odds(logs, suspect)
    effect = odds[:, None] - _log_odds(part.logs(typical, repeated), suspect).reshape(rows, -1)

    offset = part.model.landmarks.ranks(features)[:, None, :] / MIDDLE - 1
    telling = np.sign(effect)[:, :, None] * part.leaning * offset
    # A model need not be monotonic. Where no feature leans the topic's way, the most unusual one stands.
    merit = np.where(telling > 0, 2 + telling, np.abs(offset)) * members
    feature = np.where(merit.max(axis=2) > 0, merit.argmax(axis=2), NONE)
    if history_scores is not None:
        unknown = _log_odds(part.logs(features, np.zeros_like(history_scores)), suspect)
        effect = np.column_stack([effect, odds - unknown])
        feature = np.column_stack([feature, np.full(rows, HISTORY)])

    raised = np.exp(logs[:, suspect]) > prior
    push = np.where(feature == NONE, -np.inf, np.where(raised[:, None], effect, -effect))
    order = np.argsort(-push, axis=1, kind="stable")
    return Reasons(raised, np.take_along_axis(feature, order, 1), np.take_along_axis(effect, order, 1))


def sentences(
    reasons: Reasons, part: Part, columns: list[str], features: Floats, known: Ints, suspect: str
) -> list[str]:
    """For each row, its three strongest reasons in the score's own direction."""
    measures = [measure(column) for column in columns]
    typical = [
        show(median, it.unit) for median, it in zip(part.model.landmarks.medians, measures, strict=True)
    ]
    strongest = zip(reasons.feature[:, :3].tolist(), reasons.effect[:, :3].tolist(), strict=True)
    below, texts = (part.model.landmarks.ranks(features) + 1) / (2 * MIDDLE + 2), []
    for row, (named, effects) in enumerate(strongest):
        raised, clauses = reasons.raised[row], []
        for feature, effect in zip(named, effects, strict=True):
            if feature == NONE or (effect <= 0 if raised else effect >= 0):
                break
            if feature == HISTORY:
                clauses.append(history_clause(known[row], effect, suspect))
            else:
                value, share = float(features[row, feature]), float(below[row, feature])
                clauses.append(clause(measures[feature], value, typical[feature], share))
        opening = "Check sooner" if raised else "Check later"
        texts.append(f"{opening}: {'; '.join(clauses) or 'nothing stands out from a typical cascade'}.")
    return texts


def _log_odds(logs: Floats, label: int) -> Floats:
    return np.asarray(logs[:, label] - np.logaddexp.reduce(np.delete(logs, label, axis=1), axis=1))
