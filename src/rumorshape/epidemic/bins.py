"""`Bins`: new posts per bin, for many series, from cascades or as they were read."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.cascades.indexing import positions_of
from rumorshape.durations import Duration, to_hours
from rumorshape.epidemic.horizons import FIT_HOURS, checked_hours
from rumorshape.epidemic.statuses import FEWEST_POSTS
from rumorshape.errors import LimitError, OptionError
from rumorshape.kernels import Flags, Floats, Ints, kernel

MOST_BINS = 50_000_000

# A cascade's bins are whole minutes. Each is a share of the time before it, up to a share of the window.
_SHARE_OF_ELAPSED, _SHARE_OF_WINDOW = 0.45, 1 / 12
#: Absorbs rounding, so that a post exactly on the end of a bin belongs to it. Half a microsecond.
_SLACK_HOURS = 5e-7 / 3600


@dataclass(frozen=True, eq=False, repr=False)
class Bins:
    """Series stored end to end. Series ``s`` is bins ``offsets[s]:offsets[s + 1]``, from time zero on."""

    ids: pl.Series
    offsets: Ints
    #: The length of each bin.
    hours: Floats
    #: NaN where a bin was not observed.
    counts: Floats
    #: For series that were read as such: whether each had a row that could not be used, and so has no bins,
    #: and the hours from its first bin to its time zero.
    bad: Flags | None = None
    start_hours: Floats | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return (
            f"<Bins: {len(self):,} series, {np.nansum(self.counts):,.0f} posts in {len(self.counts):,} bins>"
        )

    @property
    def series(self) -> Ints:
        """For each bin, the position of its series."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def totals(self, values: Floats) -> Floats:
        """For each series, the sum of `values` over its bins. NaN counts as zero."""
        return np.bincount(self.series, np.nan_to_num(values), len(self)).astype(np.float64)

    @property
    def sizes(self) -> Floats:
        return self.totals(self.counts)

    def __getitem__(self, key: str | int) -> "Bins":
        """The one series with this id, or at this position."""
        [position] = positions_of(key, self.ids)
        own, row = slice(*self.offsets[position : position + 2]), slice(position, position + 1)
        facts = (None if values is None else values[row] for values in (self.bad, self.start_hours))
        offsets = np.array([0, own.stop - own.start])
        return Bins(self.ids[row], offsets, self.hours[own], self.counts[own], *facts)  # type: ignore[arg-type]

    def cut(self, hours: float) -> "Bins":
        """Only the bins that end within `hours` of their series' time zero."""
        lengths = pl.DataFrame({"series": self.series, "hours": self.hours})
        ends = lengths.select(pl.col("hours").cum_sum().over("series")).to_series()
        kept = ends.to_numpy() <= hours * (1 + 1e-9)
        offsets = np.concatenate([[0], np.cumsum(kept)])[self.offsets]
        return replace(self, offsets=offsets, hours=self.hours[kept], counts=self.counts[kept])

    def without_end(self, share: float) -> "Bins":
        """The same bins, with the last `share` of each series' observed ones hidden."""
        observed = ~np.isnan(self.counts)
        so_far = np.concatenate([[0], np.cumsum(observed)])
        before, total = so_far[self.offsets[:-1]], np.diff(so_far[self.offsets])
        last_kept = (before + np.floor((1 - share) * total))[self.series]
        return replace(self, counts=np.where(so_far[1:] <= last_kept, self.counts, np.nan))


def of(data: Cascades | Bins, horizon: Duration | None, bin: Duration | None) -> Bins:
    """The bins to fit. Without a `horizon`, cascades stop at `FIT_HOURS` and series are taken whole."""
    if isinstance(data, Cascades):
        hours = data.hours(FIT_HOURS if horizon is None else to_hours(horizon))
        return from_cascades(data, checked_hours(hours), None if bin is None else to_hours(bin, "--bin"))
    if bin is not None:
        raise OptionError("--bin is for posts, and a series keeps its own bins. Leave the option out.")
    return data if horizon is None else data.cut(to_hours(horizon))


