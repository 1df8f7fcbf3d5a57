"""`Processes`: small requests, scored outside the service's own process.

A small request is nearly all Python, so threads would only take turns at it.
"""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import Future
from contextlib import redirect_stdout, suppress
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue

import polars as pl
from starlette.responses import JSONResponse, Response

from rumorshape.detector import Detector
from rumorshape.progress import notes
from rumorshape.service.web.answers import SMALL_BYTES, Answers
from rumorshape.service.web.limits import Limits
from rumorshape.service.web.queries import ScoreQuery

#: Waiting requests that a process takes at once.
_MOST_TOGETHER = 16
_READY = "ready"

_Waiting = tuple[ScoreQuery, bytes, Future[Response]]


class Processes:
    """They start at the first small request, and one that ends is replaced at the next."""

    def __init__(self, detector: Detector, limits: Limits) -> None:
        self._detector, self._limits = detector, limits
        self._waiting: SimpleQueue[_Waiting] = SimpleQueue()
        self._vacancies = threading.Semaphore(limits.worker_count)
        self._ready: set[Connection] = set()
        self._lock = threading.Lock()  # so that no request joins the queue as the last process leaves

    def submit(self, query: ScoreQuery, body: bytes) -> Future[Response] | None:
        """The answer to come, or None if the body is large or no process is ready."""
        if len(body) > SMALL_BYTES:
            return None
        while self._vacancies.acquire(blocking=False):
            threading.Thread(target=self._keep_one, daemon=True).start()
        with self._lock:
            if not self._ready:
                return None
            answer: Future[Response] = Future()
            self._waiting.put((query, body, answer))
        return answer

    def _keep_one(self) -> None:
        """Start a process, and feed it for as long as it lives."""
        with _start() as process:
            try:
                process.send((self._detector, self._limits))
                process.recv()
            except (EOFError, OSError):
                return  # another would fail to start too
            self._ready.add(process)
            taken: list[_Waiting] = []
            with suppress(EOFError, OSError):
                while True:
                    taken = _uncancelled([self._waiting.get(), *self._take(_MOST_TOGETHER - 1)])
                    process.send([(query, body) for query, body, _ in taken])
                    for (*_, answer), response in zip(taken, process.recv(), strict=True):
                        answer.set_result(response)
            with self._lock:
                self._ready.remove(process)
                taken += _uncancelled(self._take(0 if self._ready else self._waiting.qsize()))
        self._vacancies.release()
        for *_, answer in taken:
            detail = "The process that had this request has ended. Try again."
            answer.set_result(JSONResponse({"detail": detail}, 503, {"Retry-After": "1"}))

    def _take(self, most: int) -> list[_Waiting]:
        taken: list[_Waiting] = []
        with suppress(Empty):
            while len(taken) < most:
                taken.append(self._waiting.get_nowait())
        return taken


def _start() -> Connection:
    # On a small table, Polars spends more on handing work to its threads than they save. It reads this
    # variable once, so this process must have its own threads first.
    pl.thread_pool_size()
    os.environ["POLARS_MAX_THREADS"] = "1"
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with theirs:
        context.Process(target=_work, args=(theirs,), daemon=True).start()
    return ours


def _uncancelled(requests: list[_Waiting]) -> list[_Waiting]:
    """From here on, they cannot be cancelled."""
    return [request for request in requests if request[2].set_running_or_notify_cancel()]


def _work(service: Connection) -> None:
    """Answer until the service ends, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    notes.disabled = True  # they can quote a request
    with suppress(EOFError, OSError), redirect_stdout(None):
        detector, limits = service.recv()
        answers = Answers(detector, limits, jobs=1)
        answers.warm_up(reports=False)
        service.send(_READY)
        while True:
            service.send(answers.score_together(service.recv()))
