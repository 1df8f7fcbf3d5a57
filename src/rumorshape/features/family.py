"""A group of features that are computed together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rumorshape.cascades import Cascades
from rumorshape.features.measures import Measure
from rumorshape.kernels import Bytes, Floats, Indices, Ints, run_in_slices

#: One cascade's features: a record with a field for each `Measure`, under its name. NaN is undefined.
Row = np.void
Rows = NDArray[Row]
#: ``fill(starts, ends, parent, delay, account, kind, rows)`` measures posts ``starts[c]:ends[c]`` into
#: ``rows[c]``.
Fill = Callable[[Ints, Ints, Indices, Floats, Ints, Bytes, Rows], None]

#: By how much a window may fall short of a horizon through rounding alone: under a microsecond.
SLACK_HOURS = 1e-10
_POSTS_PER_SLICE = 50_000


@dataclass(frozen=True)
class Family:
    """One version of a family of features. Old versions stay, because stored detectors ask for them."""

    measures: tuple[Measure, ...]
    #: ``compute(cascades, hours, jobs)`` gives a row for each cascade, cut at its own hours, and a column for
    #: each measure. NaN is undefined.
    compute: Callable[[Cascades, Floats, int | None], Floats]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(measure.name for measure in self.measures)

    @classmethod
    def from_kernel(cls, measures: Sequence[Measure], fill: Fill) -> "Family":
        """`fill` must set every measure by name. A name that is not among `measures` fails to compile."""
        row_type = np.dtype([(measure.name, np.float64) for measure in measures], align=True)

        def compute(cascades: Cascades, hours: Floats, jobs: int | None) -> Floats:
            starts, ends = cascades.offsets[:-1], cascades.ends(hours)
            values = np.empty((len(cascades), len(measures)))
            rows = values.view(row_type).ravel()
            posts = cascades.parent, cascades.delay, cascades.account, cascades.kind

            def work(first: int, last: int) -> None:
                fill(starts[first:last], ends[first:last], *posts, rows[first:last])

            run_in_slices(work, cascades.offsets, grain=_POSTS_PER_SLICE, jobs=jobs, description="Measuring")
            for column, measure in enumerate(measures):
                if measure.needs_hours:
                    values[hours < measure.needs_hours - SLACK_HOURS, column] = np.nan
            return values

        return cls(tuple(measures), compute)
