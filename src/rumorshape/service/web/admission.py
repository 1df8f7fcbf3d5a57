"""`Admission`: bounds on the bytes that are held and the requests that wait, and the threads that score."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from rumorshape.kernels import threads
from rumorshape.readers.limits import MEGABYTE
from rumorshape.service.web.refusals import Refused

THREAD_NAME = "scoring"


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
    def expanded_bytes(self) -> int:
        return 8 * self.body_bytes

    @property
    def posts(self) -> int:
        return self.body_bytes // 16

    @property
    def held_bytes(self) -> int:
        """Of all bodies together."""
        return 8 * self.body_bytes


class Admission:
    """A body is read before its request asks for a thread, so a slow upload holds only its own bytes."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        workers = limits.workers or min(max(threads(None), 2), 4)
        self._pool = ThreadPoolExecutor(workers, THREAD_NAME)
        self._turn = asyncio.Semaphore(workers)
        self._places = workers + limits.queue
        self._held_bytes = 0

    async def answer(self, request: Request, work: Callable[[bytes], Response]) -> Response:
        self._check_size(int(request.headers.get("content-length", 0)))
        self._check_room()
        blocks: list[bytes] = []
        try:
            await self._receive(request, blocks)
            self._check_room()
            self._places -= 1
            try:
                async with self._turn:
                    if await request.is_disconnected():
                        raise ClientDisconnect
                    return await asyncio.wrap_future(self._pool.submit(work, b"".join(blocks)))
            finally:
                self._places += 1
        except ClientDisconnect:
            return Response(status_code=400)
        finally:
            self._held_bytes -= sum(map(len, blocks))

    async def _receive(self, request: Request, blocks: list[bytes]) -> None:
        limits, now = self._limits, asyncio.get_running_loop().time
        size, began = 0, now()
        try:
            async with asyncio.timeout(limits.grace_seconds) as deadline:
                async for block in request.stream():
                    blocks.append(block)
                    size += len(block)
                    self._held_bytes += len(block)
                    self._check_size(size)
                    self._check_room()
                    earned = began + size / limits.slowest_bytes_per_second
                    deadline.reschedule(min(earned, now()) + limits.grace_seconds)
        except TimeoutError:
            raise Refused(408, "The body came too slowly. Compress it, or send it again.") from None

    def _check_size(self, size: int) -> None:
        if size > self._limits.body_bytes:
            raise Refused(
                413,
                f"The body is over the limit of {self._limits.body_bytes / MEGABYTE:g} MB. Compress it, use "
                "`rumorshape score`, or start the service with a larger --max-body.",
            )

    def _check_room(self) -> None:
        if self._places <= 0 or self._held_bytes > self._limits.held_bytes:
            raise Refused(503, "The service is busy. Try again in a moment.", {"Retry-After": "1"})
