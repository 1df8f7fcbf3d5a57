"""`ScoreOptions`: what a user asks of the queue. Each interface builds one, and the rest take it whole."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args

from rumorshape.checks import check_choice, check_flag
from rumorshape.durations import Duration, to_hours
from rumorshape.errors import OptionError

Rank = Literal["priority", "suspicion"]

LONGEST_AHEAD_DAYS = 3650


@dataclass(frozen=True, kw_only=True)
class ScoreOptions:
    """`score`'s keywords as one object. Each field's metadata is its help on the command line and over HTTP.

    >>> rs.ScoreOptions(ahead="12h").ahead_hours
    12.0
    """

    horizon: Duration | None = field(
        default=None,
        metadata={"metavar": "DURATION", "help": "Use only this long after each root: 30m, 4h, 10d."},
    )
    ahead: Duration = field(
        default="3d", metadata={"metavar": "DURATION", "help": "Forecast the posts to come within this long."}
    )
    rank: Rank = field(
        default="priority",
        metadata={
            "metavar": "ORDER",
            "help": "priority: suspicion times the posts to come. suspicion: the probability alone.",
        },
    )
    precision: float = field(
        default=0.8,
        metadata={"metavar": "SHARE", "help": "Give only verdicts that were right this often in tests."},
    )
    base_rate: float | None = field(
        default=None,
        metadata={"metavar": "SHARE", "help": "The share of the suspect label in your data, such as 0.05."},
    )
    extrapolate: bool = field(
        default=False, metadata={"help": "Give probabilities to cascades that are out of scope too."}
    )
    reasons: bool = field(default=True, metadata={"help": "Say why each row is where it is."})
    show_text: bool = field(
        default=False, metadata={"help": "Add each root's author and opening words, for display only."}
    )

    def __post_init__(self) -> None:
        if self.horizon is not None:
            to_hours(self.horizon)
        if self.ahead_hours > LONGEST_AHEAD_DAYS * 24:
            raise OptionError(f"--ahead is {self.ahead!r}. Give at most {LONGEST_AHEAD_DAYS}d, such as 3d.")
        check_choice("--rank", self.rank, get_args(Rank))
        if not (isinstance(self.precision, Real) and 0 < self.precision <= 1):
            raise OptionError(
                f"--precision is {self.precision!r}. Give a share above 0 and up to 1, such as 0.8."
            )
        if not (self.base_rate is None or (isinstance(self.base_rate, Real) and 0 < self.base_rate < 1)):
            raise OptionError(
                f"--base-rate is {self.base_rate!r}. Give a share between 0 and 1, such as 0.05."
            )
        for name in ("extrapolate", "reasons", "show_text"):
            check_flag(name, getattr(self, name))

    @classmethod
    def among(cls, keywords: Mapping[str, Any]) -> "ScoreOptions":
        """The options among a function's keywords."""
        return cls(**{it.name: keywords[it.name] for it in fields(cls) if it.name in keywords})

    @property
    def horizon_hours(self) -> float:
        return math.inf if self.horizon is None else to_hours(self.horizon)

    @property
    def ahead_hours(self) -> float:
        return to_hours(self.ahead, "--ahead")


def checked_options(options: ScoreOptions) -> ScoreOptions:
    if not isinstance(options, ScoreOptions):
        raise OptionError(f"options is {options!r}. Give rs.ScoreOptions(...), with `score`'s keywords.")
    return options


def names_bundled(detector: str | PathLike[str]) -> bool:
    """The word ``bundled`` means the bundled detector, unless a file has that name."""
    return str(detector) == "bundled" and not Path(detector).exists()
