"""One judgement for all the cascades that spread one claim.

A story that is mostly lone posts and tiny cascades is judged whole, by the detector's parts for stories.
Otherwise, or where that tells nothing, the scores of its cascades are averaged.
"""

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.cascades.stories import Stories
from rumorshape.detector.file.contents import Contents
from rumorshape.detector.models.part import story_means
from rumorshape.detector.models.scattered import cascade_counts, is_scattered
from rumorshape.detector.models.scope import OK
from rumorshape.detector.queue.assessment import Assessment
from rumorshape.detector.queue.scores import Scores, assess
from rumorshape.kernels import Flags, Ints
from rumorshape.scoring import ScoreOptions


def judged_whole(contents: Contents, stories: Stories, horizon: float) -> Flags:
    if not contents.manifest.story_parts:
        return np.zeros(len(stories), np.bool_)
    longest = max(part.hours for part in contents.manifest.story_parts)
    return is_scattered(stories, min(horizon, longest))


def whole_assessment(
    contents: Contents, stories: Stories, positions: Ints, horizon: float, jobs: int | None
) -> Assessment:
    return Assessment(
        contents, stories.posts.take(positions), horizon, jobs, stories.noticed_hours[positions]
    )


def assess_stories(
    contents: Contents, cascades: Cascades, stories: Stories, options: ScoreOptions, jobs: int | None
) -> Scores:
    """Row for row with `stories`. The table also has the number of `cascades` that were judged."""
    # First the stories that can be judged whole.
    positions = np.flatnonzero(judged_whole(contents, stories, options.horizon_hours))
    if not len(positions):
        return _by_cascades(contents, cascades, stories, np.ones(len(stories), np.bool_), options, jobs)
    assessment = whole_assessment(contents, stories, positions, options.horizon_hours, jobs)
    whole = assess(assessment, options)
    counts = cascade_counts(assessment.cascades, stories.noticed_hours[positions] + assessment.hours)[0]

    # Then the averages for the rest, and for any whose judgement as a whole tells nothing.
    is_averaged = np.ones(len(stories), np.bool_)
    telling = (assessment.status[whole.scored] == OK) & contents.beats_prior[whole.head]
    is_averaged[positions[whole.scored[telling]]] = False
    averaged = _by_cascades(contents, cascades, stories, is_averaged, options, jobs)
    both = Scores(
        pl.concat([averaged.table, whole.table.with_columns(cascades=counts)], how="diagonal"),
        np.concatenate([averaged.scored, whole.scored + averaged.table.height]),
        np.concatenate([averaged.log_probabilities, whole.log_probabilities]),
        np.concatenate([averaged.head, whole.head]),
        np.concatenate([averaged.signs, whole.signs]),
        np.concatenate([averaged.pooled, whole.pooled]),
    )
    # A story that has both takes the average only if that is in scope.
    chosen, with_average = np.empty(len(stories), np.int64), np.flatnonzero(is_averaged)
    chosen[positions] = averaged.table.height + np.arange(len(positions))
    takes_average = (averaged.table["status"].to_numpy() == OK) | ~np.isin(with_average, positions)
    chosen[with_average[takes_average]] = np.flatnonzero(takes_average)
    return both[chosen]


def _by_cascades(
    contents: Contents,
    cascades: Cascades,
    stories: Stories,
    wanted: Flags,
    options: ScoreOptions,
    jobs: int | None,
) -> Scores:
    """A row for each `wanted` story, from its cascades as they stood at its horizon."""
    horizon = np.inf if contents.manifest.judges_as_version_1 else options.horizon_hours
    hours = (np.nan_to_num(stories.noticed_hours) + horizon)[stories.number] - stories.lag_hours
    members = np.flatnonzero(wanted[stories.number] & (hours >= 0))
    members = members[cascades.ids.gather(members).arg_sort().to_numpy()]  # sums then have one order
    assessment = Assessment(contents, cascades.take(members).cut(hours[members]), options.horizon_hours, jobs)
    return _pool(contents, assess(assessment, options), stories.number[members])


def _pool(contents: Contents, scores: Scores, story: Ints) -> Scores:
    """Average each story's cascades that are in scope, or failing those the ones that were extrapolated.

    A story takes its status and its calibration from the cascade whose score is nearest the mean, or the
    largest if none has a score. It takes its signs from its most suspect cascade.
    """
    # 2 for a score in scope, 1 for an extrapolated one, 0 for none.
    standing = (pl.col("slot") >= 0).cast(pl.Int8) + (pl.col("status") == OK)
    members = (
        scores.table.with_columns(slot=scores.slots(), story=story)
        .filter(standing == standing.max().over("story"))
        .sort("story", maintain_order=True)
        .with_columns(number=pl.col("story").rle_id())
    )
    slots, number = members["slot"].to_numpy(), members["number"].to_numpy().astype(np.int64)
    answers = np.zeros((members.height, len(contents.labels)))
    answers[slots >= 0] = scores.log_probabilities[slots[slots >= 0]]
    means = story_means(answers, number)

    suspicion = answers[:, contents.suspect]
    table = (
        members.with_columns(
            from_mean=np.abs(suspicion - means[number, contents.suspect]).round(9), suspicion=suspicion
        )
        .sort("number", "from_mean", "posts", descending=[False, False, True], maintain_order=True)
        .group_by("number", maintain_order=True)
        .agg(
            pl.len().cast(pl.Int64).alias("cascades"),
            pl.col("posts").sum(),
            pl.col("hours").min(),
            pl.col("flat").all(),
            pl.col("status", "slot").first(),
            worst=pl.col("slot").get(pl.col("suspicion").arg_max()),
            differ=pl.col("from_mean").max() > 0,
        )
    )
    scored = np.flatnonzero(table["slot"].to_numpy() >= 0)
    lead, pooled = table["slot"].to_numpy()[scored], table["differ"].to_numpy()[scored]
    # A story's calibration sharpens a mean from which noise has cancelled. Where there was nothing to
    # average, that would be false confidence, so the cascade's own probabilities and threshold are kept.
    head, answers = scores.head[lead], scores.log_probabilities[lead]
    for each in np.unique(head[pooled]).tolist():
        rows = pooled & (head == each)
        answers[rows] = contents.head(each).story_log_probabilities(means[scored[rows]])
    signs = scores.signs[table["worst"].to_numpy()[scored]]
    signs[pooled] = [words and f"in its most suspect cascade, {words}" for words in signs[pooled]]
    return Scores(table.select("cascades", *scores.table.columns), scored, answers, head, signs, pooled)
