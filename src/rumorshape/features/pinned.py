"""The features that one model learned from, which it keeps getting however the families change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rumorshape.cascades import Cascades
from rumorshape.features.measures import Measure
from rumorshape.features.sets import FAMILIES, VERSIONS
from rumorshape.kernels import Floats


@dataclass(frozen=True)
class Pin:
    """One family, as a model saw it."""

    version: int
    columns: tuple[str, ...]


@dataclass(frozen=True)
class PinnedFeatures:
    pins: Mapping[str, Pin]

    @classmethod
    def latest(cls, families: Sequence[str]) -> "PinnedFeatures":
        return cls({name: Pin(len(VERSIONS[name]), FAMILIES[name].columns) for name in families})

    @cached_property
    def measures(self) -> list[Measure]:
        return [
            VERSIONS[name][pin.version - 1].measures[place]
            for name, pin in self.pins.items()
            for place in self._places[name]
        ]

    def of(
        self, cascades: Cascades, hours: float | Floats, jobs: int | None, *, flat: bool = False
    ) -> Floats:
        """``[cascade, measure]``, with NaN where undefined. With `flat`, as if every tree were a star."""
        if flat and "graph" in self.pins:  # no other family of a model for flat edges reads parents
            cascades = cascades.flattened()
        each = cascades.hours(hours)
        values = np.hstack(
            [
                VERSIONS[name][pin.version - 1].compute(cascades, each, jobs).take(self._places[name], axis=1)
                for name, pin in self.pins.items()
            ]
        )
        # Models hold single precision, which an epidemic fit's ratios can overflow.
        return np.ascontiguousarray(values.clip(-1e30, 1e30, out=values))

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        return {
            name: [VERSIONS[name][pin.version - 1].columns.index(column) for column in pin.columns]
            for name, pin in self.pins.items()
        }


def unknown_family(pins: Mapping[str, Pin]) -> str | None:
    """The first of these families that this release cannot compute as it is pinned."""
    for name, pin in pins.items():
        versions = VERSIONS.get(name, ())
        if not (0 < pin.version <= len(versions) and {*pin.columns} <= {*versions[pin.version - 1].columns}):
            return name
    return None
