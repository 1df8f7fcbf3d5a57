"""Moved."""

from rumorshape.readers.sources import CLOCK_SKEW, LEAD_IN

__all__ = ["CLOCK_SKEW", "LEAD_IN"]
