"""From features and labels to probabilities, verdicts and a file. Scoring imports no learning library."""

from rumorshape.detector.interface import Detector
from rumorshape.detector.ranking import sort_queue
from rumorshape.detector.scope import STATUSES
from rumorshape.detector.shape import Method
from rumorshape.detector.training import HORIZONS, train
from rumorshape.detector.verdicts import UNDECIDED

__all__ = ["HORIZONS", "STATUSES", "UNDECIDED", "Detector", "Method", "sort_queue", "train"]
