"""A score's reasons as a table, with where each feature lies among the training labels."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from rumorshape.detector.assessment import Batch
from rumorshape.detector.part import PERCENTILES
from rumorshape.detector.reasons import HISTORY, NONE
from rumorshape.detector.wording import history_clause, measure, show

_SPREAD = pl.Struct({"label": pl.String(), **{f"p{level}": pl.Float64() for level in PERCENTILES}})

EXPLANATION = pl.Schema(
    {
        "cascade": pl.String(),
        "rank": pl.Int64(),  # from 1; `why` names the first three that push the score its own way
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
    knowledge, reasons = batch.knowledge, batch.reasons(batch.logs())
    part, columns = knowledge.part(batch.number), knowledge.columns(batch.number)
    for row, cascade in enumerate(ids.gather(batch.rows)):
        for place, feature in enumerate(reasons.feature[row, :most].tolist()):
            effect = float(reasons.effect[row, place])
            entry = {"cascade": cascade, "rank": place + 1, "effect": effect}
            if feature == HISTORY:
                known = int(batch.known[row])
                title = history_clause(known, effect, knowledge.manifest.suspect)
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
                it = measure(columns[feature])
                value, typical = (
                    float(batch.features[row, feature]),
                    float(part.model.landmarks.medians[feature]),
                )
                spreads = zip(knowledge.labels, part.percentiles[:, feature].tolist(), strict=True)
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
