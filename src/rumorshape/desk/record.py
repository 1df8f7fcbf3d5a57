"""Is it helping? The checks beside the plain rules, the forecast's record, and the detector's health."""

import math
from dataclasses import dataclass
from typing import Literal

import polars as pl

from rumorshape.desk.database import select
from rumorshape.desk.decisions import SUSPECT, Log
from rumorshape.desk.edition import PLAIN_RULES
from rumorshape.desk.models import Models
from rumorshape.desk.outcomes import FORECASTS, OUTCOMES
from rumorshape.desk.queue import Queue
from rumorshape.desk.store import Store
from rumorshape.validation.metrics import auc

#: With fewer checks or forecasts than this, a figure is mostly chance.
FEWEST = 30
_LATEST_CHECKS = 200
_FEWEST_OF_EACH = 10


@dataclass(frozen=True)
class Picks:
    """The rows that one way of ordering the queue picked, and their posts in the days after."""

    rows: int
    #: Those that have a label, whoever picked them.
    checked: int
    false: int
    later: int
    later_false: int
    #: Nobody knows how much of this was false.
    later_unchecked: int
    #: Rows whose days after have not all been observed yet.
    waiting: int

    @property
    def most_false(self) -> int:
        return self.later_false + self.later_unchecked

    def likely_false(self, base_rate: float) -> float:
        return self.later_false + base_rate * self.later_unchecked


@dataclass(frozen=True)
class Forecasts:
    count: int
    below: int
    within: int
    above: int
    expected: float
    came: int


@dataclass(frozen=True)
class Health:
    """How the detector in use has done since it came into use."""

    #: Its latest checks, the false ones that it expected among them, and those that were found.
    checks: int
    expected: float
    found: int
    #: On the random rows: their number, and how often a false one scored above another.
    random: int
    auc: float | None
    #: Each reason to think it stale, as a sentence.
    warnings: list[str]


@dataclass(frozen=True)
class Record:
    checks: int
    false: int
    later_false: int
    #: Under ``desk``, and under each plain rule. Random rows count for none of them.
    picks: dict[str, Picks]
    forecasts: Forecasts
    health: Health

    @property
    def standing(self) -> Literal["ahead", "leading", "level", "behind"]:
        """The desk is ahead only if it would be even were all of the plain rules' unchecked picks false."""
        own, rules = self.picks["desk"].later_false, [self.picks[rule] for rule in PLAIN_RULES]
        if own > max(picks.most_false for picks in rules):
            return "ahead"
        known = max(picks.later_false for picks in rules)
        return "leading" if own > known else "level" if own == known else "behind"

    @classmethod
    def of(cls, store: Store, queue: Queue) -> "Record":
        with store.posts.reading() as connection:
            outcomes = select(connection, "outcomes", OUTCOMES)
            forecasts = select(connection, "forecasts", FORECASTS, "WHERE complete")
        checks = _checks(queue.log)
        picked = checks.filter(random=0)["decision"]
        roles = {"desk": "decided"} | {rule: rule for rule in PLAIN_RULES}
        return cls(
            checks=checks.height,
            false=checks.filter(label=SUSPECT).height,
            later_false=_picks(queue.log, checks["decision"], "decided", outcomes).later_false,
            picks={name: _picks(queue.log, picked, role, outcomes) for name, role in roles.items()},
            forecasts=_forecasts(forecasts),
            health=_health(checks, queue, Models(store)),
        )


def _checks(log: Log) -> pl.DataFrame:
    """Each row's first check, with the label that it has now. A second opinion is no second check."""
    first = log.bearing.filter(action="check", role="decided").filter(pl.col("then").is_first_distinct())
    labelled = first.join(log.labels["cascade", "label"], on="cascade", maintain_order="left")
    return labelled.filter(pl.col("decision").is_first_distinct())


def _picks(log: Log, decisions: pl.Series, role: str, outcomes: pl.DataFrame) -> Picks:
    cascades = (
        log.bearing.filter(pl.col("decision").is_in(decisions.implode()), role=role)
        .join(outcomes, left_on=["then", "seen"], right_on=["cascade", "seen"], how="left")
        .join(log.labels["cascade", "label"], on="cascade", how="left")
    )
    decision, later, label = pl.col("decision"), pl.col("later"), pl.col("label")
    is_waiting = pl.col("seen").is_not_null() & (pl.col("complete").fill_null(0) == 0)
    figures = cascades.select(
        rows=decision.n_unique(),
        checked=decision.filter(label.is_not_null()).n_unique(),
        false=decision.filter(label == SUSPECT).n_unique(),
        later=later.sum(),
        later_false=later.filter(label == SUSPECT).sum(),
        later_unchecked=later.filter(label.is_null()).sum(),
        waiting=decision.filter(is_waiting).n_unique(),
    )
    return Picks(**figures.row(0, named=True))


def _forecasts(forecasts: pl.DataFrame) -> Forecasts:
    later = pl.col("later")
    figures = forecasts.select(
        count=pl.len(),
        below=(later < pl.col("low")).sum(),
        within=later.is_between("low", "high").sum(),
        above=(later > pl.col("high")).sum(),
        expected=pl.sum("expected"),
        came=later.sum(),
    )
    return Forecasts(**figures.row(0, named=True))


def _health(checks: pl.DataFrame, queue: Queue, models: Models) -> Health:
    entry, warnings = models.in_use("detector"), []
    scored = (
        checks.filter(model=entry.id).drop_nulls("probability").with_columns(false=pl.col("label") == SUSPECT)
    )
    latest, random = scored.tail(_LATEST_CHECKS), scored.filter(random=1).tail(_LATEST_CHECKS)

    chance, found = latest["probability"], int(latest["false"].sum())
    expected, spread = float(chance.sum()), math.sqrt((chance * (1 - chance)).sum())
    if latest.height >= FEWEST and abs(found - expected) > max(3 * spread, latest.height / 10):
        warnings.append(
            f"It expected about {expected:.0f} of its latest checks to be false, and {found} were."
        )

    ranked, is_false = None, random["false"].to_numpy()
    if min(is_false.sum(), (~is_false).sum()) >= _FEWEST_OF_EACH:
        ranked = auc(is_false, random["probability"].to_numpy())
        if ranked <= 0.5:
            warnings.append("On the random rows, it does no better than a coin.")

    warnings += models.detector().cautions(queue.edition.cascades.filter("live"))
    return Health(latest.height, expected, found, random.height, ranked, warnings)
