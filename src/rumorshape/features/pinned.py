"""The features that a model was trained on. It gets those same ones after a family has changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rumorshape.cascades import Cascades
from rumorshape.features.family import Family
from rumorshape.features.measures import Measure
from rumorshape.features.sets import FAMILIES, VERSIONS
from rumorshape.kernels import Floats

# Models hold single precision, which an epidemic fit's ratios can overflow.
_LARGEST_VALUE = 1e30


@dataclass(frozen=True)
class Pin:
    """The version of a family that a model was trained on, counted from 1, and the columns that it used."""

    version: int
    columns: tuple[str, ...]


@dataclass(frozen=True)
class PinnedFeatures:
    """All of a model's features: a `Pin` for each family, under the family's name."""

    pins: Mapping[str, Pin]

    @classmethod
    def latest(cls, families: Sequence[str]) -> "PinnedFeatures":
        return cls({name: Pin(len(VERSIONS[name]), FAMILIES[name].columns) for name in families})

    @cached_property
    def measures(self) -> list[Measure]:
        return [family.measures[place] for family, places in self._chosen for place in places]

    def of(
        self, cascades: Cascades, hours: float | Floats, jobs: int | None, *, flat: bool = False
    ) -> Floats:
        """A row for each cascade and a column for each of `measures`, with NaN where undefined.

        With `flat`, every post counts as a direct reshare of its root.
        """
        # Of the families that a model for flat edges can have, only this one reads parents.
        if flat and "graph" in self.pins:
            cascades = cascades.flattened()
        horizons = cascades.hours(hours)
        values = np.hstack(
            [family.compute(cascades, horizons, jobs).take(places, axis=1) for family, places in self._chosen]
        )
        return np.ascontiguousarray(values.clip(-_LARGEST_VALUE, _LARGEST_VALUE, out=values))

    @cached_property
    def _chosen(self) -> list[tuple[Family, list[int]]]:
        """Each family in its pinned version, and the places of the pinned columns among its own."""
        chosen = []
        for name, pin in self.pins.items():
            family = VERSIONS[name][pin.version - 1]
            chosen.append((family, [family.columns.index(column) for column in pin.columns]))
        return chosen


def unknown_family(pins: Mapping[str, Pin]) -> str | None:
    """The name of the first family whose pinned version or columns this release does not have."""
    for name, pin in pins.items():
        versions = VERSIONS.get(name, ())
        if not 1 <= pin.version <= len(versions):
            return name
        if not set(pin.columns) <= set(versions[pin.version - 1].columns):
            return name
    return None
