"""How well a method does and how labels differ: evaluation, comparison, and the reproduction of the paper."""

from rumorshape.study.comparison import Comparison
from rumorshape.study.evaluation import Evaluation
from rumorshape.study.reproduction import Reproduction

__all__ = ["Comparison", "Evaluation", "Reproduction"]
