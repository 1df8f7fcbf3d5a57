"""Examples to learn from: cascades cut at random ages, with the posts that followed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rumorshape.cascades.columns import Cascades
from rumorshape.forecasting.features import HOUR, Singles, Snapshots
from rumorshape.forecasting.network import WINDOW_HOURS
from rumorshape.kernels import Floats, Ints, kernel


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
    def of(cls, seen: Snapshots, to_come: Floats) -> "Examples":
        features, scales = seen.features()
        return cls(features, (to_come / scales[:, None]).astype(np.float32))


def snapshots(cascades: Cascades, positions: Ints, hours: Floats) -> tuple[Snapshots, Floats]:
    """The cascades at `positions`, each cut at its `hours`, and ``[row, window]`` of the posts that followed."""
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
        cascades.parent,
        cascades.delay,
        cascades.kind,
    )
    observed = until[:, 1:] <= cascades.hours()[positions, None]
    return seen, np.where(observed, ends[:, 1:] - ends[:, :1], np.nan)


@kernel
def _ends(offsets: Ints, delay: Floats, positions: Ints, seconds: Floats) -> Ints:
    ends = np.empty(seconds.shape, np.int64)
    for row, cascade in enumerate(positions):
        delays = delay[offsets[cascade] : offsets[cascade + 1]]
        ends[row] = offsets[cascade] + np.searchsorted(delays, seconds[row], side="right")
    return ends
