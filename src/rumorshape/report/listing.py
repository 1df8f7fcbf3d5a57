"""The part of the queue that fits in a page, and the cascades behind its charts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.cascades.stories import joined, story_of
from rumorshape.charts import tree
from rumorshape.detector import Detector, sort_queue
from rumorshape.scoring import ScoreOptions

MOST_ROWS = 20_000
MOST_CHARTED = 1000
#: Posts drawn in all trees together. At about 20 bytes each, they make up most of a large report.
MOST_POSTS = 400_000
#: How many of a story's cascades its panel shows.
LEADING_MEMBERS = 5

_TALLIED = ["status", "verdict", "hours", "edges", "merged"]


@dataclass(frozen=True)
class Listing:
    #: The leading cascades, with their ``rank`` in `score`'s order, and their story's as ``story_rank``.
    cascades: pl.DataFrame
    #: The leading stories, if stories were asked for, with their ``rank`` and whether each is ``alone``.
    stories: pl.DataFrame | None
    #: The cascades that get charts. They have the whole input's sources and ledger.
    charted: Cascades
    #: All cascades of the stories that get charts, and each one's story.
    charted_stories: tuple[Cascades, pl.Series] | None
    #: All rows of the queue, counted by `_TALLIED`, with their posts to come.
    tally: pl.DataFrame
    #: Of the whole input.
    cascade_count: int
    post_count: int

    @classmethod
    def by_cascade(
        cls, partitions: Iterable[Cascades], detector: Detector, options: ScoreOptions, jobs: int | None
    ) -> "Listing":
        """Only the top of the queue so far is kept from one partition to the next."""
        leading: list[pl.DataFrame] = []
        charted: list[Cascades] = []
        tallies, cascade_count, post_count = [], 0, 0
        for partition in partitions:
            rows = detector.queue(partition, options, jobs=jobs)
            tallies.append(_tally(rows))
            leading = [
                sort_queue(pl.concat([*leading, rows.head(MOST_ROWS)]), detector.suspect, options.rank).head(
                    MOST_ROWS
                )
            ]
            wanted = _charted(leading[0])["cascade"]
            charted = [joined([_among(cascades, wanted) for cascades in (*charted, partition)])]
            cascade_count, post_count = cascade_count + len(partition), post_count + len(partition.delay)
        return cls(_ranked(leading[0]), None, charted[0], None, pl.concat(tallies), cascade_count, post_count)

    @classmethod
    def by_story(
        cls,
        partitions: Iterable[Cascades],
        stories: Any,
        detector: Detector,
        options: ScoreOptions,
        jobs: int | None,
    ) -> "Listing":
        cascades = joined(list(partitions))
        names = story_of(cascades, stories)
        rows = _ranked(detector.queue(cascades, options, jobs=jobs)).join(
            pl.DataFrame(
                {"cascade": cascades.ids, "name": names.fill_null(cascades.ids), "alone": names.is_null()}
            ),
            "cascade",
            maintain_order="left",
        )
        story_rows = _marked_alone(
            _ranked(detector.queue(cascades, options, stories=stories, jobs=jobs)), rows
        )
        ranks = story_rows.select("alone", name="story", story_rank="rank")
        rows = rows.join(ranks, ["name", "alone"], maintain_order="left")
        is_trailing = pl.int_range(pl.len()).over("story_rank") >= LEADING_MEMBERS
        listed = rows.sort(is_trailing, "story_rank", "rank").head(MOST_ROWS)
        charted, sizes = _charted(listed), rows.group_by(rank="story_rank").agg(members=pl.len())
        members = np.flatnonzero(names.is_in(charted.filter(alone=False)["name"].implode()).fill_null(False))
        return cls(
            listed.drop("name", "alone").sort("rank"),
            story_rows.head(listed["story_rank"].n_unique()).join(sizes, "rank", maintain_order="left"),
            _among(cascades, charted["cascade"]),
            (cascades.take(members), names.gather(members)) if len(members) else None,
            _tally(story_rows),
            len(cascades),
            len(cascades.delay),
        )

    @property
    def queue(self) -> pl.DataFrame:
        return self.cascades if self.stories is None else self.stories


def _ranked(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_row_index("rank", offset=1)


def _tally(rows: pl.DataFrame) -> pl.DataFrame:
    merged = rows["cascades"] > 1 if "cascades" in rows.columns else False
    return rows.with_columns(merged=merged).group_by(_TALLIED).agg(pl.col("to_come").sum(), rows=pl.len())


def _charted(rows: pl.DataFrame) -> pl.DataFrame:
    drawn = pl.col("posts_now").clip(upper_bound=tree.MOST_POSTS)
    return rows.head(MOST_CHARTED).filter(drawn.cum_sum() <= MOST_POSTS)


def _among(cascades: Cascades, ids: pl.Series) -> Cascades:
    return cascades.take(np.flatnonzero(cascades.ids.is_in(ids.implode())))


def _marked_alone(story_rows: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """A cascade with no story is listed as one, under its id, which a real story may have as its name."""
    lone = rows.filter("alone").select("posted", "posts_now", "alone", story="cascade")
    marked = story_rows.join(
        lone, ["story", "posted", "posts_now"], "left", nulls_equal=True, maintain_order="left"
    )
    return marked.with_columns(
        alone=pl.col("alone").fill_null(False) & pl.struct("story", "alone").is_first_distinct()
    )
