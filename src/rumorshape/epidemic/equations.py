"""The SEIZ equations, one step of them, and an accurate solver.

With the compartments as shares of N, so that S + E + I + Z = 1, and rates per hour:

    S' = −βSI − bSZ
    E' = (1−p)βSI + (1−l)bSZ − ρEI − εE
    I' = pβSI + ρEI + εE
    Z' = lbSZ

SI is the case p = 1 with E, Z, b, ρ and ε at zero. A step is made of the closed forms of the parts, so it
keeps every share positive and their sum at one, however long it is. It takes floats or `Lanes`.
"""

import numpy as np

from rumorshape.kernels import Floats, inlined_kernel, kernel

State = tuple[float, float, float, float]  # S, E, I, Z
Rates = tuple[float, float, float, float, float, float]  # β, b, ρ, ε, p, l

# A drained compartment stops here, because some processors are very slow on subnormal numbers.
_TRACE = 1e-18
# The solver's shortest step is the longer of these two, which bounds its number of steps.
_SHORTEST_HOURS = 1e-4
_SHORTEST_SHARE_OF_ELAPSED = 0.005


@inlined_kernel
def r_si(rates: Rates) -> float:
    """R_SI: the rates into E over the rates out of it."""
    beta, b, rho, epsilon, p, l = rates
    return ((1.0 - p) * beta + (1.0 - l) * b) / (rho + epsilon)


@inlined_kernel
def _mean_growth(x: float) -> float:
    """About (eˣ − 1) / x: the mean over a step of something that grows from 1 to eˣ."""
    x = np.fmin(x, 100.0)
    root: float = (1.0 + x * 0.125) + (x * x) * (7 / 384 + x * (5 / 3072))
    square = root * root
    return square * square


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
    return np.fmax(S, _TRACE), I + posts_after_I * met_I + posts_after_Z * met_Z, Z + l * met_Z, newly_exposed


@inlined_kernel
def step(state: State, rates: Rates, hours: float) -> State:
    """Advance by `hours`, to second order: half of the adoption, the contacts, then the other half."""
    S, E, I, Z = state
    E, I = adopt(E, I, rates, 0.5 * hours)
    S, I, Z, newly_exposed = meet(S, I, Z, rates, hours)
    E, I = adopt(E, I, rates, 0.5 * hours)
    return S, E + newly_exposed, I, Z


@kernel
def trajectory(state: State, rates: Rates, stops: Floats, tolerance: float) -> Floats:
    """Rows of ``hours, S, E, I, Z`` from time zero, with a row at each of the ascending `stops`.

    Each step is taken whole and in two halves. Their difference sets the next step's length and corrects
    this one. Rows are close enough for straight lines between them to follow I within about `tolerance`
    of its value.
    """
    most_steps = len(stops) + int(32 / _SHORTEST_SHARE_OF_ELAPSED)
    rows = np.empty((2 * most_steps, 5))
    rows[0, 0] = 0.0
    rows[0, 1], rows[0, 2], rows[0, 3], rows[0, 4] = state
    count, now, proposed = 1, 0.0, 0.01
    for stop in stops:
        while now < stop:
            shortest = max(_SHORTEST_HOURS, _SHORTEST_SHARE_OF_ELAPSED * now)
            hours = min(max(proposed, shortest), stop - now)
            whole = step(state, rates, hours)
            middle = step(state, rates, 0.5 * hours)
            S, E, I, Z = step(middle, rates, 0.5 * hours)
            # I and Z can grow from a trace, so their errors count relative to themselves.
            drift = max(abs(I - whole[2]) / (I + _TRACE), abs(E - whole[1]) / (E + I))
            drift = max(drift, abs(Z - whole[3]) / (Z + _TRACE))
            bend = abs(state[2] - 2.0 * middle[2] + I) / (8.0 * I + _TRACE)
            error = max(drift, bend) / tolerance
            proposed = hours * min(3.0, max(0.2, 0.85 / np.sqrt(error)))
            if error > 1.5 and hours > shortest:
                continue
            # Richardson extrapolation, kept from making a share negative.
            state = (
                max(S + (S - whole[0]) / 3.0, 0.5 * S),
                max(E + (E - whole[1]) / 3.0, 0.5 * E),
                max(I + (I - whole[2]) / 3.0, 0.5 * I),
                max(Z + (Z - whole[3]) / 3.0, 0.5 * Z),
            )
            rows[count, 0] = now + 0.5 * hours
            now = stop if hours == stop - now else now + hours
            rows[count + 1, 0] = now
            for compartment in range(4):
                rows[count, 1 + compartment] = middle[compartment]
                rows[count + 1, 1 + compartment] = state[compartment]
            count += 2
    return rows[:count]
