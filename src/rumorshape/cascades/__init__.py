"""From events to `Cascades`: link, repair, and record what was observed."""

from rumorshape.cascades.columns import Cascades
from rumorshape.cascades.loading import load, partitions
from rumorshape.cascades.observation import Observation

__all__ = ["Cascades", "Observation", "load", "partitions"]
