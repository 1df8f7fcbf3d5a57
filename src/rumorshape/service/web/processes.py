"""`Processes`: small requests, scored outside the service's own process.

A small request is nearly all Python, so threads would only take turns at it.
"""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue

import polars as pl
from starlette.responses import JSONResponse, Response

from rumorshape.detector import Detector
from rumorshape.progress import notes
from rumorshape.service.web.answers import SMALL_BYTES, Answers
from rumorshape.service.web.limits import Limits
from rumorshape.service.web.problems import or_problem
from rumorshape.service.web.queries import ScoreQuery


class Processes:
    """They start at the first small request. Until one is ready, `answers` does its work."""

    def __init__(self, answers: Answers, detector: Detector, limits: Limits) -> None:
        self._answers, self._detector, self._limits = answers, detector, limits
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        self._vacancies = threading.Semaphore(limits.worker_count)

    def score(self, query: ScoreQuery, body: bytes) -> Response:
        if len(body) <= SMALL_BYTES:
            while self._vacancies.acquire(blocking=False):
                threading.Thread(target=self._start, daemon=True).start()
            with suppress(Empty):
                return self._ask(self._idle.get_nowait(), query, body)
        return self._answers.score(query, body)

    def _ask(self, process: Connection, query: ScoreQuery, body: bytes) -> Response:
        try:
            process.send((query, body))
            response: Response = process.recv()
        except (EOFError, OSError):
            self._vacancies.release()
            detail = "The process that had this request has ended. Try again."
            return JSONResponse({"detail": detail}, 503, {"Retry-After": "1"})
        self._idle.put(process)
        return response

    def _start(self) -> None:
        # On a small table, Polars spends more on handing work to its threads than they save. It reads this
        # variable once, so this process must have its own threads first.
        pl.thread_pool_size()
        os.environ["POLARS_MAX_THREADS"] = "1"
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        with theirs:
            context.Process(target=_work, args=(theirs, self._detector, self._limits), daemon=True).start()
        with suppress(EOFError):
            ours.recv()
            self._idle.put(ours)


def _work(service: Connection, detector: Detector, limits: Limits) -> None:
    """Answer until the service ends, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    notes.disabled = True  # they can quote a request
    answers = Answers(detector, limits, jobs=1)
    answers.warm_up(reports=False)
    with suppress(EOFError, OSError):
        service.send("ready")
        while True:
            query, body = service.recv()
            service.send(or_problem(partial(answers.score, query), query, body, preview=False))
