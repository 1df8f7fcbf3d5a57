"""`Queue`: an edition less what has been checked, with the random rows mixed in."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from rumorshape.desk.database import DeskError
from rumorshape.desk.decisions import SUBJECTS, Log, View
from rumorshape.desk.edition import PLAIN_RULES, Edition
from rumorshape.desk.search import matches

#: One row in this many is drawn at random.
RANDOM_EVERY = 10
#: How far into the draw random rows are offered.
_OFFERED_DRAWS = 100

Row = dict[str, Any]


def settled(view: View, members: pl.DataFrame, labels: pl.DataFrame) -> pl.Series:
    """The rows of `view` that need no check. `members` has ``cascade`` and ``story``.

    A story is settled once it was checked as a story, even if cascades have joined it since, or once each
    of its cascades was checked.
    """
    if view == "cascade":
        return labels["cascade"]
    touched = members.select("cascade", "story").join(labels.select("cascade", "view"), on="cascade")
    theirs = members["story"].filter(members["story"].is_in(touched["story"].implode()))
    counts = touched.group_by("story").agg(checked=pl.len(), whole=(pl.col("view") == "story").any())
    done = pl.col("whole") | (pl.col("checked") == pl.col("count"))
    return counts.join(theirs.value_counts(), on="story").filter(done)["story"]


@dataclass(frozen=True, eq=False)
class Queue:
    edition: Edition
    log: Log
    _open: dict[View, pl.Series] = field(default_factory=dict)

    def waiting(self, view: View) -> int:
        return int(self._is_open(view).sum())

    def top(self, view: View, count: int) -> list[Row]:
        """The first `count` open rows. Taken in order, every tenth check falls on a random row."""
        order = self.edition.rows(view)["item"].gather(self._is_open(view).arg_true().head(count)).to_list()
        place, drawn = max(RANDOM_EVERY - 1 - self._checks_since_random, 0), set()
        for item in self._draws(view)[view]:
            if place >= len(order):
                break
            if item not in order[:place]:  # one that is higher by priority will be checked anyway
                order = [*order[:place], item, *(other for other in order[place:] if other != item)]
                drawn.add(item)
                place += RANDOM_EVERY
        return [row | {"random": row["item"] in drawn} for row in self._described(view, order[:count])]

    def search(self, view: View, query: str, count: int) -> tuple[list[Row], int]:
        """The first `count` rows that match, checked or not, and how many match. The very id comes first."""
        exact, loose = (
            self.edition.cascades.select(pl.col(view).filter(condition)).to_series()
            for condition in matches(query, self.log.renamed)
        )
        items = self.edition.rows(view)["item"]
        found = pl.concat(items.filter(items.is_in(some.implode())) for some in (exact, loose))
        found = found.unique(maintain_order=True)
        return self._described(view, found.head(count).to_list()), len(found)

    def row(self, view: View, item: str) -> Row:
        return self._described(view, [self.present(view, item)])[0]

    def present(self, view: View, item: str) -> str:
        """The row's id now. A page that is still open may know it by an earlier one."""
        items = self.edition.rows(view)["item"]
        if (items == item).any():
            return item
        successor = self.edition.items(view, self.log.renamed.filter(old=item)["new"])
        if successor.is_empty() or not (items == successor[0]).any():
            raise DeskError(f"The desk has no {view} {item!r}. It may have expired, or joined a story.")
        return str(successor[0])

    def sampled(self, view: View, item: str) -> pl.Series:
        """The cascades that enter the fair sample when this random row is checked: its own, and those that
        were drawn before it but had been checked already. Without those, the sample would lack the top."""
        draw = self._draws(view).filter(pl.col(view) == item)
        if draw.is_empty():
            return draw["cascade"]
        earlier = self.edition.lottery["cascade"].head(draw["turn"][0])
        earlier = earlier.filter(
            earlier.is_in(self.log.labels["cascade"].implode())
            & ~earlier.is_in(self.log.sample["cascade"].implode())
        )
        return pl.concat([earlier, draw["cascade"]])

    def plain_picks(self, view: View) -> pl.DataFrame:
        """``role, cascade, seen``: what each plain rule would check next, had it been followed so far."""
        bearing, picks = self.log.bearing, []
        for rule in PLAIN_RULES:
            known_anyway = (pl.col("action") == "import") | (pl.col("random") == 1)
            done = self.edition.items(
                view, bearing.filter((pl.col("role") == rule) | known_anyway)["cascade"]
            )
            front = (
                self.edition.rows(view)["item", rule].filter(pl.col(rule) <= len(done) + 1).sort(rule)["item"]
            )
            picks += [
                self.edition.members(view, item).select("cascade", "seen", role=pl.lit(rule))
                for item in front.filter(~front.is_in(done.implode())).head(1)
            ]
        return pl.concat([SUBJECTS.to_frame().drop("decision"), *picks], how="diagonal")

    def _is_open(self, view: View) -> pl.Series:
        if view not in self._open:
            rows, done = self.edition.rows(view), self._settled(view)
            self._open[view] = rows["live"] & ~rows["item"].is_in(done.implode())
        return self._open[view]

    def _settled(self, view: View) -> pl.Series:
        return settled(
            "cascade" if self.edition.stories is None else view, self.edition.cascades, self.log.labels
        )

    def _draws(self, view: View) -> pl.DataFrame:
        """The next open rows of the lottery, each with its ``turn``."""
        labelled = pl.col("cascade").is_in(self.log.labels["cascade"].implode())
        is_open = ~labelled & ~pl.col(view).is_in(self._settled(view).implode())
        draws = self.edition.lottery.head(self.log.labels.height + _OFFERED_DRAWS).filter(is_open)
        draws = draws.head(_OFFERED_DRAWS)
        return draws.filter(pl.col(view).is_first_distinct())

    @cached_property
    def _checks_since_random(self) -> int:
        random = self.log.standing.filter(action="check")["random"].tail(RANDOM_EVERY).to_list()
        return random[::-1].index(1) if 1 in random else len(random)

    def _described(self, view: View, items: list[str]) -> list[Row]:
        """These rows, each with its latest ``check`` if it is settled, and the ``story_check`` of another
        cascade in its story."""
        rows, cascades = self.edition.rows(view), self.edition.cascades
        at = rows["item"].is_in(items).arg_true()
        found = rows[at].with_columns(open=self._is_open(view).gather(at)).to_dicts()
        stories = [row["story"] for row in found]
        related = cascades["cascade", "story"].filter(pl.col("story").is_in(stories))
        checks = self.log.labels.join(related, on="cascade", maintain_order="left")
        of_story, of_item = (
            {check[key]: check for check in checks.unique(key, keep="last").to_dicts()}
            for key in ("story", view)
        )
        described = {
            row["item"]: row
            | {
                "random": False,
                "check": None if row["open"] else of_item.get(row["item"]),
                "story_check": of_story.get(row["story"]) if row["open"] else None,
            }
            for row in found
        }
        return [described[item] for item in items]
