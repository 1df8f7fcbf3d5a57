"""`Tracker`: posts wait out the lateness, are linked as in a file, and join their cascades in time order."""

import numpy as np
import polars as pl

from rumorshape.cascades.columns import UNKNOWN_KIND
from rumorshape.cascades.fingerprints import fingerprints
from rumorshape.cascades.link import link
from rumorshape.cascades.rows import compact
from rumorshape.cascades.rules import is_counter
from rumorshape.errors import LimitError
from rumorshape.events import BATCH, DISPLAY, TIME, Source
from rumorshape.kernels import Ints
from rumorshape.ledger import Ledger
from rumorshape.service.live.held import arrays, details
from rumorshape.service.live.held.arrays import StructArray
from rumorshape.service.live.held.store import Store
from rumorshape.service.live.settings import NEVER, Settings
from rumorshape.service.live.stream.deliveries import rows_like

LATE = "posts later than --lateness, whose cascades are incomplete"
REPEATED = "repeated posts"
UNFOLLOWED = "posts of cascades that began before the stream or were already dropped"
SHED = "cascades cut short by --max-posts, which are incomplete"
_CAUSES = {arrays.LATE: LATE, arrays.REPEATED: REPEATED, arrays.UNFOLLOWED: UNFOLLOWED}
#: The columns that hold ids. A waiting post has each as a fingerprint, and as text under the second name.
_IDS = {name: f"{name}_id" for name in ("post", "parent", "ancestor", "user")}
#: A post as a checkpoint holds it.
_JOURNAL = pl.Schema(
    {name: dtype for name, dtype in BATCH.items() if name not in DISPLAY}
    | {"turn": pl.Int64(), "late": pl.Boolean(), "embedded": pl.Boolean()}
)


def to_journal(waiting: pl.DataFrame) -> pl.DataFrame:
    return waiting.with_columns(**_IDS).select(*_JOURNAL)


def from_journal(rows: pl.DataFrame) -> pl.DataFrame:
    return _as_waiting(rows_like(pl.Schema(BATCH | _JOURNAL).to_frame(), rows))


def _as_waiting(rows: pl.DataFrame) -> pl.DataFrame:
    return compact(rows.select(*BATCH)).hstack(rows.select("turn", "late", "embedded", *_IDS).rename(_IDS))


class Tracker:
    def __init__(self, settings: Settings, horizons: Ints, worth_a_result: int) -> None:
        self.store = Store(horizons)
        #: Every post up to this time has had its turn.
        self.watermark = NEVER
        #: A post that is exactly `lateness` behind the stream's time is still in time.
        self.lag = settings.lateness_us + 1
        self.waiting = from_journal(_JOURNAL.to_frame())
        self._linkable = compact(BATCH.to_frame())
        self._limit, self._keep_roots = settings.max_posts, settings.keep_roots_us
        self._worth_a_result = worth_a_result

    def stamp(self, posts: pl.DataFrame) -> pl.DataFrame:
        """A stream's posts as they wait, with their turns. An original inside a reshare is never late."""
        time = posts["time"].to_physical().to_numpy()
        watermark = np.maximum(posts["arrival"].to_numpy() - self.lag, self.watermark)
        late = (time <= watermark) & ~posts["embedded"].to_numpy()
        return _as_waiting(posts.with_columns(turn=np.where(late, watermark, time), late=late))

    def add(self, *stamped: pl.DataFrame) -> None:
        self.waiting = pl.concat([self.waiting, *stamped])

    def advance(self, watermark: int, source: Source, began: int, ledger: Ledger) -> pl.DataFrame:
        """Give the posts up to `watermark` their turn. The results up to the previous one must be out.

        Return those posts, with their cascade's id as `linked` and with the columns of `Store.admit`.
        """
        before, self.watermark = self.watermark, max(self.watermark, watermark)
        self._stay_within_limit(before, ledger)
        if not (self.waiting["turn"] <= self.watermark).any():
            return pl.DataFrame()
        rows = self._linked(source).sort("turn", maintain_order=True)
        self.store.make_room(rows.height, before)
        admitted = self.store.admit(_arrivals(rows), rows["linked"], self.watermark, began)
        self.waiting = rows.slice(admitted.height).filter(~pl.col("inferred")).select(self.waiting.columns)
        taken = rows.head(admitted.height).hstack(admitted)
        if any(taken[name].count() for name in details.COLUMNS):
            roots = taken.filter(pl.col("time").to_physical() == pl.col("start"))
            self.store.details.add(
                roots.select("key", "post", *details.COLUMNS, repeated=pl.col("fate") == arrays.REPEATED)
            )
        fates, own = taken["fate"].to_numpy(), ~taken["embedded"].to_numpy()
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
            store.sweep(watermark, keep_roots=self._keep_roots)
            # Well below the limit, or the very next batch would sweep again.
            if max(store.posts.count, store.cascades.count) > 0.9 * self._limit:
                ledger.add(SHED, store.shed(self._limit, watermark, self._worth_a_result), "the slowest")


def _arrivals(rows: pl.DataFrame) -> StructArray:
    columns = rows.select(
        "post", "parent", "user", "turn", "embedded", "late",
        time=pl.col("time").to_physical(),
        since=pl.col("observed_from").to_physical().fill_null(NEVER),
        until=pl.col("observed_until").to_physical().fill_null(NEVER),
        kind=pl.col("kind").to_physical().fill_null(UNKNOWN_KIND),
        edges=pl.col("edges").to_physical().fill_null(arrays.UNSTATED),
        stated=pl.col("cascade").is_not_null(),
        has_cascade_id=pl.col("post_id").eq_missing(pl.col("cascade")) & ~is_counter(rows["post_id"]),
        incomplete=pl.col("incomplete").fill_null(False),
    )  # fmt: skip
    arrivals = np.empty(rows.height, arrays.ARRIVAL)
    arrivals["cascade"] = fingerprints(rows["linked"])
    for column in columns:
        arrivals[column.name] = column.to_numpy()
    return arrivals
