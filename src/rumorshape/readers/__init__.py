"""Files and tables in, batches of events out. Each format under `formats` only maps records to events."""

from rumorshape.readers.files import Upload
from rumorshape.readers.inputs import FORMATS, batches, input_files
from rumorshape.readers.labels import read_labels, read_stories
from rumorshape.readers.lines import LineReader
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.sources import ReadLog

Intake = ReadLog

__all__ = [
    "FORMATS",
    "Intake",
    "LineReader",
    "ReadLog",
    "ReadOptions",
    "Upload",
    "batches",
    "input_files",
    "read_labels",
    "read_stories",
]
