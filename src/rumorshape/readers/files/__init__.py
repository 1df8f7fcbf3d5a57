"""Stored bytes: finding files, decompressing them, and decoding their text."""

from rumorshape.readers.files.stored import (
    File,
    Location,
    UnrecognisedError,
    Upload,
    find,
    gather,
    is_archive,
    members,
    opened,
    reporting,
    scaled,
)
from rumorshape.readers.files.text import as_utf8, check_record, count_lines, whole_lines

__all__ = [
    "File",
    "Location",
    "UnrecognisedError",
    "Upload",
    "as_utf8",
    "check_record",
    "count_lines",
    "find",
    "gather",
    "is_archive",
    "members",
    "opened",
    "reporting",
    "scaled",
    "whole_lines",
]
