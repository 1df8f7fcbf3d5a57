"""Learn a forecaster from a user's own cascades. No label is needed: the answers are their later posts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rumorshape.cascades import Cascades
from rumorshape.errors import InputError
from rumorshape.forecasting import training
from rumorshape.forecasting.examples import Examples, draw
from rumorshape.forecasting.features import HOUR, LARGEST_POSTS, Snapshots
from rumorshape.forecasting.forecaster import Forecaster, estimate
from rumorshape.forecasting.network import MEDIAN, WINDOW_HOURS, Network
from rumorshape.kernels import Floats

#: On each side of the comparison, `adapt` needs this many cascades with a window that was observed.
FEWEST_CASCADES = 20

_DRAWS = 60_000
_LATER_SHARE = 0.3
_COMPARED_HOURS = np.array([hours for hours in WINDOW_HOURS if hours <= 72])
_SMALL_POSTS, _LEAST_SMALL_SHARE = 5, 0.1


@dataclass(frozen=True)
class Comparison:
    """How an adapted forecaster did beside the one that it started from, on the later cascades."""

    kept: bool
    #: One sentence for the user.
    summary: str
    later_cascades: int = 0
    #: Mean squared errors of log₂(1 + posts to come), over the observed windows of up to three days.
    error_before: float | None = None
    error_after: float | None = None


def learn(cascades: Cascades, *, seed: int = 0, jobs: int | None = None) -> Forecaster:
    """A forecaster that knows these cascades and nothing else, for a fair test on others.

    It takes `jobs` as `adapt` does, but so small a network learns fastest on one thread.

    >>> from rumorshape.forecasting import learn
    >>> learn(rs.read(rs.simulate(30))).forecast(rs.read(rs.simulate(5, seed=1)), 1.0, 24.0).height
    5
    """
    random = np.random.default_rng(seed)
    seen, to_come = draw(cascades, _DRAWS, random, _weights(_lateness(cascades, random)))
    if not len(to_come):
        raise InputError(
            "No forecast can be learned: no cascade was observed in full for more than 15 minutes. "
            "Collect for longer, or give the end of the collection with --as-of."
        )
    examples = Examples.of(seen, to_come, random)
    network = training.fit(
        training.untrained(examples, random), examples, _steps(seen), training.FIRST_RATE, random
    )
    return Forecaster((network,), (network,))


def adapt(
    cascades: Cascades,
    *,
    seed: int = 0,
    jobs: int | None = None,
    stories: bool = False,
    start: Forecaster | None = None,
) -> tuple[Forecaster | None, Comparison]:
    """`start`, or the bundled forecaster, adapted to `cascades`; None if that is no better on the later ones.

    With `stories`, each cascade is a merged story, and only the part for stories changes.

    >>> from rumorshape.forecasting import adapt
    >>> forecaster, comparison = adapt(rs.read(rs.simulate(200)))
    >>> comparison.kept
    True
    """
    random, start = np.random.default_rng(seed), start or Forecaster.bundled()
    noun = "stories" if stories else "cascades"
    networks = start.stories if stories else start.cascades
    lateness = _lateness(cascades, random)
    is_later = lateness > 1 - _LATER_SHARE
    earlier = draw(cascades, _DRAWS, random, _weights(lateness / (1 - _LATER_SHARE)) * ~is_later)
    later = draw(cascades, _DRAWS // 6, random, is_later.astype(np.float64))
    if min(len(np.unique(seen.starts)) for seen, _ in (earlier, later)) < FEWEST_CASCADES:
        return None, Comparison(
            False,
            f"The forecaster is not adapted to these {noun}: too few were observed in full for long enough.",
        )

    fewest_posts = 0 if np.mean(cascades.sizes < _SMALL_POSTS) >= _LEAST_SMALL_SHARE else _SMALL_POSTS
    trial = _adapted(networks, *earlier, fewest_posts, random)
    before, after = _errors(networks, *later, jobs), _errors(trial, *later, jobs)
    # A cascade's rows go together, so the standard error of the gain is taken over cascades.
    gains = np.bincount(np.unique(later[0].starts, return_inverse=True)[1], before - after)
    kept = bool(gains.mean() > gains.std() / np.sqrt(len(gains)))
    figures = f"on {len(gains):,} later {noun} its error went from {before.mean():.2f} to {after.mean():.2f}"
    outcome = (
        f"is adapted to these {noun}" if kept else f"is not adapted to these {noun}, for lack of a clear gain"
    )
    comparison = Comparison(
        kept, f"The forecaster {outcome}: {figures}.", len(gains), float(before.mean()), float(after.mean())
    )
    if not kept:
        return None, comparison
    networks = _adapted(networks, *draw(cascades, _DRAWS, random, _weights(lateness)), fewest_posts, random)
    return replace(start, **{noun: networks}), comparison


def _lateness(cascades: Cascades, random: np.random.Generator) -> Floats:
    """Each cascade's place in order of start, from 0 to 1. One with no date gets a place at random."""
    starts = cascades.info["start"]
    places = (starts.rank() / max(starts.count(), 1)).to_numpy()
    return np.where(np.isnan(places), random.random(len(places)), places)


def _weights(lateness: Floats) -> Floats:
    """Platforms change, so the latest cascades count about three times as much as the earliest."""
    return 0.3 + 0.7 * lateness


def _adapted(
    networks: Sequence[Network],
    seen: Snapshots,
    to_come: Floats,
    fewest_posts: int,
    random: np.random.Generator,
) -> tuple[Network, Network]:
    """A network fitted further, with the general one behind it for sizes and ages unlike these.

    Where hardly any cascade stayed small, they were chosen for having spread. What the small ones among them
    went on to do then says nothing about a feed, so `fewest_posts` leaves those to the general network.
    """
    general = networks[-1]
    fitted = training.fit(
        general, Examples.of(seen, to_come, random), _steps(seen) // 2, training.FURTHER_RATE, random
    )
    # Past `LARGEST_POSTS`, every cascade is forecast as one of that size.
    most_posts = 2 * float(seen.total.max()) if seen.total.max() < LARGEST_POSTS else np.inf
    oldest_hours = 2 * float(seen.age_seconds.max()) / HOUR
    return replace(
        fitted, fewest_posts=fewest_posts, most_posts=most_posts, oldest_hours=oldest_hours
    ), general


def _steps(seen: Snapshots) -> int:
    """More cascades bear longer training before the network learns them by heart."""
    return int(np.clip(5 * len(np.unique(seen.starts[seen.posts >= _SMALL_POSTS])), 300, 3000))


def _errors(networks: Sequence[Network], seen: Snapshots, to_come: Floats, jobs: int | None) -> Floats:
    medians = estimate(networks, seen, np.ones(len(to_come), np.bool_), _COMPARED_HOURS, jobs)[MEDIAN].T
    misses = np.log2(1 + medians) - np.log2(1 + to_come[:, : len(_COMPARED_HOURS)])
    errors: Floats = np.nanmean(misses**2, axis=1)
    return errors
