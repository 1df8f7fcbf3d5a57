"""From scores to the queue: the base rate, verdicts and order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rumorshape.detector.assessment import Scores
from rumorshape.detector.knowledge import Knowledge
from rumorshape.detector.scope import OK, STATUSES
from rumorshape.detector.verdicts import UNDECIDED, rebased, reweighting
from rumorshape.kernels import Ints


def joined(partitions: Sequence[Scores]) -> Scores:
    if len(partitions) == 1:
        return partitions[0]
    firsts = np.cumsum([0, *(scores.table.height for scores in partitions[:-1])])
    return Scores(
        pl.concat([scores.table for scores in partitions]),
        np.concatenate([scores.scored + first for scores, first in zip(partitions, firsts, strict=True)]),
        np.concatenate([scores.logs for scores in partitions]),
        np.concatenate([scores.head for scores in partitions]),
        pl.concat([scores.why for scores in partitions]),
        np.concatenate([scores.pooled for scores in partitions]),
    )


def rank(knowledge: Knowledge, scores: Scores, precision: float, base_rate: float) -> pl.DataFrame:
    """In scope first, then the suspect label's probability, then the id."""
    labels, table, scored = knowledge.labels, scores.table, scores.scored
    status = table["status"].to_numpy()
    probabilities = rebased(np.exp(scores.logs), reweighting(knowledge.prior, knowledge.suspect, base_rate))
    likely, needed = probabilities.argmax(axis=1), np.empty(len(scored))
    for head in np.unique(scores.head).tolist():
        for pooled in (False, True):
            if (rows := (scores.head == head) & (scores.pooled == pooled)).any():
                needed[rows] = knowledge.thresholds(head, pooled, precision, base_rate)[likely[rows]]
    in_scope = status[scored] == OK
    decided = in_scope & (probabilities.max(axis=1) >= needed)

    def spread(values: NDArray[Any], rest: float) -> NDArray[Any]:
        column = np.full(table.height, rest, values.dtype)
        column[scored] = values
        return column

    def words(choices: Sequence[str | None], codes: Ints) -> pl.Series:
        return pl.Series(choices, dtype=pl.String).gather(codes)

    explanation = status.astype(np.int64)
    explanation[scored[in_scope]] = len(STATUSES) + np.flatnonzero(in_scope)
    queue = pl.DataFrame(
        {
            **{column: table[column] for column in table.columns if column not in ("flat", "status")},
            "edges": words(["observed", "flat"], table["flat"].to_numpy().astype(np.int64)),
            "status": words(list(STATUSES), status.astype(np.int64)),
            **{f"p_{label}": spread(probabilities[:, n], np.nan) for n, label in enumerate(labels)},
            "likely": words([*labels, None], spread(likely, len(labels))),
            "verdict": words(
                [*labels, UNDECIDED], spread(np.where(decided, likely, len(labels)), len(labels))
            ),
            "why": pl.concat([pl.Series("why", list(STATUSES.values())), scores.why]).gather(explanation),
            "base_rate": np.full(table.height, base_rate),
        },
        nan_to_null=True,
    )
    return sort_queue(queue, knowledge.manifest.suspect)


def sort_queue(queue: pl.DataFrame, suspect: str) -> pl.DataFrame:
    """Put scored rows in the queue's order, for example after joining the results of separate calls."""
    keys = pl.col("status") != "ok", pl.nth(queue.columns.index(f"p_{suspect}")), pl.nth(0)
    return queue.sort(*keys, descending=[False, True, False], nulls_last=True, maintain_order=True)
