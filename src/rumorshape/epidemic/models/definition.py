"""What a model gives the likelihood fitter: its unknowns, where to start, and two kernels.

The kernels work on a table of `values`, with a row for each quantity and a column for each point: the
point being tried, and its neighbours for derivatives. After `POSTS` and the dispersion come the model's
unknowns, then what it derives from them, then any rows that it needs for its state.

- ``begin(values)`` fills in the derived rows and the state at time zero.
- ``advance(values, hours, seen)`` moves the state on, and puts the step's expected posts in `POSTS`. `seen`
  is the count of the bin, or NaN where that was not observed.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from rumorshape.kernels import Floats, fast_kernel, kernel

ROWS, POINTS = 24, 12
POSTS, DISPERSION, FIRST_UNKNOWN = range(3)

#: A drained compartment stops here, because some processors are very slow on subnormal numbers.
TRACE = 1e-60


class Kind(IntEnum):
    """What an unknown is, which sets its bounds and the unit of its starts."""

    RATE = 0  # per hour
    SIZE = 1  # in accounts or posts
    FLOW = 2  # in posts per hour
    RATIO = 3
    CHANCE = 4  # the kernels and the starts hold its odds


@dataclass(frozen=True)
class Model:
    title: str
    unknowns: Mapping[str, Kind]
    derived: Sequence[str]
    #: The quantities that the data must pin down for a fit to count as identified.
    essential: Sequence[str]
    begin: Callable[[Floats], None]
    advance: Callable[[Floats, float, float], None]
    #: Whether one step is exact at any length. If not, a bin gets as many steps as it needs.
    exact: bool
    #: Each start is a share of the posts, then the unknowns. Their unit of time is the time by which that
    #: share had arrived, and their unit of size is all the posts. The models' own were picked from many
    #: candidates, for how often they together reach the best fit of real and simulated series.
    starts: Sequence[Sequence[float]]

    @property
    def quantities(self) -> tuple[str, ...]:
        """The names of the rows of the table, from `DISPERSION` on."""
        return ("dispersion", *self.unknowns, *self.derived)


@kernel
def points(values: Floats) -> range:
    """The columns of the table. The test tells the compiler their number, so it takes several at once."""
    return range(POINTS if values.shape[1] == POINTS else 0)


@fast_kernel
def growth(x: float) -> tuple[float, float]:
    """eˣ and (eˣ − 1) / x: the end and the mean over a step of something that grows from 1 to eˣ.

    It is a series for x / 64, doubled six times, since a call of `exp` would take one point at a time.
    """
    y = min(max(x, -64.0), 64.0) * (1 / 64)
    square = y * y
    mean = 1.0 + y * 0.5 + square * (1 / 6 + y * (1 / 24) + square * (1 / 120 + y * (1 / 720)))
    end = 1.0 + y * mean
    for _ in range(6):
        mean *= 0.5 + 0.5 * end
        end *= end
    return end, mean * (64.0 / max(-x, 64.0))
