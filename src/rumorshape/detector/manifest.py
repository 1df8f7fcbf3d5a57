"""What a detector says about itself: all that can be known without loading a model."""

from typing import Annotated

from msgspec import Meta, Struct

from rumorshape.detector.shape import Method
from rumorshape.events import Edges

FORMAT = "rumorshape detector"
FORMAT_VERSION = 1

Positive = Annotated[float, Meta(gt=0, le=1e9)]


class Figures(Struct, frozen=True):
    """How one part did on the training cascades, each scored with its group held out."""

    cascades: int
    accuracy: float
    #: The accuracy of always answering with the commonest label.
    majority: float
    #: For the suspect label; None if those cascades had no other label, or none of it.
    auc: float | None
    calibration_error: float
    beats_prior: bool


class PartEntry(Struct, frozen=True):
    hours: Positive
    edges: Edges
    fewest_posts: int
    #: The distance to the nearest training cascade beyond which a cascade is out of scope.
    farthest: float
    shape: Figures
    #: Over the cascades with a known account; None where the part does not use history.
    history: Figures | None

    @property
    def member(self) -> str:
        return f"parts/{self.edges}-{self.hours!r}h"


class FamilyEntry(Struct, frozen=True):
    version: int
    columns: tuple[str, ...]


class Manifest(Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    name: str
    method: Method
    #: Training cascades for each label, in the order of the probabilities.
    labels: dict[str, Annotated[int, Meta(gt=0, lt=2**53)]]
    suspect: str
    #: Labels that are never given as a verdict.
    withheld: tuple[str, ...] = ()
    families: dict[str, FamilyEntry]
    trained_on: str
    #: What the held-out figures hold out: ``story``, ``week``, ``random`` or ``given`` groups.
    split: str
    groups: int
    #: Labelled cascades that no part learned from, by cause.
    unused: dict[str, int]
    #: How many accounts the spreader history holds.
    accounts: int
    seed: int
    parts: tuple[PartEntry, ...]

    def __post_init__(self) -> None:
        if len(self.labels) < 2 or self.suspect not in self.labels or not self.parts:
            raise ValueError("it lacks labels or parts")
