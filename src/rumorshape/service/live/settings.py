"""What a watch waits for, keeps and reports."""

import re
from dataclasses import dataclass, field

from rumorshape.cascades import Observation
from rumorshape.durations import Duration, to_hours
from rumorshape.readers import ReadOptions

SECOND = 1_000_000
HOUR = 3600 * SECOND
#: A time before every other, far enough from the end of 64 bits to subtract from.
NEVER = -(2**61)


@dataclass(frozen=True)
class Settings:
    #: How far behind the stream's clock a post may arrive. Results wait this long for such posts.
    lateness: Duration = "5m"
    #: How long a root is kept if nobody reshares it.
    keep_roots: Duration = "24h"
    #: The most posts in memory. Past it, the slowest cascades give up theirs.
    max_posts: int = 10_000_000
    #: The smallest cascade that gets a result. None is the smallest that the detector can judge.
    min_posts: int | None = None

    precision: float = 0.8
    base_rate: float | None = None
    extrapolate: bool = False
    reasons: bool = True
    jobs: int | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    observation: Observation = field(default_factory=Observation)

    def __post_init__(self) -> None:
        _ = self.lateness_us, self.keep_roots_us

    @property
    def lateness_us(self) -> int:
        if not self.lateness or re.fullmatch(r"0+[smhd]?", str(self.lateness)):
            return 0
        return round(to_hours(self.lateness, "--lateness") * HOUR)

    @property
    def keep_roots_us(self) -> int:
        return round(to_hours(self.keep_roots, "--keep-roots") * HOUR)
