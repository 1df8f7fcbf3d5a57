"""Held-out evaluation of a training procedure, and the reproduction of the paper."""

from rumorshape.study.evaluation import Evaluation
from rumorshape.study.holdout import evaluate
from rumorshape.study.reproduction import Reproduction, reproduce

__all__ = ["Evaluation", "Reproduction", "evaluate", "reproduce"]
