"""Moved to `records.reader`."""

from rumorshape.readers.records.reader import LineReader

__all__ = ["LineReader"]
