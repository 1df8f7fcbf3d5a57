"""Learn a forecaster from a user's own cascades, with no labels."""

from dataclasses import dataclass, replace

import numpy as np

from rumorshape.cascades import Cascades
from rumorshape.forecasting import training
from rumorshape.forecasting.examples import Examples, snapshots
from rumorshape.forecasting.forecaster import Forecaster


@dataclass(frozen=True)
class Comparison:
    """How an adapted forecaster did beside the bundled one, on the later cascades."""

    kept: bool
    #: One sentence for the user.
    summary: str


def _examples(cascades: Cascades, random: np.random.Generator) -> Examples:
    weights = np.sqrt(cascades.sizes)
    positions = random.choice(len(cascades), 60_000, p=weights / weights.sum())
    hours = np.exp(random.uniform(np.log(1 / 60), np.log(240), len(positions)))
    return Examples.of(*snapshots(cascades, positions, hours))


def learn(cascades: Cascades, *, seed: int = 0, jobs: int | None = None, stories: bool = False) -> Forecaster:
    """A forecaster that knows these cascades and nothing else, for a fair test on others."""
    random = np.random.default_rng(seed)
    examples = _examples(cascades, random)
    network = training.fit(training.untrained(examples, random), examples, 1500, 5e-3, 0.05, random)
    return Forecaster(network, network)


def adapt(
    cascades: Cascades, *, seed: int = 0, jobs: int | None = None, stories: bool = False
) -> tuple[Forecaster | None, Comparison]:
    """The bundled forecaster adapted to `cascades`, or None if that is no better on their later part."""
    random, bundled = np.random.default_rng(seed), Forecaster.bundled()
    order = cascades.info["start"].arg_sort().to_numpy().astype(np.int64)
    earlier, later = (
        cascades.take(order[: len(order) * 7 // 10]),
        cascades.take(order[len(order) * 7 // 10 :]),
    )
    if len(later) < 30:
        return None, Comparison(
            False, "Too few cascades to adapt the forecaster, so the bundled one is used."
        )
    part = "stories" if stories else "cascades"
    network = training.fit(getattr(bundled, part), _examples(earlier, random), 600, 1e-3, 0.5, random)
    adapted = replace(bundled, **{part: network})
    hours = later.hours(8.0) / 2
    actual = np.log2(1 + later.ends(2 * hours) - later.ends(hours))
    before, after = (
        np.mean(
            (np.log2(1 + it.forecast(later, hours, 4.0, jobs, stories)["median"].to_numpy()) - actual) ** 2
        )
        for it in (bundled, adapted)
    )
    summary = (
        f"On later cascades the adapted forecaster's error is {after:.2f}, the bundled one's {before:.2f}."
    )
    return (adapted if after < before else None), Comparison(bool(after < before), summary)
