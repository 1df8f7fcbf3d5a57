"""The `why` column: what put a row where it is, in a desk's words."""

import numpy as np
import polars as pl

from rumorshape.detector.models.scope import STATUSES
from rumorshape.kernels import Floats, Ints

_NO_SIGNS = "Its spread shows no warning sign."
_NO_SIGNAL = "On held-out data this detector did no better than the base rate here."
#: What is said of a row's suspicion: by its status, and then for the three outcomes of one in scope.
_JUDGEMENTS = [*(f"Not judged: {status.cause}." for status in STATUSES.values()), _NO_SIGNS, _NO_SIGNAL, ""]
NO_SIGNS, NO_SIGNAL, SIGNS = range(len(STATUSES), len(_JUDGEMENTS))


def why(
    queue: pl.DataFrame, judgement: pl.Series, signs: pl.Series, *, by_priority: bool, stories: bool
) -> pl.Series:
    """`judgement` is a status's code or one of the three above, and `signs` go with `SIGNS`.

    The spread comes first where it ranks the row. A million rows have few different things to say, so
    each is worded once.
    """
    count, posts = pl.col("platform_count"), pl.col("posts_now")
    sampled = (count >= 2 * posts).fill_null(False)
    facts = queue.select(
        last_hour=pl.when(sampled).then(0).otherwise("posts_last_hour"),
        counted=pl.when(sampled).then(count).otherwise(0),
        to_come=pl.Series(_roughly(queue["to_come"].to_numpy())),
        ranks=(pl.col("priority") > 0) & by_priority,
        judgement=judgement,
    )
    distinct = facts.unique()
    noun = "post" if stories else "reshare"
    before, after = [], []
    for last_hour, counted, to_come, ranks, code in distinct.iter_rows():
        spread = _spread(last_hour, counted, to_come, noun)
        if code == SIGNS:
            before.append(f"{spread} Warning signs: " if ranks else "Warning signs: ")
            after.append("." if ranks else f". {spread}")
        else:
            before.append(f"{spread} {_JUDGEMENTS[code]}" if ranks else f"{_JUDGEMENTS[code]} {spread}")
            after.append("")
    worded = distinct.with_columns(
        before=pl.Series(before, dtype=pl.String), after=pl.Series(after, dtype=pl.String)
    )
    rows = facts.join(worded, on=facts.columns, maintain_order="left")
    signed = (judgement == SIGNS).arg_true()
    return rows["before"].scatter(signed, rows["before"][signed] + signs[signed] + rows["after"][signed])


def _spread(last_hour: int, counted: int, to_come: int, noun: str) -> str:
    if counted:
        now = f"{_some(counted, 'reshare')} by the platform's count"
    elif last_hour:
        now = f"{_some(last_hour, noun)} in the last hour"
    else:
        now = f"No {noun}s in the last hour"
    return f"{now}; about {to_come:,} more expected." if to_come else f"{now}; no more expected."


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _roughly(counts: Floats) -> Ints:
    """Whole numbers, to two significant digits."""
    rounded = np.rint(counts).astype(np.int64)
    large = np.flatnonzero(rounded > 100)
    step = 10 ** (np.log10(rounded[large]).astype(np.int64) - 1)
    rounded[large] = (rounded[large] + step // 2) // step * step
    return rounded
