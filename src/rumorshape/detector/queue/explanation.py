"""A score's reasons as a table, with where each feature lies among the training labels."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from rumorshape.detector.models.part import PERCENTILES
from rumorshape.detector.queue.assessment import Batch
from rumorshape.detector.queue.reasons import HISTORY, NONE, history_clause
from rumorshape.features import show

_SPREAD = pl.Struct({"label": pl.String(), **{f"p{level}": pl.Float64() for level in PERCENTILES}})

EXPLANATION = pl.Schema(
    {
        "cascade": pl.String(),
        "rank": pl.Int64(),  # from 1; `why` names the first one or two of a score that is raised
        "feature": pl.String(),  # a column of `features`, or ``history``
        "title": pl.String(),
        "unit": pl.String(),  # count, seconds, minutes, share or number
        "value": pl.Float64(),
        "typical": pl.Float64(),  # the training median
        "value_text": pl.String(),
        "typical_text": pl.String(),
        "effect": pl.Float64(),  # of the feature's topic, on the suspect label's log-odds
        "labels": pl.List(_SPREAD),  # the feature's percentiles within each training label
    }
)


def explain_rows(batch: Batch, ids: pl.Series, most: int) -> Iterator[dict[str, Any]]:
    contents, reasons = batch.contents, batch.reasons()
    part, measures = contents.part(batch.number), contents.features[batch.number].measures
    for row, cascade in enumerate(ids.gather(batch.rows)):
        for place, feature in enumerate(reasons.feature[row, :most].tolist()):
            effect = float(reasons.effect[row, place])
            entry = {"cascade": cascade, "rank": place + 1, "effect": effect}
            if feature == HISTORY and batch.evidence is not None:
                known = int(batch.evidence.known[row])
                title = history_clause(known, effect, contents.manifest.suspect)
                text = show(known, "count")
                yield entry | {
                    "feature": "history",
                    "title": title,
                    "unit": "count",
                    "value": float(known),
                    "value_text": text,
                    "labels": [],
                }
            elif feature != NONE:
                it = measures[feature]
                value, typical = (
                    float(batch.features[row, feature]),
                    float(part.model.landmarks.medians[feature]),
                )
                spreads = zip(contents.labels, part.percentiles[:, feature].tolist(), strict=True)
                yield entry | {
                    "feature": it.name,
                    "title": it.title,
                    "unit": it.unit,
                    "value": value,
                    "typical": typical,
                    "value_text": show(value, it.unit),
                    "typical_text": show(typical, it.unit),
                    "labels": [
                        dict(zip(_SPREAD.to_schema(), (label, *levels), strict=True))
                        for label, levels in spreads
                        if levels[0] == levels[0]
                    ],
                }
