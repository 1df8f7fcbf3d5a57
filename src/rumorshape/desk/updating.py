"""Adding posts and scoring the queue again, in one transaction."""

import math
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import metadata

import msgspec
import numpy as np
import polars as pl

from rumorshape import progress
from rumorshape.cascades import Cascades
from rumorshape.desk import edition, outcomes, posts
from rumorshape.desk.database import insert, packed, select, unpacked
from rumorshape.desk.decisions import RENAMED, Log
from rumorshape.desk.edition import MICROSECONDS_PER_HOUR, About
from rumorshape.desk.models import Models, day
from rumorshape.desk.posts import Collection, Linked
from rumorshape.desk.store import USUAL_KEEP_DAYS, Settings, Store
from rumorshape.kernels import Flags, Floats
from rumorshape.scoring import ScoreOptions

_INVENTORY = pl.Schema({"cascade": pl.String, "posts": pl.Int64, "expired": pl.Boolean})
_RELEASE = metadata.version("rumorshape")


@dataclass(frozen=True)
class Change:
    new_posts: int
    newly_expired: int
    posts: int
    cascades: int
    latest_post: int
    keep_days: float

    def __str__(self) -> str:
        added = f"Added {counted(self.new_posts, 'new post')}." if self.new_posts else "No post was new."
        held = f"The desk holds {counted(self.posts, 'post')} in {counted(self.cascades, 'cascade')}."
        quiet = f"after {self.keep_days:,g} days without a post"
        if not self.newly_expired:
            return f"{added} {held} Unlabelled cascades expire {quiet}."
        return (
            f"{added} {held} {counted(self.newly_expired, 'cascade')} expired, unlabelled and {quiet} "
            f"(the latest post is of {day(self.latest_post)}). "
            "A longer --keep brings them back, until posts are next added."
        )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def basis(settings: Settings, models: Models, log: Log) -> str:
    """See `About.basis`. A check leaves it as it is, so that checks do not set off scoring."""
    last = log.standing.filter(pl.col("action").is_in(["join", "import"]))["id"]
    in_use = [models.in_use("detector").id, models.in_use("forecaster").id]
    return f"{_RELEASE} {settings.keep} {settings.text} {in_use} {log.base_rate} {len(last)} {last.max()!r}"


def update(
    store: Store,
    added: Sequence[Collection] = (),
    bookmark: tuple[str, str] | None = None,
    *,
    to_be_labelled: pl.Series | None = None,
) -> Change | None:
    """Add posts, if any, and make a new edition. `bookmark` is a stream's name and where to resume it."""
    with progress.task("Adding to the desk", 4) as advance, store.posts.writing() as connection:
        settings = store.settings
        collections = posts.merged(posts.load(connection), added)
        if not collections:
            return None
        if not settings.text:
            collections = [posts.without_words(each) for each in collections]
        advance(1)

        linked, before = Linked.of(collections), _inventory(connection)
        log = read_log(store, _note_renames(connection, linked, before["cascade"]))
        labelled = pl.concat(ids for ids in (log.labels["cascade"], to_be_labelled) if ids is not None)
        if settings.keep is None:
            settings = msgspec.structs.replace(settings, keep=_first_keep(linked.cascades, labelled))
        live, kept = ages(linked.cascades, settings, labelled)
        after = linked.cascades.info.select("cascade", posts=linked.cascades.sizes, expired=~kept)
        expired_before = after["cascade"].is_in(before.filter("expired")["cascade"].implode())
        # Posts outlast their row by one import, so a check made during an import never loses its cascade.
        gone = after["expired"] & expired_before & bool(added)
        if added or not settings.text:
            posts.save(connection, linked.without(after["cascade"].filter(gone)))
        connection.execute("DELETE FROM inventory")
        connection.execute("INSERT INTO inventory VALUES (?)", [packed(after.filter(~gone))])
        if bookmark:
            connection.execute("REPLACE INTO bookmarks VALUES (?, ?)", bookmark)
        outcomes.note_outcomes(connection, linked.cascades, log)
        advance(1)

        cascades = linked.cascades.take(np.flatnonzero(kept))
        about = _publish(connection, cascades, live[kept], settings, Models(store), log)
        advance(2)
        if store.settings.keep is None:
            store.configure(keep=settings.keep)
    return Change(
        new_posts=max(len(linked.cascades.delay) - int(before["posts"].sum()), 0),
        newly_expired=int((after["expired"] & ~expired_before).sum()),
        posts=about.posts,
        cascades=len(cascades),
        latest_post=about.latest_post,
        keep_days=settings.keep_hours / 24,
    )


