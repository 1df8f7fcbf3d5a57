"""`Procedure`: the training and scoring that an evaluation judges."""

from dataclasses import dataclass
from typing import Literal

from rumorshape.detector import UseOfHistory


@dataclass(frozen=True)
class Procedure:
    """Each field is also a key of `Evaluation.to_dict`."""

    #: A detector trained in each fold, an existing detector, or the user's classifier.
    model: Literal["trained", "detector", "classifier"]
    #: The training method, or the name of the existing detector or of the classifier.
    method: str
    history: UseOfHistory
    suspect: str
    precision: float
    base_rate: float | None
    horizons: tuple[float, ...]
    ahead_hours: float
    draws: int
    stars: bool
    root_account: bool
    seed: int
