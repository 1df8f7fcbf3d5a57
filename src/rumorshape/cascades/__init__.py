"""From events to `Cascades`: link, repair, and record what was observed."""

from rumorshape.cascades.columns import Cascades

__all__ = ["Cascades"]
