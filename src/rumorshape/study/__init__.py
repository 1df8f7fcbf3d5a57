"""Held-out evaluation of a training procedure, and the reproduction of the paper."""

from rumorshape.study.evaluation import Evaluation
from rumorshape.study.holdout import evaluate

__all__ = ["Evaluation", "evaluate"]
