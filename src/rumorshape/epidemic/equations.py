"""The SEIZ equations, one step of them, and an accurate solver.

With the compartments as shares of N, so that S + E + I + Z = 1, and rates per hour:

    S' = −βSI − bSZ
    E' = (1−p)βSI + (1−l)bSZ − ρEI − εE
    I' = pβSI + ρEI + εE
    Z' = lbSZ

SI is the case p = 1 with E, Z, b, ρ and ε at zero. A step is made of the closed forms of the parts, so it
keeps every share positive and their sum at one, however long it is. It takes floats or `Lanes`.
"""

from typing import NamedTuple

import numpy as np

from rumorshape.kernels import Floats, inlined_kernel, kernel


class State(NamedTuple):
    S: float
    E: float
    I: float
    Z: float


class Trajectory(NamedTuple):
    """The shares at each of a series of times."""

    hours: Floats
    S: Floats
    E: Floats
    I: Floats
    Z: Floats


Rates = tuple[float, float, float, float, float, float]  # β, b, ρ, ε, p, l

# A drained compartment stops here, because some processors are very slow on subnormal numbers.
_TRACE = 1e-18
# The solver's shortest step is the longer of these two, which bounds its number of steps.
_SHORTEST_HOURS = 1e-4
_SHORTEST_SHARE_OF_ELAPSED = 0.005
# Enough of the shortest steps for the elapsed time to grow e³²-fold, far past the longest horizon.
_MOST_STEPS = int(32 / _SHORTEST_SHARE_OF_ELAPSED)
_FIRST_STEP_HOURS = 0.01


@inlined_kernel
def r_si(rates: Rates) -> float:
    """R_SI: the rates into E over the rates out of it."""
    beta, b, rho, epsilon, p, l = rates
    return ((1.0 - p) * beta + (1.0 - l) * b) / (rho + epsilon)


@inlined_kernel
def _mean_growth(x: float) -> float:
    """About (eˣ − 1) / x: the mean over a step of something that grows from 1 to eˣ."""
    x = np.fmin(x, 100.0)
    fourth_root: float = (1.0 + x * 0.125) + (x * x) * (7 / 384 + x * (5 / 3072))  # as a Taylor series
    square_root = fourth_root * fourth_root
    return square_root * square_root


@inlined_kernel
def adopt(E: float, I: float, rates: Rates, hours: float) -> tuple[float, float]:
    """E and I after `hours` of E → I alone, which is a logistic curve."""
    _, _, rho, epsilon, _, _ = rates
    exposure = (rho * I + epsilon) * hours
    odds = exposure * _mean_growth(exposure + rho * E * hours)
    remaining = E / (1.0 + odds)
    return np.fmax(remaining, _TRACE), I + remaining * odds


@inlined_kernel
def meet(S: float, I: float, Z: float, rates: Rates, hours: float) -> tuple[float, float, float, float]:
    """S, I and Z after `hours` of contacts, and the newly exposed who have not adopted by then."""
    beta, b, rho, epsilon, p, l = rates

    # The share of the newly exposed who adopt within the step: about 1 − (1 − e⁻ˣ) / x.
    x = (rho * I + epsilon) * hours
    prompt = x * (3.0 + x) / (6.0 + x * (4.0 + x))
    # The chances of posting within the step, after meeting I and after meeting Z.
    posts_after_I = p + (1.0 - p) * prompt
    posts_after_Z = (1.0 - l) * prompt

    # 1/S grows at the rate βI/S + bZ/S, and each of those two terms is close to an exponential.
    exposure_I, exposure_Z = beta * hours * I, b * hours * Z
    exposure = exposure_I + exposure_Z
    odds_I = exposure_I * _mean_growth(exposure + posts_after_I * (beta * hours * S))
    odds_Z = exposure_Z * _mean_growth(exposure + l * (b * hours * S))
    S = S / (1.0 + odds_I + odds_Z)
    met_I, met_Z = S * odds_I, S * odds_Z

    newly_exposed = (1.0 - prompt) * ((1.0 - p) * met_I + (1.0 - l) * met_Z)
    S = np.fmax(S, _TRACE)
    I = I + posts_after_I * met_I + posts_after_Z * met_Z
    Z = Z + l * met_Z
    return S, I, Z, newly_exposed


@inlined_kernel
def step(state: State, rates: Rates, hours: float) -> State:
    """Advance by `hours`, to second order: half of the adoption, the contacts, then the other half."""
    S, E, I, Z = state
    E, I = adopt(E, I, rates, 0.5 * hours)
    S, I, Z, newly_exposed = meet(S, I, Z, rates, hours)
    E, I = adopt(E, I, rates, 0.5 * hours)
    return State(S, E + newly_exposed, I, Z)


@kernel
def trajectory(state: State, rates: Rates, stop_hours: Floats, tolerance: float) -> Trajectory:
    """Solve from `state` at time zero, with a point at each of the ascending `stop_hours`.

    Each step is taken whole and in two halves. Their difference sets the next step's length and corrects
    this one. Points are close enough for straight lines between them to follow I within about `tolerance`
    of its value.
    """
    rows = np.empty((2 * (len(stop_hours) + _MOST_STEPS), 5))
    _record(rows, 0, 0.0, state)
    count, now, proposed_hours = 1, 0.0, _FIRST_STEP_HOURS
    for stop in stop_hours:
        while now < stop:
            shortest = max(_SHORTEST_HOURS, _SHORTEST_SHARE_OF_ELAPSED * now)
            hours = min(max(proposed_hours, shortest), stop - now)
            whole = step(state, rates, hours)
            middle = step(state, rates, 0.5 * hours)
            halved = step(middle, rates, 0.5 * hours)
            error = _step_error(state, middle, halved, whole) / tolerance
            # Aim a little under the tolerance, and let the length shrink 5-fold or grow 3-fold at most.
            proposed_hours = hours * min(3.0, max(0.2, 0.85 / np.sqrt(error)))
            if error > 1.5 and hours > shortest:
                continue
            state = State(
                _extrapolated(halved.S, whole.S),
                _extrapolated(halved.E, whole.E),
                _extrapolated(halved.I, whole.I),
                _extrapolated(halved.Z, whole.Z),
            )
            _record(rows, count, now + 0.5 * hours, middle)
            now = stop if hours == stop - now else now + hours
            _record(rows, count + 1, now, state)
            count += 2
    rows = rows[:count]
    return Trajectory(hours=rows[:, 0], S=rows[:, 1], E=rows[:, 2], I=rows[:, 3], Z=rows[:, 4])


@inlined_kernel
def _step_error(start: State, middle: State, halved: State, whole: State) -> float:
    """How far a step taken `whole` ends from its two halves, or how far I bends, whichever is more."""
    # I and Z can grow from a trace, so their errors count relative to themselves.
    drift_I = abs(halved.I - whole.I) / (halved.I + _TRACE)
    drift_E = abs(halved.E - whole.E) / (halved.E + halved.I)
    drift_Z = abs(halved.Z - whole.Z) / (halved.Z + _TRACE)
    bend = abs(start.I - 2.0 * middle.I + halved.I) / (8.0 * halved.I + _TRACE)
    return max(drift_I, drift_E, drift_Z, bend)


@inlined_kernel
def _extrapolated(halved: float, whole: float) -> float:
    """Richardson extrapolation, kept from making a share negative."""
    return max(halved + (halved - whole) / 3.0, 0.5 * halved)


@inlined_kernel
def _record(rows: Floats, row: int, hours: float, state: State) -> None:
    rows[row, 0] = hours
    rows[row, 1], rows[row, 2], rows[row, 3], rows[row, 4] = state
