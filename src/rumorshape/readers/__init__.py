"""Files and tables in, batches of events out. Each format under `formats` only maps records to events."""

from rumorshape.readers.inputs import FORMATS, batches, input_files
from rumorshape.readers.intake import Intake, ReadOptions, Upload
from rumorshape.readers.labels import read_labels, read_stories
from rumorshape.readers.lines import LineReader

__all__ = [
    "FORMATS",
    "Intake",
    "LineReader",
    "ReadOptions",
    "Upload",
    "batches",
    "input_files",
    "read_labels",
    "read_stories",
]
