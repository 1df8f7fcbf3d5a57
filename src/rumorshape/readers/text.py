"""Moved."""

from rumorshape.readers.files import count_lines, whole_lines

__all__ = ["count_lines", "whole_lines"]
