"""Files and tables in, batches of events out. Each format under `formats` only maps records to events."""

from rumorshape.readers.containers import unpacked_size
from rumorshape.readers.files import Upload
from rumorshape.readers.inputs import FORMATS, batches, input_files, is_read
from rumorshape.readers.labels.reading import read_labels, read_stories
from rumorshape.readers.options import ReadOptions
from rumorshape.readers.preview import Preview, preview
from rumorshape.readers.records.reader import LineReader
from rumorshape.readers.roles.names import ROLES
from rumorshape.readers.sources import ReadLog, last_believed
from rumorshape.readers.tables import UnclearTableError

__all__ = [
    "FORMATS",
    "ROLES",
    "LineReader",
    "Preview",
    "ReadLog",
    "ReadOptions",
    "UnclearTableError",
    "Upload",
    "batches",
    "input_files",
    "is_read",
    "last_believed",
    "preview",
    "read_labels",
    "read_stories",
    "unpacked_size",
]
