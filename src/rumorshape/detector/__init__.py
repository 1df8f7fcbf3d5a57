"""From features and labels to a queue, verdicts and a file. Scoring imports no learning library."""

from rumorshape.detector import paper
from rumorshape.detector.interface import Detector, open_detector
from rumorshape.detector.learning.options import HORIZONS, UseOfHistory
from rumorshape.detector.learning.training import train
from rumorshape.detector.learning.training_set import MOST_LABELS, traits_at
from rumorshape.detector.models.examples import FEWEST_PER_LABEL
from rumorshape.detector.models.scope import OK, STATUSES
from rumorshape.detector.models.shape import Method
from rumorshape.detector.models.verdicts import UNDECIDED
from rumorshape.detector.queue.columns import QueueColumn, queue_columns, sort_queue
from rumorshape.write import history_path

__all__ = [
    "FEWEST_PER_LABEL",
    "HORIZONS",
    "MOST_LABELS",
    "OK",
    "STATUSES",
    "UNDECIDED",
    "Detector",
    "Method",
    "QueueColumn",
    "UseOfHistory",
    "history_path",
    "open_detector",
    "paper",
    "queue_columns",
    "sort_queue",
    "train",
    "traits_at",
]