def from_rows(rows: pl.DataFrame) -> Bins:
    """The series that `readers.series` read, with a bin that was not observed in each gap.

    An outbreak that begins late cannot have grown since the first bin. So where the empty bins at the start
    outlast the rise to half of the posts, time zero is the first bin with a post.
    """
    start, end, count = pl.col("start"), pl.col("end"), pl.col("count")
    first_post, halfway = start.filter(count > 0).min(), end.filter(count.cum_sum() >= count.sum() / 2).min()
    zero = pl.when(first_post > halfway - first_post).then(first_post).otherwise(0.0)
    series = rows.group_by("cascade", maintain_order=True).agg(pl.first("bad"), zero=zero).with_row_index()
    seen = rows.join(series, "cascade", maintain_order="left").filter(start >= pl.col("zero"))
    gaps = seen.select("index", start=end.shift().over("index"), end=start).filter(end > start)
    bins = pl.concat([seen, gaps], how="diagonal").sort("index", "start")
    offsets = np.searchsorted(bins["index"].to_numpy(), np.arange(series.height + 1))
    hours, counts = (
        (bins["end"] - bins["start"]).to_numpy(writable=True),
        bins["count"].to_numpy(writable=True),
    )
    return Bins(
        series["cascade"], offsets, hours, counts, series["bad"].to_numpy(), series["zero"].to_numpy()
    )


def from_cascades(cascades: Cascades, hours: Floats, bin_hours: float | None = None) -> Bins:
    """The posts after each root, up to `hours`. A cascade with too few for a fit gets no bins.

    Without `bin_hours`, bins start at a minute and grow, as the gaps between a cascade's posts do.
    """
    starts = cascades.offsets[:-1] + 1
    ends = cascades.ends(hours)
    windows = np.where(ends - starts >= FEWEST_POSTS, hours, 0.0)
    if bin_hours is not None and windows.sum() / bin_hours > MOST_BINS:
        raise LimitError(
            f"That would make over {MOST_BINS:,} bins. Give a longer --bin or a shorter --horizon."
        )
    unobserved = cascades.info["unobserved_hours"].fill_null(0.0).to_numpy().astype(np.float64)
    return Bins(cascades.ids, *_count(cascades.delay, starts, ends, windows, unobserved, bin_hours or 0.0))


@kernel
def _bin_end(now: float, window: float, bin_hours: float) -> float:
    minutes = 60.0 * min(_SHARE_OF_ELAPSED * now, _SHARE_OF_WINDOW * window)
    length = bin_hours or max(np.floor(minutes + 0.5), 1.0) / 60.0
    # A sliver at the end joins the bin before it.
    return window if now + 1.25 * length > window else now + length


@kernel
def _count(
    delay: Floats, starts: Ints, ends: Ints, windows: Floats, unobserved: Floats, bin_hours: float
) -> tuple[Ints, Floats, Floats]:
    offsets = np.zeros(len(windows) + 1, np.int64)
    for cascade in range(len(windows)):
        now, bin = 0.0, offsets[cascade]
        while now < windows[cascade]:
            now, bin = _bin_end(now, windows[cascade], bin_hours), bin + 1
        offsets[cascade + 1] = bin
    hours, counts = np.empty(offsets[-1]), np.empty(offsets[-1])
    for cascade in range(len(windows)):
        now, post = 0.0, starts[cascade]
        for bin in range(offsets[cascade], offsets[cascade + 1]):
            end, first = _bin_end(now, windows[cascade], bin_hours), post
            while post < ends[cascade] and delay[post] <= (end + _SLACK_HOURS) * 3600.0:
                post += 1
            hours[bin], counts[bin] = end - now, np.nan if now < unobserved[cascade] else post - first
            now = end
    return offsets, hours, counts
