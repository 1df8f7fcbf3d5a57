"""The queue as the page lists it: `score`'s rows, joined to their stories and their root posts."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.detector import Detector
from rumorshape.report.links import root_links

MOST_ROWS = 20_000
#: How many of a story's cascades its panel shows.
LEADING_MEMBERS = 5


@dataclass(frozen=True)
class Listing:
    #: Every cascade, in `score`'s order, with its ``rank`` there and its ``position`` in the input.
    cascades: pl.DataFrame
    #: Every story, if stories were asked for. The cascades then have their story's rank as ``story``.
    stories: pl.DataFrame | None

    @classmethod
    def of(
        cls, cascades: Cascades, detector: Detector, stories: pl.DataFrame | None, **options: Any
    ) -> "Listing":
        facts = cascades.info.select(
            "cascade",
            "root_missing",
            start=pl.col("start").dt.to_string("%-d %b %Y, %H:%M UTC"),
            link=root_links(cascades),
            all_posts=cascades.sizes,
        ).with_columns(position=pl.int_range(pl.len()))
        rows = _ranked(detector.score(cascades, **options), detector)
        rows = rows.join(facts, left_on="id", right_on="cascade", maintain_order="left")
        if stories is None:
            return cls(rows, None)
        stories = _distinct(stories, cascades.ids)
        story_rows = _ranked(detector.score(cascades, stories=stories, **options), detector)
        names = rows["id"].replace(stories["cascade"], stories["story"])
        rows = rows.with_columns(story=names.replace_strict(story_rows["id"], story_rows["rank"]))
        members = rows.group_by("story").agg(members=pl.len())
        return cls(rows, story_rows.join(members, left_on="rank", right_on="story", maintain_order="left"))

    @property
    def queue(self) -> pl.DataFrame:
        return self.cascades if self.stories is None else self.stories

    def listed(self) -> pl.DataFrame:
        """The cascades that fit in the page, those that most deserve charts first."""
        if self.stories is None:
            return self.cascades.head(MOST_ROWS)
        trailing = pl.int_range(pl.len()).over("story") >= LEADING_MEMBERS
        return self.cascades.sort(trailing, "story", "rank").head(MOST_ROWS)


def _ranked(scores: pl.DataFrame, detector: Detector) -> pl.DataFrame:
    first = scores.columns.index(f"p_{detector.labels[0]}")
    return scores.select(
        pl.nth(0).alias("id"),
        *(name for name in scores.columns[1:] if not name.startswith("p_")),
        p=pl.concat_list(pl.nth(range(first, first + len(detector.labels)))),
    ).with_row_index("rank", offset=1)


def _distinct(stories: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """A cascade with no story is listed as one, under its id. Name it apart if a story has that name."""
    stories = stories.select(pl.col("cascade", "story").cast(pl.String)).drop_nulls().unique()
    taken = set(stories["story"])
    namesakes = ids.filter(ids.is_in(taken) & ~ids.is_in(stories["cascade"].implode()))
    renamed = []
    for cascade in namesakes:
        name = cascade
        while name in taken:
            name += " (no story)"
        renamed.append((cascade, name))
    return pl.concat([stories, pl.DataFrame(renamed, stories.schema, orient="row")])
