"""When a cascade's posts came, whatever their parents: all that a flat export can tell.

Times are in whole seconds. A reshare is any post but the root, and a gap is the time from one post to
the next. docs/features.md has the definitions.
"""

from dataclasses import replace

from rumorshape.features.family import Family, Rows
from rumorshape.features.statistics import whole_seconds
from rumorshape.features.timing import accounts, growth, pace
from rumorshape.kernels import Bytes, Floats, Indices, Ints, kernel

MEASURES = (*growth.MEASURES, *pace.MEASURES, *accounts.MEASURES)


@kernel
def _fill(
    starts: Ints, ends: Ints, parent: Indices, delay: Floats, account: Ints, kind: Bytes, rows: Rows
) -> None:
    for cascade in range(len(starts)):
        start, end, row = starts[cascade], ends[cascade], rows[cascade]
        seconds = whole_seconds(delay[start:end])
        growth.measure(seconds, row)
        pace.measure(seconds, row)
        accounts.measure(account[start:end], row)


VERSIONS = (
    # Version 1 has no nulls for time that was not observed: it counts that time as having no reshares.
    Family.from_kernel([replace(measure, needs_hours=0) for measure in MEASURES], _fill),
    Family.from_kernel(MEASURES, _fill),
)
