"""The options of `score` as query parameters, and the shapes of the answers, for OpenAPI."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from rumorshape.cascades import Observation
from rumorshape.cascades.observation import EarlyPosts
from rumorshape.detector import STATUSES, Detector
from rumorshape.durations import to_hours
from rumorshape.events import Edges
from rumorshape.readers import FORMATS, ReadOptions


class ReportQuery(BaseModel):
    # A misspelt option would otherwise give a plausible answer to another question.
    model_config = ConfigDict(extra="forbid")

    horizon: str | None = Field(default=None, description="Use only this long after each root: 30m, 4h, 10d.")
    stories: bool = Field(default=False, description="One row per story, from the body's `story` column.")
    precision: float = Field(
        default=0.8, description="Give a verdict only where its held-out precision reaches this."
    )
    base_rate: float | None = Field(default=None, description="The share of the suspect label in your data.")
    extrapolate: bool = Field(
        default=False, description="Give probabilities to cascades that are out of scope too."
    )

    filename: str = Field(
        default="upload",
        pattern=r"^[^/\\\x00-\x1f]{1,255}$",
        description="What to call the body. It is never opened.",
    )
    format: str | None = Field(default=None, description=f"In place of recognition: {', '.join(FORMATS)}.")
    column: list[Annotated[str, Field(pattern="=")]] = Field(
        default=[], description="ROLE=NAME, as in post=tweet."
    )
    time_unit: str | None = Field(
        default=None, description="The unit of numeric times: ns, us, ms, s, min, h or d."
    )
    date_order: Literal["day-first", "month-first"] | None = Field(
        default=None, description="How to read 01/02/2024."
    )
    skip_damaged: bool = Field(default=False, description="Count damaged JSON lines and carry on.")
    as_of: str | None = Field(default=None, description="When observation ended: ISO 8601, or `now`.")
    since: str | None = Field(
        default=None, description="When observation began. Older roots are out of scope."
    )
    edges: Edges | None = Field(default=None, description="Whether the trees are real or imposed.")
    early_posts: EarlyPosts = Field(
        default="clamp", description="What to do with posts dated before their root."
    )

    def reading(self) -> ReadOptions:
        pairs = (pair.partition("=") for pair in self.column)
        return ReadOptions(
            format=self.format,
            time_unit=self.time_unit,
            columns={role.strip().lower(): name for role, _, name in pairs},
            date_order=self.date_order,
            skip_damaged=self.skip_damaged,
        )

    def observation(self) -> Observation:
        return Observation(_moment(self.as_of), _moment(self.since), self.edges, self.early_posts)

    def scoring(self) -> dict[str, Any]:
        if self.horizon is not None:
            to_hours(self.horizon)
        return self.model_dump(include={"horizon", "precision", "base_rate", "extrapolate", "reasons"})


class ScoreQuery(ReportQuery):
    reasons: bool = Field(default=True, description="Fill in `why`.")


def _moment(text: str | None) -> str | None:
    """A plus sign that was not escaped arrives as a space: 12:00:00 02:00."""
    before, space, zone = (text or "").rpartition(" ")
    return f"{before}+{zone}" if space and ":" in before and zone[:1].isdecimal() else text


class Problem(BaseModel):
    detail: str = Field(description="The cause and the fix, as the command line words them.")


def row_model(detector: Detector) -> type[BaseModel]:
    probabilities: dict[str, Any] = {f"p_{label}": (float | None, ...) for label in detector.labels}
    return create_model(
        "Row",
        __doc__="A row of `score`. With stories, `story` takes the place of `cascade`.",
        cascade=(str, ...),
        posts=(int, ...),
        hours=(float, ...),
        edges=(Edges, ...),
        status=(str, Field(json_schema_extra={"enum": [*STATUSES]})),
        **probabilities,
        likely=(str | None, ...),
        verdict=(str, ...),
        why=(str | None, ...),
        base_rate=(float, ...),
    )
