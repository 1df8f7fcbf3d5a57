"""From `Cascades` to one row of features per cascade."""

from rumorshape.features.sets import FAMILIES, SETS, extract

__all__ = ["FAMILIES", "SETS", "extract"]