def _publish(
    connection: sqlite3.Connection,
    cascades: Cascades,
    live: Flags,
    settings: Settings,
    models: Models,
    log: Log,
) -> About:
    options = ScoreOptions(base_rate=log.base_rate, show_text=True)
    tables = edition.score(cascades, live, stories(cascades, log), models.detector(), options, settings.seed)
    about = About(
        basis=basis(settings, models, log),
        model=models.in_use("detector").id,
        base_rate=log.base_rate,
        latest_post=int(edition.last_posts(cascades).max()),
        posts=len(cascades.delay),
    )
    edition.save(connection, about, tables, cascades)
    outcomes.note_forecasts(connection, tables[0])
    return about


def ages(cascades: Cascades, settings: Settings, labelled: pl.Series) -> tuple[Flags, Flags]:
    """Which cascades are recent, and which are kept: those and the labelled ones."""
    live = _quiet_hours(cascades) <= settings.keep_hours
    return live, live | cascades.ids.is_in(labelled.implode()).to_numpy()


def _first_keep(cascades: Cascades, labelled: pl.Series) -> str:
    """Long enough that nothing in a desk's first export expires as it arrives."""
    unlabelled = ~cascades.ids.is_in(labelled.implode()).to_numpy()
    return f"{max(math.ceil(_quiet_hours(cascades)[unlabelled].max(initial=0) / 24), USUAL_KEEP_DAYS)}d"


def _quiet_hours(cascades: Cascades) -> Floats:
    """From each cascade's last post to the latest of all."""
    last = edition.last_posts(cascades)
    hours: Floats = (last.max() - last) / MICROSECONDS_PER_HOUR
    return hours


def stories(cascades: Cascades, log: Log) -> pl.Series:
    """Row for row, the story that a checker put it in, else a link that it shares with others, or null."""
    link, story = pl.col("shared_link"), pl.col("story")
    table = cascades.info.select("cascade", "shared_link").join(
        log.joins.with_columns(joined=True), on="cascade", how="left", maintain_order="left"
    )
    name = pl.when("joined").then(story).when(link.is_duplicated()).then(link)
    # A cascade with no story stands under its own id, which must not be a story's too.
    apart = pl.when(story.is_in(pl.col("cascade").implode())).then("story " + story).otherwise(story)
    return table.with_columns(story=name).select(story=apart).to_series()


def _inventory(connection: sqlite3.Connection) -> pl.DataFrame:
    stored = connection.execute("SELECT cascades FROM inventory").fetchone()
    return unpacked(stored[0]) if stored else _INVENTORY.to_frame()


def read_log(store: Store, renamed: pl.DataFrame) -> Log:
    with store.decisions.reading() as connection:
        return replace(Log(), renamed=renamed).caught_up(connection)


def _note_renames(connection: sqlite3.Connection, linked: Linked, earlier: pl.Series) -> pl.DataFrame:
    """``old, new`` for each former cascade that is now part of another."""
    names = pl.concat([earlier, select(connection, "renamed", RENAMED)["old"]]).unique()
    renamed = linked.successors(names.filter(~names.is_in(linked.cascades.ids.implode())))
    connection.execute("DELETE FROM renamed")
    insert(connection, "renamed", renamed)
    return renamed
