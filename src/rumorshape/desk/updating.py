"""Adding posts and scoring the queue again, in one transaction."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata

import msgspec
import numpy as np
import polars as pl

from rumorshape import progress
from rumorshape.cascades import Cascades
from rumorshape.desk import expiry, outcomes, posts, scored_queue, stories, trees
from rumorshape.desk.database import insert, select, to_parquet
from rumorshape.desk.decisions import RENAMED, DecisionLog
from rumorshape.desk.model_history import ModelHistory
from rumorshape.desk.posts import Collection, LinkedPosts
from rumorshape.desk.scored_queue import ScoringSummary
from rumorshape.desk.store import DeskSettings, DeskStore
from rumorshape.desk.times import day
from rumorshape.kernels import Flags
from rumorshape.plurals import counted
from rumorshape.scoring import ScoreOptions

_INVENTORY = pl.Schema({"cascade": pl.String, "posts": pl.Int64, "expired": pl.Boolean})
_RELEASE = metadata.version("rumorshape")


@dataclass(frozen=True)
class Update:
    """What `update` changed, and what the desk now holds."""

    new_posts: int
    newly_expired: int
    #: The newly expired cascades that were only just added.
    expired_on_arrival: int
    posts: int
    cascades: int
    latest_post: int
    keep_days: float

    def __str__(self) -> str:
        added = f"Added {counted(self.new_posts, 'new post')}." if self.new_posts else "No post was new."
        held = f"The desk holds {counted(self.posts, 'post')} in {counted(self.cascades, 'cascade')}."
        return f"{added} {held} {self._expiry()}"

    def _expiry(self) -> str:
        if not self.newly_expired:
            return f"Unlabelled cascades expire after {self.keep_days:,g} days without a post."
        just_added = f", {self.expired_on_arrival:,} of them just added" if self.expired_on_arrival else ""
        return (
            f"{counted(self.newly_expired, 'cascade')} expired and left the queue{just_added}: no label, and "
            f"no post in the {self.keep_days:,g} days before the desk's latest, of {day(self.latest_post)}. "
            "A longer --keep brings them back, until posts are next added."
        )


def basis(settings: DeskSettings, models: ModelHistory, log: DecisionLog) -> str:
    """A key for all that the scored queue depends on, apart from the posts.

    The queue is out of date when the key changes. A check changes it only through the base rate.
    """
    ids = log.in_force.filter(pl.col("action").is_in(["join", "import"]))["id"]
    in_use = [models.in_use("detector").id, models.in_use("forecaster").id]
    return f"{_RELEASE} {settings.keep} {settings.text} {in_use} {log.base_rate} {len(ids)} {ids.max()!r}"


def update(
    store: DeskStore,
    added: Sequence[Collection] = (),
    bookmark: tuple[str, str] | None = None,
    *,
    to_be_labelled: pl.Series | None = None,
) -> Update | None:
    """Add posts, if any, and score the queue again. Return None if the desk still has no posts.

    `bookmark` is a stream's name and where to resume it. The cascades `to_be_labelled` do not expire.
    """
    with progress.task("Adding to the desk", 4) as advance, store.posts.writing() as connection:
        settings = store.settings
        collections = posts.merged(posts.load(connection), added)
        if not collections:
            return None
        if not settings.text:
            collections = [posts.without_text(each) for each in collections]
        advance(1)

        linked, before = LinkedPosts.of(collections), _inventory(connection)
        log = read_log(store, _note_renames(connection, linked, before["cascade"]))
        labelled = pl.concat(ids for ids in (log.labels["cascade"], to_be_labelled) if ids is not None)
        if settings.keep is None:
            settings = msgspec.structs.replace(settings, keep=expiry.first_keep(linked.cascades, labelled))
        live, kept = expiry.live_and_kept(linked.cascades, settings, labelled)
        after = linked.cascades.info.select("cascade", posts=linked.cascades.sizes, expired=~kept)
        expired_before = after["cascade"].is_in(before.filter("expired")["cascade"].implode())
        # Posts are deleted one addition after they expire, so a check made meanwhile still has its cascade.
        gone = after["expired"] & expired_before & bool(added)
        if added or not settings.text:
            posts.save(connection, linked.without(after["cascade"].filter(gone)))
        connection.execute("DELETE FROM inventory")
        connection.execute("INSERT INTO inventory VALUES (?)", [to_parquet(after.filter(~gone))])
        if bookmark:
            connection.execute("REPLACE INTO bookmarks VALUES (?, ?)", bookmark)
        outcomes.note_outcomes(connection, linked.cascades, log)
        advance(1)

        cascades = linked.cascades.take(np.flatnonzero(kept))
        summary = _score_and_save(connection, cascades, live[kept], settings, ModelHistory(store), log)
        advance(2)
        if store.settings.keep is None:
            store.configure(keep=settings.keep)
    newly_expired = after["cascade"].filter(after["expired"] & ~expired_before)
    return Update(
        new_posts=max(len(linked.cascades.delay) - int(before["posts"].sum()), 0),
        newly_expired=len(newly_expired),
        expired_on_arrival=int((~newly_expired.is_in(before["cascade"].implode())).sum()),
        posts=summary.posts,
        cascades=len(cascades),
        latest_post=summary.latest_post,
        keep_days=settings.keep_hours / 24,
    )


def _score_and_save(
    connection: sqlite3.Connection,
    cascades: Cascades,
    live: Flags,
    settings: DeskSettings,
    models: ModelHistory,
    log: DecisionLog,
) -> ScoringSummary:
    options = ScoreOptions(base_rate=log.base_rate, show_text=True)
    story = stories.assign(cascades.info, log)
    by_cascade, by_story = scored_queue.score(
        cascades, live, story, models.detector(), options, settings.seed
    )
    summary = ScoringSummary(
        basis=basis(settings, models, log),
        model=models.in_use("detector").id,
        base_rate=log.base_rate,
        latest_post=int(expiry.last_post_times(cascades).max()),
        posts=len(cascades.delay),
    )
    scored_queue.save(connection, summary, by_cascade, by_story)
    trees.save(connection, cascades)
    outcomes.note_forecasts(connection, by_cascade)
    return summary


def _inventory(connection: sqlite3.Connection) -> pl.DataFrame:
    """Each cascade as the last update left it: its number of ``posts``, and whether it had ``expired``."""
    stored = connection.execute("SELECT cascades FROM inventory").fetchone()
    return pl.read_parquet(stored[0]) if stored else _INVENTORY.to_frame()


def read_log(store: DeskStore, renamed: pl.DataFrame) -> DecisionLog:
    with store.decisions.reading() as connection:
        return DecisionLog(renamed=renamed).caught_up(connection)


def _note_renames(connection: sqlite3.Connection, linked: LinkedPosts, earlier: pl.Series) -> pl.DataFrame:
    """Store and return ``old, new`` for each former cascade that is now part of another."""
    names = pl.concat([earlier, select(connection, "renamed", RENAMED)["old"]]).unique()
    renamed = linked.successors(names.filter(~names.is_in(linked.cascades.ids.implode())))
    connection.execute("DELETE FROM renamed")
    insert(connection, "renamed", renamed)
    return renamed
