"""A group of features that are computed together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rumorshape.cascades import Cascades
from rumorshape.features.measures import Measure
from rumorshape.kernels import Bytes, Floats, Indices, Ints, run_in_slices

#: ``fill(starts, ends, parent, delay, account, kind, rows)`` writes each cascade's row; NaN is undefined.
Fill = Callable[[Ints, Ints, Indices, Floats, Ints, Bytes, Floats], None]

#: By how much a window may fall short of a horizon through rounding alone: under a microsecond.
SLACK_HOURS = 1e-10
_POSTS_PER_SLICE = 50_000


@dataclass(frozen=True)
class Family:
    """One version of a family. Its module lists them all, since stored detectors ask for theirs."""

    measures: tuple[Measure, ...]
    #: ``compute(cascades, hours, jobs)``: ``[cascade, measure]``, each cut at its hours; NaN where undefined.
    compute: Callable[[Cascades, Floats, int | None], Floats]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(measure.name for measure in self.measures)

    @classmethod
    def from_kernel(cls, measures: Sequence[Measure], fill: Fill) -> "Family":
        """`fill` writes the values in the order of `measures`."""

        def compute(cascades: Cascades, hours: Floats, jobs: int | None) -> Floats:
            starts, ends = cascades.offsets[:-1], cascades.ends(hours)
            rows = np.empty((len(cascades), len(measures)))
            posts = cascades.parent, cascades.delay, cascades.account, cascades.kind

            def work(first: int, last: int) -> None:
                fill(starts[first:last], ends[first:last], *posts, rows[first:last])

            run_in_slices(work, cascades.offsets, grain=_POSTS_PER_SLICE, jobs=jobs, description="Measuring")
            for column, measure in enumerate(measures):
                if measure.needs_hours:
                    rows[hours < measure.needs_hours - SLACK_HOURS, column] = np.nan
            return rows

        return cls(tuple(measures), compute)
