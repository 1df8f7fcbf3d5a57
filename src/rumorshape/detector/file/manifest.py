"""What a detector says about itself: all that can be known without loading a model."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from rumorshape.detector.models.shape import Method, families
from rumorshape.events import Edges
from rumorshape.features.pinned import Pin

FORMAT = "rumorshape detector"
FORMAT_VERSION = 2
#: The feature families of a part that judges whole stories.
STORY_FAMILIES = ("story",)

Positive = Annotated[float, Meta(gt=0, le=1e9)]


class LaterFigures(Struct, frozen=True):
    """How a part did on training cascades later than all those that it had learned from."""

    cascades: int
    auc: float | None


class HeldOutFigures(Struct, frozen=True):
    """How a part did on the training cascades, each scored with its group held out."""

    cascades: int
    accuracy: float
    #: The accuracy of always answering with the commonest label.
    majority: float
    #: For the suspect label; None if all of the cascades had that label, or none had.
    auc: float | None
    calibration_error: float
    beats_prior: bool
    #: The accuracy and AUC of a guess from the number of posts alone.
    size_accuracy: float | None = None
    size_auc: float | None = None
    #: None without dates, or where no later period had both the suspect label and another.
    later: LaterFigures | None = None


class PartEntry(Struct, frozen=True):
    """What the manifest says of one part."""

    hours: Positive
    edges: Edges
    families: tuple[str, ...]
    fewest_posts: int
    #: The distance to the nearest training cascade beyond which a cascade is out of scope.
    farthest: float
    #: On shape alone.
    shape: HeldOutFigures
    #: With history, over the cascades that had a known account. None where the part does not use history.
    history: HeldOutFigures | None
    #: The labels' shares that it assumes, by default the detector's. Stories have shares of their own.
    prior: tuple[Positive, ...] | None = None

    @property
    def judges_stories(self) -> bool:
        return "story" in self.families

    @property
    def member(self) -> str:
        """The part's name in the archive."""
        return f"parts/{'story' if self.judges_stories else self.edges}-{self.hours!r}h"


class Manifest(Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    name: str
    method: Method
    #: Training cascades for each label, in the order of the probabilities.
    labels: dict[str, Annotated[int, Meta(gt=0, lt=2**53)]]
    suspect: str
    #: The labels' shares that the probabilities assume, if not their shares of the training cascades.
    prior: tuple[Positive, ...] | None = None
    #: Labels that are never given as a verdict.
    withheld: tuple[str, ...] = ()
    families: dict[str, Pin]
    #: The names of the training inputs, or else the number of cascades.
    trained_on: str
    #: The first and the last root that it learned from; None without a calendar.
    trained_from: Annotated[datetime, Meta(tz=True)] | None = None
    trained_until: Annotated[datetime, Meta(tz=True)] | None = None
    #: What the held-out figures hold out: ``story``, ``week``, ``random``, ``given`` groups or a ``corpus``.
    split: str
    #: How many such groups there were.
    groups: int
    #: Labelled cascades that no part learned from, by cause.
    unused: dict[str, int]
    #: How many accounts the spreader history holds, and the SHA-256 of its file.
    accounts: int
    history_digest: str | None = None
    #: Whether the file has a forecaster of its own.
    own_forecaster: bool = False
    #: A detector of version 1 keeps its probabilities: it tries no shorter horizon for a cascade that is
    #: out of scope, and takes all of a story's cascades, however late they began.
    judges_as_version_1: bool = False
    seed: int
    parts: tuple[PartEntry, ...]
    story_parts: tuple[PartEntry, ...] = ()

    def __post_init__(self) -> None:
        if len(self.labels) < 2 or self.suspect not in self.labels or not self.parts:
            raise ValueError("it lacks labels or parts")
        priors = self.prior, *(part.prior for part in self.all_parts)
        if any(prior and len(prior) != len(self.labels) for prior in priors):
            raise ValueError("its prior is for other labels")
        if not all(part.families and {*part.families} <= self.families.keys() for part in self.all_parts):
            raise ValueError("a part reads features that it does not list")

    @property
    def all_parts(self) -> tuple[PartEntry, ...]:
        """A part's number is its position here."""
        return self.parts + self.story_parts


def from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """A manifest of version 1 in today's layout. The detector keeps the probabilities that it gave."""
    parts = [
        part | {"families": families(fields["method"], part["edges"] == "flat")} for part in fields["parts"]
    ]
    return fields | {"format_version": FORMAT_VERSION, "parts": parts, "judges_as_version_1": True}
