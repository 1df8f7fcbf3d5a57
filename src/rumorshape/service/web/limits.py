"""`Limits`: how much the service takes on."""

from dataclasses import dataclass

from rumorshape.kernels import threads
from rumorshape.readers.limits import MEGABYTE


@dataclass(frozen=True)
class Limits:
    body_bytes: int = 64 * MEGABYTE
    #: Requests that may wait for a thread.
    queue: int = 64
    #: Requests scored at once. None is one for each core, at least two and at most four.
    workers: int | None = None
    #: An upload may pause this long, and past it must average `slowest_bytes_per_second`.
    grace_seconds: float = 10.0
    slowest_bytes_per_second: int = 50_000

    @property
    def worker_count(self) -> int:
        return self.workers or min(max(threads(None), 2), 4)

    @property
    def expanded_bytes(self) -> int:
        return 8 * self.body_bytes

    @property
    def posts(self) -> int:
        return self.body_bytes // 16

    @property
    def held_bytes(self) -> int:
        """Of all bodies together."""
        return 8 * self.body_bytes
