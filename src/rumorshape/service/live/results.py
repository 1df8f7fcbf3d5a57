"""`Scorer`: the cascades that are due a result, built and scored together by the code that `score` runs."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades, Observation, load, simulation
from rumorshape.cascades.assemble import build
from rumorshape.cascades.rows import compact
from rumorshape.cascades.rules import shows_real_edges
from rumorshape.detector import Detector
from rumorshape.durations import to_hours
from rumorshape.events import BATCH, FOREVER, KIND, KINDS, TIME, Edges, Source
from rumorshape.kernels import Flags, Ints
from rumorshape.ledger import Ledger
from rumorshape.service.live.held import arrays
from rumorshape.service.live.held.arrays import StructArray
from rumorshape.service.live.held.store import Store
from rumorshape.service.live.settings import HOUR, NEVER, SECOND, Settings
from rumorshape.service.live.stream.deliveries import rows_like

_KINDS = pl.Series([*KINDS, None], dtype=KIND)
#: One row for each result that is due. `home` is the cascade's position in the store, `age` is in
#: microseconds, and `horizon` is that age as `score --horizon` would be given it.
_DUE = pl.Schema(
    {
        "home": pl.Int64(),
        "age": pl.Int64(),
        "hours": pl.Float64(),
        "horizon": pl.String(),
        "fewest": pl.Int64(),
        "surge": pl.Boolean(),
    }
)


@dataclass(frozen=True)
class StreamFacts:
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
        parts = detector.describe()["parts"]
        smallest = [
            min(part["fewest_posts"] for part in parts if part["hours"] == hours)
            for hours in detector.horizons
        ]
        #: The detector's horizons in microseconds, and the posts that a cascade needs at each. One that
        #: is too small for a horizon keeps its score from a shorter one.
        self.horizons = np.round(np.array(detector.horizons) * HOUR).astype(np.int64)
        self.fewest = np.minimum.accumulate([settings.min_posts or max(posts, 2) for posts in smallest])
        self._at_horizons = pl.DataFrame(
            {
                "age": self.horizons,
                "hours": detector.horizons,
                "horizon": [f"{hours:g}h" for hours in detector.horizons],
                "fewest": self.fewest,
                "surge": False,
            }
        )
        self._template = compact(BATCH.to_frame())
        self._as_of = settings.observation.overrides().get("observed_until", FOREVER)
        # A detector that cannot score is found out now, and not an hour into the stream.
        self._score(load([simulation.simulate(1, 200, seed=0)]))

    def results(
        self, store: Store, after: int, until: int, surges: pl.DataFrame, facts: StreamFacts, *, last: bool
    ) -> pl.DataFrame:
        """A row for each horizon that a large enough cascade reaches in ``(after, until]``, and for each of
        `surges`, which has the `home` and `turn` of the posts that made them. Rows are in order of time."""
        until = min(until, self._as_of)
        stated_until = self._as_of if last else until
        due = self._reaching(store, 0, after, until, stated_until)
        if surges.height:
            due = pl.concat([due, self._surging(store, surges, until, stated_until)])
        return self._rows(store, due, facts)

    def overdue(self, store: Store, until: int, facts: StreamFacts) -> pl.DataFrame:
        """A row at the last horizon for the cascades that are held and already past it."""
        until = min(until, self._as_of)
        return self._rows(store, self._reaching(store, len(self.horizons) - 1, NEVER, until, until), facts)

    def _reaching(self, store: Store, first: int, after: int, until: int, stated_until: int) -> pl.DataFrame:
        """What is due at the horizons from number `first` on."""
        homes, reached = arrays.due(
            store.cascades.held, self.horizons[first:], self.fewest[first:], after, until, stated_until,
            store.dropped_roots,
        )  # fmt: skip
        return self._at_horizons[first + reached].with_columns(home=homes).select(*_DUE).cast(_DUE)

    def _surging(self, store: Store, surges: pl.DataFrame, until: int, stated_until: int) -> pl.DataFrame:
        due = {}
        for home, turn in surges.iter_rows():
            cascade = store.cascades.slots[home]
            age = turn - int(cascade["start"])
            if age > 0 and turn <= arrays.observed_until(cascade["until"], until, stated_until):
                horizon = f"{age // SECOND}.{age % SECOND:06}".rstrip("0").rstrip(".") + "s"
                due[home, age] = home, age, to_hours(horizon), horizon, self._settings.min_posts or 0, True
        return pl.DataFrame(list(due.values()), _DUE, orient="row")

    def _rows(self, store: Store, due: pl.DataFrame, facts: StreamFacts) -> pl.DataFrame:
        if due.is_empty():
            return pl.DataFrame()
        homes, surge = due["home"].to_numpy(), due["surge"].to_numpy()
        held = store.cascades.slots[homes]
        times, names = held["start"] + due["age"].to_numpy(), store.names(homes)
        cascades = self._built(store, homes, times, facts.source)
        info = cascades.info

        incomplete = (held["incomplete_after"] < times) | names.is_in(facts.mostly_absent).to_numpy()
        # If repair chose a later root, the horizon is not over yet.
        incomplete |= info["start"].to_physical().fill_null(NEVER).to_numpy() > held["start"]
        for ended, resumed in facts.gaps:
            incomplete |= (held["start"] < resumed) & (times > ended)
        # A cascade may be due several rows, so each goes by its number in `due`.
        info = info.with_columns(
            cascade=pl.int_range(pl.len()).cast(pl.String),
            observed_hours=due["hours"],
            flat=self._flat(held, times, store.firsts, facts.edges),
            incomplete=incomplete,
        )
        cascades = replace(cascades, info=info)
        sizes = cascades.sizes_at(cascades.hours()) + held["shed"]
        seen_from_root = ~(info["start_missed"] | info["root_missing"]).to_numpy()
        wanted = (sizes >= due["fewest"].to_numpy()) & (seen_from_root | surge | ~held["rooted"])
        if not wanted.any():
            return pl.DataFrame()

        scores = self._score(cascades.take(np.flatnonzero(wanted)).cut(np.inf))
        number = scores["cascade"].cast(pl.Int64).to_numpy()
        due, names = due[number], names.gather(number)
        reported = (scores["status"] != "too small") | (self._settings.min_posts is not None)
        # The ages of a cascade without its root count from its first post, and must not pass for the root's.
        counted_from = pl.Series(held["start"][number] // SECOND).cast(pl.String)
        ids = names + "@" + due["horizon"]
        ids = ids.zip_with(pl.Series(held["rooted"][number]), ids + "~" + counted_from)
        return (
            scores.with_columns(cascade=names)
            .select(ids.alias("id"), pl.Series("at", times[number]).cast(TIME), pl.all())
            .filter(reported | due["surge"])
            .sort("at", "id")
        )

    def _score(self, cascades: Cascades) -> pl.DataFrame:
        return self._detector.queue(cascades, self._settings.scoring, jobs=self._settings.jobs)

    def _built(self, store: Store, homes: Ints, times: Ints, source: Source) -> Cascades:
        """The cascade at each of `homes`, which may repeat, with its posts up to its latest time."""
        distinct, which = np.unique(homes, return_inverse=True)
        ends = np.full(len(distinct), NEVER)
        np.maximum.at(ends, which, times)
        lasts = store.cascades.slots["last"][distinct].astype(np.int64)
        posts = store.posts.slots[arrays.members(store.posts.slots, lasts, ends)]
        since = pl.Series(store.cascades.slots["observed_from"][posts["cascade"]])
        rows = pl.DataFrame({name: posts[name] for name in ("post", "parent", "user", "time")}).with_columns(
            pl.col("time").cast(TIME),
            cascade=store.names(posts["cascade"]),
            kind=_KINDS.gather(np.ascontiguousarray(posts["kind"])),
            observed_from=since.replace(NEVER, None).cast(TIME),
            source=0,
        )
        rows = store.details.joined(rows, store.cascades.keys[posts["cascade"]])
        complete, stated = Source(source.name, source.format, source.platform), self._settings.observation
        observation = Observation(since=stated.since, early_posts=stated.early_posts)
        cascades = build(
            rows_like(self._template, rows), [complete], Ledger(), observation, jobs=self._settings.jobs
        )
        return cascades.take(cascades.ids.search_sorted(store.names(homes)).to_numpy().astype(np.int64))

    def _flat(self, held: StructArray, times: Ints, firsts: Ints, edges: Edges | None) -> Flags:
        if stated := self._settings.observation.edges:
            return np.full(len(held), stated == "flat")
        # The rule for a whole table, applied to as much of it as had been seen at each result's time.
        real = shows_real_edges(
            firsts[arrays.ANY_REPOST] <= times,
            firsts[arrays.REPOST_OF_REPOST] <= times,
            firsts[arrays.SECOND_LEVEL] <= times,
        )
        unstated = ~real if edges is None else edges == "flat"
        return np.where(held["edges"] == arrays.UNSTATED, unstated, held["edges"] == arrays.FLAT)
