"""Examples to learn from: cascades cut at random ages, with the posts that followed.

Whether an example is drawn may depend on what came before its age, and never on what came after. Else the
forecasts would be biased toward whatever was favoured.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rumorshape.cascades.columns import Cascades, spans
from rumorshape.forecasting.features import HOUR, Singles, Snapshots, posts_after
from rumorshape.forecasting.network import WINDOW_HOURS
from rumorshape.kernels import Flags, Floats, Ints, kernel

# Bands of posts so far, each with its share of the draws. Else a million lone posts crowd out the rest.
_BANDS = ((1, 2, 0.1), (2, 5, 0.25), (5, 20, 1.0), (20, 100, 1.0), (100, np.inf, 1.0))
_DRAWS_PER_CASCADE = 100
_USUAL_HOURS, _ANY_HOURS = (1 / 6, 72.0), (1 / 3600, 2000.0)
# This share of the examples is also shown as an export might hold it: in part.
_PARTIAL_SHARE = 0.2
_MOST_PARTIAL_POSTS = 3_000_000


@dataclass(frozen=True)
class Examples:
    features: Singles
    #: ``[example, window]``, scaled down like the features. NaN where the window was not observed to its end.
    to_come: Singles

    def __len__(self) -> int:
        return len(self.features)

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(
            np.concatenate([it.features for it in parts]), np.concatenate([it.to_come for it in parts])
        )

    @classmethod
    def of(
        cls,
        seen: Snapshots,
        to_come: Floats,
        random: np.random.Generator,
        is_fair: Callable[[Snapshots], Flags] = lambda seen: np.ones(len(seen.starts), np.bool_),
    ) -> "Examples":
        """The rows that `is_fair` passes, and some of them again with posts hidden."""
        fair = np.flatnonzero(is_fair(seen))
        hidden = random.permutation(fair)[: int(_PARTIAL_SHARE * len(fair))]
        hidden = hidden[np.cumsum(seen.posts[hidden]) <= _MOST_PARTIAL_POSTS]
        parts = []
        for shown, rows in ((seen.take(fair), fair), (_in_part(seen.take(hidden), random), hidden)):
            (features, scales), kept = shown.features(), is_fair(shown)
            parts.append(cls(features[kept], (to_come[rows] / scales[:, None])[kept].astype(np.float32)))
        return cls.joined(parts)


def draw(
    cascades: Cascades, draws: int, random: np.random.Generator, weights: Floats
) -> tuple[Snapshots, Floats]:
    """Cascades at random ages, about `draws` for each band of size, and ``[row, window]`` of the later posts.

    `weights`, from 0 to 1, are the cascades' chances. One of which the input holds only a sample is left
    out, since its later posts are a sample too.
    """
    info, sizes = cascades.info, cascades.sizes
    unobserved = info["unobserved_hours"].fill_null(0).to_numpy()
    latest = cascades.hours() - WINDOW_HOURS[0]
    usable = (weights > 0) & ~info["incomplete"].to_numpy() & (latest > unobserved)

    positions, hours = [], []
    for fewest, most, share in _BANDS:
        able = np.flatnonzero(usable & (sizes >= fewest))
        count = min(int(share * draws), _DRAWS_PER_CASCADE * len(able))
        chosen = random.choice(able, count, p=weights[able] / weights[able].sum()) if count else able
        ages = unobserved[chosen] + _log_uniform(latest[chosen] - unobserved[chosen], random)
        ends = _ends(cascades.offsets, cascades.delay, chosen, ages[:, None] * HOUR)
        posts = ends[:, 0] - cascades.offsets[chosen]
        in_band = (fewest <= posts) & (posts < most)
        positions.append(chosen[in_band])
        hours.append(ages[in_band])

    # Ages soon after any post show the cascades that are active, however old.
    post = random.choice(len(cascades.delay), min(draws // 4, len(cascades.delay)), replace=False)
    chosen = np.searchsorted(cascades.offsets, post, side="right") - 1
    ages = cascades.delay[post] / HOUR + np.exp(random.uniform(np.log(1 / 60), np.log(24), len(post)))
    active = usable[chosen] & (post > cascades.offsets[chosen]) & (ages <= latest[chosen])
    active &= random.random(len(post)) < weights[chosen]

    seen, to_come = _snapshots(
        cascades, np.concatenate([*positions, chosen[active]]), np.concatenate([*hours, ages[active]])
    )
    going = np.flatnonzero(seen.activity()[0])
    return seen.take(going), to_come[going]


def _log_uniform(longest: Floats, random: np.random.Generator) -> Floats:
    """Hours up to `longest`: mostly those at which a desk looks, and one in five from a second to months."""
    low, high = np.where(random.random(len(longest))[:, None] < 0.8, _USUAL_HOURS, _ANY_HOURS).T
    high = np.minimum(high, longest)
    hours: Floats = np.exp(random.uniform(np.log(np.minimum(low, high / 10)), np.log(high)))
    return hours


def _snapshots(cascades: Cascades, positions: Ints, hours: Floats) -> tuple[Snapshots, Floats]:
    """The cascades at `positions`, each cut at its `hours`, and ``[row, window]`` of the later posts."""
    info, starts = cascades.info, cascades.offsets[positions]
    until = hours[:, None] + np.array([0.0, *WINDOW_HOURS])
    ends = _ends(cascades.offsets, cascades.delay, positions, until * HOUR)
    seen = Snapshots(
        starts,
        ends[:, 0].copy(),
        hours * HOUR,
        info["unobserved_hours"].fill_null(0).to_numpy()[positions] * HOUR,
        (ends[:, 0] - starts).astype(np.float64),
        info["root_missing"].to_numpy()[positions],
        cascades.delay,
        cascades.account,
        cascades.kind,
    )
    observed = until[:, 1:] <= cascades.hours()[positions, None]
    return seen, np.where(observed, ends[:, 1:] - ends[:, :1], np.nan)


def _in_part(seen: Snapshots, random: np.random.Generator) -> Snapshots:
    """The rows as a search or a stream might give them: a sample, a late start, or no root either."""
    rows, sizes = len(seen.starts), seen.posts
    offsets, posts = spans(seen.starts, seen.ends)
    row = np.repeat(np.arange(rows), sizes)
    delay, age = seen.delay[posts], seen.age_seconds
    rank = (np.arange(len(posts)) - offsets[row]) / sizes[row]

    way = random.integers(6, size=rows)
    at_random, newest, oldest, late, late_and_counted, rootless = (way == it for it in range(6))
    share = ((0.5 / sizes) ** random.uniform(0, 1.2, rows))[row]
    window = np.minimum(
        np.exp(random.uniform(np.log(10), np.log(7 * 24 * HOUR), rows)), age * random.random(rows)
    )
    unobserved = np.where(late | late_and_counted | rootless, age - window, 0.0)
    kept: Flags = np.select(
        [at_random[row], newest[row], oldest[row]],
        [random.random(len(posts)) < share, rank > 1 - share, rank < share],
        delay >= unobserved[row],
    )
    kept[offsets[:-1]] = False
    rootless &= np.bincount(row[kept], minlength=rows) > 0
    kept[offsets[:-1]] = ~rootless

    sizes = np.bincount(row[kept], minlength=rows)
    ends = np.cumsum(sizes)
    origin = delay[kept][ends - sizes]  # without a root, delays count from the earliest post
    return Snapshots(
        ends - sizes,
        ends,
        age - origin,
        np.where(rootless, 0.0, np.maximum(unobserved, seen.unobserved_seconds)),
        np.where(late | rootless, sizes, seen.total),
        seen.root_missing | rootless,
        (delay - origin[row])[kept],
        seen.account[posts][kept],
        seen.kind[posts][kept],
    )


@kernel
def _ends(offsets: Ints, delay: Floats, positions: Ints, seconds: Floats) -> Ints:
    ends = np.empty(seconds.shape, np.int64)
    for row, cascade in enumerate(positions):
        start, end = offsets[cascade], offsets[cascade + 1]
        for column in range(seconds.shape[1]):
            ends[row, column] = end - posts_after(delay[start + 1 : end], seconds[row, column])
    return ends
