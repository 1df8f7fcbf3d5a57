"""Moved."""

from rumorshape.readers.labels import label_lines, normalise

__all__ = ["label_lines", "normalise"]
