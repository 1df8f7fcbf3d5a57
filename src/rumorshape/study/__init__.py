"""Tools for research: `evaluate`, `compare`, `reproduce`, and the scikit-learn estimators.

Each of the three commands has a package, whose ``run.py`` is the place to start reading. The modules
beside those packages hold what they share.
"""

from rumorshape.study.comparison import Comparison
from rumorshape.study.evaluation import Evaluation
from rumorshape.study.reproduction import Reproduction

__all__ = ["Comparison", "Evaluation", "Reproduction"]
