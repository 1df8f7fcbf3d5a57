"""How many posts a cascade has still to come: the mean, the median and an 80% interval."""

from rumorshape.forecasting.adaptation import Adaptation, adapt, learn
from rumorshape.forecasting.forecaster import Forecaster

__all__ = ["Adaptation", "Forecaster", "adapt", "learn"]
