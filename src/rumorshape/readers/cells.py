"""Moved."""

from rumorshape.readers.tables import Column

__all__ = ["Column"]
