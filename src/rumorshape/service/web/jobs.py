"""`Job`: how far a request's work has come, for the page that waits for it and may cancel it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from starlette.responses import Response

from rumorshape import progress
from rumorshape.errors import RumorshapeError

#: The header in which a page names its request, so that it can ask about it.
HEADER = "Rumorshape-Job"


class Cancelled(RumorshapeError):
    """The client has gone. Work learns of it when it next reports progress."""


class Job:
    def __init__(self) -> None:
        self._cancelled = False
        self.step: dict[str, Any] = {"description": "Waiting for its turn"}

    def cancel(self) -> None:
        self._cancelled = True

    def run(self, work: Callable[[bytes], Response], body: bytes) -> Response:
        self._stop_if_cancelled()
        self.step = {}
        restore = progress.display.set(self._task)
        try:
            return work(body)
        finally:
            progress.display.reset(restore)

    def _stop_if_cancelled(self) -> None:
        if self._cancelled:
            raise Cancelled("The request was cancelled.")

    @contextmanager
    def _task(self, description: str, total: float | None) -> Iterator[progress.Advance]:
        outer, done = self.step, 0.0

        def advance(amount: float) -> None:
            nonlocal done
            self._stop_if_cancelled()
            done += amount
            self.step = {"description": description, "share": done / total if total else None}

        advance(0)
        yield advance
        self.step = outer
