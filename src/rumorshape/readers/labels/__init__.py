"""Tables of labels and of stories."""

from rumorshape.readers.labels.reading import from_table, read_labels, read_stories, sort_out
from rumorshape.readers.labels.spelling import label_lines, merge, normalise

__all__ = ["from_table", "label_lines", "merge", "normalise", "read_labels", "read_stories", "sort_out"]
