"""Moved to `records.decoding`."""

from rumorshape.readers.records.decoding import from_json, is_json, record_lines

__all__ = ["from_json", "is_json", "record_lines"]
