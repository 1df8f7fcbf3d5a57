"""The SI and SEIZ epidemic models, fitted to the growth of a cascade."""

from rumorshape.epidemic.fits import (
    MAX_HOURS,
    PARAMETERS,
    STATUSES,
    fit,
    observed_curve,
    parameters_of,
    solve,
)

__all__ = ["MAX_HOURS", "PARAMETERS", "STATUSES", "fit", "observed_curve", "parameters_of", "solve"]
