"""`Tracker`: posts wait out the lateness, are linked as in a file, and join their cascades in time order."""

import numpy as np
import polars as pl

from rumorshape.cascades.columns import UNKNOWN_KIND
from rumorshape.cascades.fingerprints import fingerprints
from rumorshape.cascades.link import link
from rumorshape.cascades.rows import compact
from rumorshape.errors import LimitError
from rumorshape.events import BATCH, TIME, Source
from rumorshape.ledger import Ledger
from rumorshape.service.live import records
from rumorshape.service.live.clock import Clock
from rumorshape.service.live.records import Records
from rumorshape.service.live.settings import NEVER, Settings
from rumorshape.service.live.store import Store

LATE = "posts later than --lateness, whose cascades are incomplete"
REPEATED = "repeated posts"
UNFOLLOWED = "posts of cascades that began before the stream or were already dropped"
SHED = "cascades cut short by --max-posts, which are incomplete"
_CAUSES = {records.LATE: LATE, records.REPEATED: REPEATED, records.UNFOLLOWED: UNFOLLOWED}


def rows_like(template: pl.DataFrame, some: pl.DataFrame) -> pl.DataFrame:
    """`some` with the columns of `template`, null where it lacks them."""
    return pl.concat([template.clear(), some], how="diagonal_relaxed").cast(template.schema)


class Tracker:
    def __init__(self, settings: Settings, longest: int, worth_a_result: int) -> None:
        self.store = Store(settings.keep_roots_us, longest)
        #: Every post up to this time has had its turn.
        self.watermark = NEVER
        #: A post that is exactly `lateness` behind the clock is still in time.
        self.lag = settings.lateness_us + 1
        self.waiting = self.stamp(BATCH.to_frame(), pl.Series(dtype=pl.Boolean), Clock())
        self._linkable = compact(BATCH.to_frame())
        self._limit, self._worth_a_result = settings.max_posts, worth_a_result

    def stamp(self, batch: pl.DataFrame, embedded: pl.Series, clock: Clock) -> pl.DataFrame:
        """Let `clock` hear a reader's batch, and return it `compact`, with turns and with its ids as text.

        An original that is embedded in a reshare is old by nature: it is never late, and tells no time.
        """
        rows = compact(batch)
        time, user = rows["time"].to_physical().to_numpy(writable=True), rows["user"].to_numpy()
        quoted = embedded.to_numpy()
        voices = np.where(quoted, 0, np.where(user == 0, rows["post"].to_numpy(), user))
        watermark = np.maximum(clock.hear(time, voices) - self.lag, self.watermark)
        late = (time <= watermark) & ~quoted
        return rows.with_columns(
            turn=np.where(late, watermark, time),
            late=late,
            embedded=quoted,
            post_id=batch["post"],
            parent_id=batch["parent"],
            user_id=batch["user"],
        )

    def add(self, *stamped: pl.DataFrame) -> None:
        self.waiting = pl.concat([self.waiting, *stamped])

    def advance(self, watermark: int, source: Source, began: int, ledger: Ledger) -> pl.DataFrame:
        """Give the posts up to `watermark` their turn. The results up to the previous one must be out.

        Return those posts, with their `cascade`, its `start` if it is followed, and their `fate`.
        """
        before, self.watermark = self.watermark, max(self.watermark, watermark)
        self._stay_within_limit(before, ledger)
        if not (self.waiting["turn"] <= self.watermark).any():
            return pl.DataFrame()
        rows = self._linked(source).sort("turn", maintain_order=True)
        self.store.make_room(rows.height, before)
        fates, starts = self.store.admit(_arrivals(rows), rows["linked"], self.watermark, began)
        self.waiting = rows.slice(len(fates)).filter(~pl.col("inferred")).select(self.waiting.columns)
        taken = rows.head(len(fates)).with_columns(fate=fates, start=starts)
        own = ~taken["embedded"].to_numpy()
        for fate, cause in _CAUSES.items():
            if len(hits := np.flatnonzero((fates == fate) & own)):
                ledger.add(cause, len(hits), f"post {taken['post_id'][int(hits[0])]}")
        return taken

    def _linked(self, source: Source) -> pl.DataFrame:
        """The waiting rows and any X roots that they imply, each with its cascade's id in `linked`."""
        rows = self.waiting.with_columns(inferred=False, linked="cascade")
        if not rows["cascade"].has_nulls():
            return rows
        # The held posts that these rows point at stand in for everything that came before.
        posts = self.store.posts
        found = posts.find(np.concatenate([rows[name].to_numpy() for name in ("post", "parent", "ancestor")]))
        known = posts.slots[np.unique(found[found >= 0])]
        names = self.store.names(known["cascade"])
        stand_ins = pl.DataFrame({"cascade": names, "post": known["post"], "time": known["time"]})
        stand_ins = stand_ins.with_columns(pl.col("time").cast(TIME), parent=0, ancestor=0)
        both = pl.concat([rows.select(self._linkable.columns), rows_like(self._linkable, stand_ins)])
        linked = link(both, [source], Ledger())
        rows = rows.with_columns(linked=linked["cascade"].head(rows.height))
        if linked.height == both.height:
            return rows
        roots = linked.slice(both.height).filter(~pl.col("cascade").is_in(names.implode()))
        roots = roots.with_columns(
            cascade=None, linked="cascade", post_id="cascade", turn=pl.col("time").to_physical(),
            late=False, embedded=True, inferred=True,
        )  # fmt: skip
        return pl.concat([rows, rows_like(rows, roots)])

    def _stay_within_limit(self, watermark: int, ledger: Ledger) -> None:
        if self.waiting.height > self._limit:
            raise LimitError(
                f"Over {self._limit:,} posts are waiting for late ones. Give a shorter --lateness or a "
                "larger --max-posts."
            )
        store = self.store
        if max(store.posts.count, store.cascades.count) > self._limit:
            store.sweep(watermark)
            # Well below the limit, or the very next batch would sweep again.
            if max(store.posts.count, store.cascades.count) > 0.9 * self._limit:
                ledger.add(SHED, store.shed(self._limit, watermark, self._worth_a_result), "the slowest")


def _arrivals(rows: pl.DataFrame) -> Records:
    columns = rows.select(
        "post", "parent", "user", "turn", "embedded", "late",
        time=pl.col("time").to_physical(),
        since=pl.col("observed_from").to_physical().fill_null(NEVER),
        until=pl.col("observed_until").to_physical().fill_null(NEVER),
        kind=pl.col("kind").to_physical().fill_null(UNKNOWN_KIND),
        edges=pl.col("edges").to_physical().fill_null(records.UNSTATED),
        stated=pl.col("cascade").is_not_null(),
        # Where both are counters, a post has its cascade's number by chance.
        named=pl.col("post_id").eq_missing(pl.col("cascade")) & ~pl.col("post_id").str.contains(r"^\d{1,7}$"),
        incomplete=pl.col("incomplete").fill_null(False),
    )  # fmt: skip
    arrivals = np.empty(rows.height, records.ARRIVAL)
    arrivals["cascade"] = fingerprints(rows["linked"])
    for column in columns:
        arrivals[column.name] = column.to_numpy()
    return arrivals
