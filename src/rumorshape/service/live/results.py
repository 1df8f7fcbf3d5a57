"""`Scorer`: the cascades that reach a horizon, built and scored together by the code that `score` runs."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades, Observation, load, simulation
from rumorshape.cascades.assemble import build
from rumorshape.cascades.rows import compact
from rumorshape.detector import Detector
from rumorshape.events import BATCH, FOREVER, KIND, KINDS, TIME, Edges, Source
from rumorshape.kernels import Flags, Ints
from rumorshape.ledger import Ledger
from rumorshape.service.live import records
from rumorshape.service.live.records import Records
from rumorshape.service.live.settings import HOUR, NEVER, Settings
from rumorshape.service.live.store import Store
from rumorshape.service.live.tracker import rows_like

_KINDS = pl.Series([*KINDS, None], dtype=KIND)


@dataclass(frozen=True)
class Outlook:
    """What is known of the stream as a whole."""

    source: Source
    #: None for a table whose edges only its rows can show.
    edges: Edges | None
    gaps: list[tuple[int, int]]
    #: Cascades that the platform's own counts show to be mostly absent.
    mostly_absent: frozenset[str]


class Scorer:
    def __init__(self, detector: Detector, settings: Settings) -> None:
        self._detector, self._settings = detector, settings
        self._hours = np.array(detector.horizons)
        self.horizons = np.round(self._hours * HOUR).astype(np.int64)
        parts = detector.describe()["parts"]
        smallest = [
            min(part["fewest_posts"] for part in parts if part["hours"] == hours) for hours in self._hours
        ]
        self.fewest = np.array([settings.min_posts or posts for posts in smallest])
        self._template = compact(BATCH.to_frame())
        stated = settings.observation.overrides()
        self._as_of = stated.get("observed_until", FOREVER)
        self._since = stated.get("observed_from", NEVER)
        # A wrong option is refused now, and not an hour into the stream.
        self._score(load([simulation.simulate(1, 200, seed=0)]))

    def results(self, store: Store, after: int, until: int, outlook: Outlook, *, last: bool) -> pl.DataFrame:
        """A row for each horizon that a large enough cascade reaches in ``(after, until]``, in time order."""
        until = min(until, self._as_of)
        positions, reached = records.due(
            store.cascades.held, self.horizons, self.fewest, after, until, self._as_of if last else until
        )
        followed = store.cascades.slots["start"][positions] >= self._since
        positions, reached = positions[followed], reached[followed]
        if not len(positions):
            return pl.DataFrame()
        held = store.cascades.slots[positions]
        times, names = held["start"] + self.horizons[reached], store.names(positions)
        cascades = self._built(store, positions, times, outlook.source)

        incomplete = (held["spoiled"] < times) | names.is_in(outlook.mostly_absent).to_numpy()
        # If repair chose a later root, the horizon is not over yet.
        incomplete |= cascades.info["start"].to_physical().fill_null(NEVER).to_numpy() > held["start"]
        for ended, resumed in outlook.gaps:
            incomplete |= (held["start"] < resumed) & (times > ended)
        info = cascades.info.with_columns(
            cascade=pl.int_range(pl.len()).cast(pl.String),
            observed_hours=self._hours[reached],
            flat=self._flat(held, times, store.firsts, outlook.edges),
            incomplete=incomplete,
        )
        cascades = replace(cascades, info=info)
        sizes = cascades.ends(cascades.hours()) - cascades.offsets[:-1] + held["shed"]
        wanted = np.flatnonzero((sizes >= self.fewest[reached]) & ~info["root_missing"].to_numpy())
        if not len(wanted):
            return pl.DataFrame()

        scores = self._score(cascades.take(wanted).cut(np.inf))
        job = scores["cascade"].cast(pl.Int64).to_numpy()
        # A detector may have a horizon for one kind of edges only.
        reported = scores["hours"] == self._hours[reached[job]]
        if self._settings.min_posts is None:
            reported &= scores["status"] != "too small"
        suffixes = pl.Series([f"@{hours:g}h" for hours in self._hours])
        return (
            scores.with_columns(cascade=names.gather(job))
            .select(
                (pl.col("cascade") + suffixes.gather(reached[job])).alias("id"),
                pl.Series("at", times[job]).cast(TIME),
                pl.all(),
            )
            .filter(reported)
            .sort("at", "cascade")
        )

    def _score(self, cascades: Cascades) -> pl.DataFrame:
        settings = self._settings
        return self._detector.score(
            cascades,
            precision=settings.precision,
            base_rate=settings.base_rate,
            extrapolate=settings.extrapolate,
            reasons=settings.reasons,
            jobs=settings.jobs,
        )

    def _built(self, store: Store, positions: Ints, times: Ints, source: Source) -> Cascades:
        """The cascade at each of `positions`, which may repeat, with its posts up to its latest time."""
        distinct, which = np.unique(positions, return_inverse=True)
        ends = np.full(len(distinct), NEVER)
        np.maximum.at(ends, which, times)
        lasts = store.cascades.slots["last"][distinct].astype(np.int64)
        posts = store.posts.slots[records.members(store.posts.slots, lasts, ends)]
        rows = pl.DataFrame({name: posts[name] for name in ("post", "parent", "user", "time")}).with_columns(
            pl.col("time").cast(TIME),
            cascade=store.names(posts["cascade"]),
            kind=_KINDS.gather(np.ascontiguousarray(posts["kind"])),
            source=0,
        )
        complete = Source(source.name, source.format, source.platform)
        observation = Observation(early_posts=self._settings.observation.early_posts)
        cascades = build(
            rows_like(self._template, rows), [complete], Ledger(), observation, jobs=self._settings.jobs
        )
        return cascades.take(cascades.ids.search_sorted(store.names(positions)).to_numpy().astype(np.int64))

    def _flat(self, held: Records, times: Ints, firsts: Ints, edges: Edges | None) -> Flags:
        if stated := self._settings.observation.edges:
            return np.full(len(held), stated == "flat")
        # The rule for a whole table, applied to as much of it as had been seen at each result's time.
        deep = np.where(
            firsts[records.ANY_REPOST] <= times,
            firsts[records.REPOST_OF_REPOST],
            firsts[records.SECOND_LEVEL],
        )
        unstated = deep > times if edges is None else edges == "flat"
        return np.where(held["edges"] == records.UNSTATED, unstated, held["edges"] == records.FLAT)
