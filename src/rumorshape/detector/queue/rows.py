"""The queue's rows: the detector's judgement, the forecast, and what the post is."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rumorshape.cascades import Cascades
from rumorshape.cascades.stories import Stories
from rumorshape.detector.file.contents import Contents
from rumorshape.detector.models.scope import CODE, OK, STATUSES
from rumorshape.detector.models.verdicts import UNDECIDED, rebased, reweighting
from rumorshape.detector.queue import why
from rumorshape.detector.queue.assessment import Assessment, Scores, assess
from rumorshape.detector.queue.columns import QueueColumn, queue_columns
from rumorshape.detector.queue.stories import assess_stories
from rumorshape.kernels import Flags, Floats
from rumorshape.scoring import ScoreOptions


def cascade_rows(contents: Contents, cascades: Cascades, options: ScoreOptions, jobs: int) -> pl.DataFrame:
    """Row for row with `cascades`."""
    scores = assess(Assessment(contents, cascades, options.horizon_hours, jobs), options)
    hours = cascades.hours(options.horizon_hours)
    forecast = contents.forecaster.forecast(cascades, hours, options.ahead_hours, jobs)
    return _rows(contents, cascades, scores, forecast, options, stories=False)


def story_rows(
    contents: Contents, cascades: Cascades, stories: Stories, options: ScoreOptions, jobs: int
) -> pl.DataFrame:
    """Row for row with `stories`."""
    scores = assess_stories(contents, cascades, stories, options, jobs)
    hours, ahead_hours = options.horizon_hours, options.ahead_hours
    forecast = contents.forecaster.forecast_stories(cascades, stories, hours, ahead_hours, jobs)
    return _rows(contents, stories.posts, scores, forecast, options, stories=True)


def _rows(
    contents: Contents,
    cascades: Cascades,
    scores: Scores,
    forecast: pl.DataFrame,
    options: ScoreOptions,
    *,
    stories: bool,
) -> pl.DataFrame:
    labels, suspect, scored, info = contents.labels, contents.suspect, scores.scored, cascades.info
    status, priors = scores.table["status"].to_numpy(), contents.priors[scores.head // 2]
    ratios = reweighting(priors, suspect, options.base_rate)
    probabilities, in_scope = rebased(np.exp(scores.log_probabilities), ratios), status[scored] == OK
    suspicion, likely = probabilities[:, suspect], probabilities.argmax(axis=1)
    # With no evidence the answer is the base rate, and no label is likely.
    likely[
        np.isclose(scores.log_probabilities, np.log(priors), rtol=0, atol=1e-12).all(axis=1) & ~in_scope
    ] = len(labels)
    base_rate = np.full(len(status), options.base_rate or contents.prior[suspect])
    base_rate[scored] = options.base_rate or priors[:, suspect]
    raised = in_scope & (suspicion > base_rate[scored])
    decided = _reach_threshold(contents, scores, raised & (likely == suspect), suspicion, options)

    def for_all(values: NDArray[Any], rest: float | Floats) -> NDArray[Any]:
        column = np.full(len(status), rest, values.dtype)
        column[scored] = values
        return column

    known = {name: forecast[name].to_numpy() for name in ("hours", "posts", "last_hour", "expected")}
    priority = for_all(suspicion, base_rate) * known["expected"]
    # The platform counted when collection ended, which may be after the horizon.
    counted = np.where(known["hours"] < cascades.hours(), np.nan, info["counted"].to_numpy())
    words: dict[str, tuple[Sequence[str | None], NDArray[Any]]] = {
        "edges": (["observed", "flat"], scores.table["flat"].to_numpy()),
        "status": (list(STATUSES), status),
        "likely": ([*labels, None], for_all(likely, len(labels))),
        "verdict": ([UNDECIDED, labels[suspect]], for_all(decided, False)),
        "why": ([None], np.zeros(len(status))),
    }
    if options.reasons:
        outcome = np.where(
            contents.beats_prior[scores.head], np.where(raised, why.SIGNS, why.NO_SIGNS), why.NO_SIGNAL
        )
        outcome = np.where(in_scope, outcome, why.GUESSED)
        signed = np.flatnonzero(outcome == why.SIGNS)
        signs = [it or "no single one stands out" for it in scores.signs[signed[np.argsort(scored[signed])]]]
        seen = np.isfinite(known["hours"]) & (status != CODE["root missing"])
        missed = info["unobserved_hours"].to_numpy()
        facts = why.Facts(
            status=status,
            outcome=for_all(outcome, why.NOT_JUDGED),
            judged_posts=scores.table["posts"].to_numpy(),
            posts=known["posts"],
            last_hour=known["last_hour"],
            last_hour_seen=seen & (missed <= np.maximum(known["hours"] - 1, 0)),
            counted=np.nan_to_num(counted).astype(np.int64),
            to_come=known["expected"],
            replies=(status == CODE["replies only"]) | info["platform"].eq_missing("reddit").to_numpy(),
            ranks=(priority > 0) & (options.rank == "priority"),
        )
        words["why"] = why.why(facts, signs, stories=stories)
    columns = {
        **scores.table.to_dict(),
        **pl.select(
            pl.lit(pl.Series(choices, dtype=pl.String)).gather(pl.Series(codes.astype(np.uint32))).alias(name)
            for name, (choices, codes) in words.items()
        ).to_dict(),
        "story" if stories else "cascade": cascades.ids,
        **{f"p_{label}": for_all(probabilities[:, code], np.nan) for code, label in enumerate(labels)},
        "base_rate": base_rate,
        "priority": priority,
        "to_come": forecast["expected"],
        "to_come_low": forecast["low"],
        "to_come_high": forecast["high"],
        "posts_now": forecast["posts"],
        "posts_last_hour": forecast["last_hour"],
        "platform_count": counted,
        "age_hours": np.where(np.isinf(known["hours"]), np.nan, known["hours"]),
        "posted": info["start"],
        **{name: info[name] for name in ("platform", "link", "author", "text")},
    }
    return pl.DataFrame(
        [
            _column(it, columns[it.name])
            for it in queue_columns(labels, stories=stories, text=options.show_text)
        ]
    )


def _column(column: QueueColumn, values: pl.Series | NDArray[Any]) -> pl.Series:
    series = pl.Series(column.name, values, nan_to_null=True)
    return series if series.dtype == column.dtype else series.cast(column.dtype)


def _reach_threshold(
    contents: Contents, scores: Scores, candidates: Flags, suspicion: Floats, options: ScoreOptions
) -> Flags:
    needed = np.full(len(candidates), np.inf)
    kinds = 2 * scores.head + scores.pooled
    for kind in np.unique(kinds[candidates]).tolist():
        needed[candidates & (kinds == kind)] = contents.threshold(
            kind // 2, kind % 2 == 1, options.precision, options.base_rate
        )
    return suspicion >= needed
