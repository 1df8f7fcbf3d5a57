"""`Answers`: what a scoring thread does with a body."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from starlette.responses import HTMLResponse, Response

from rumorshape import report
from rumorshape.cascades import Cascades, simulation
from rumorshape.cascades.stories import joined
from rumorshape.detector import Detector
from rumorshape.readers import Upload, read_stories
from rumorshape.readers.limits import MEGABYTE
from rumorshape.scoring import ScoreOptions
from rumorshape.service.web.bodies import read_cascades, unwrapped
from rumorshape.service.web.limits import Limits
from rumorshape.service.web.problems import or_problem
from rumorshape.service.web.queries import ScoreQuery

#: The header that counts what was skipped or repaired, which `score` says on standard error.
READING = "Rumorshape-Reading"
#: A body up to this size is scored on one thread.
SMALL_BYTES = MEGABYTE


class Answers:
    def __init__(self, detector: Detector, limits: Limits, jobs: int | None) -> None:
        self._detector, self._limits, self._jobs = detector, limits, jobs

    def score(self, query: ScoreQuery, body: bytes) -> Response:
        options = query.scoring()
        cascades, stories, jobs = self._read(query, body)
        return _response(self._detector.queue(cascades, options, stories=stories, jobs=jobs), cascades)

    def score_together(self, requests: Sequence[tuple[ScoreQuery, bytes]]) -> list[Response]:
        """What each would get alone. Most of the cost of a small queue is the same for any number of rows."""
        responses: dict[int, Response] = {}
        alike: dict[ScoreOptions, dict[int, Cascades]] = {}
        for number, (query, body) in enumerate(requests):
            with suppress(Exception, pl.exceptions.PanicException):
                options, (cascades, stories, _) = query.scoring(), self._read(query, body)
                if stories is None:
                    alike.setdefault(options, {})[number] = cascades
        for options, group in alike.items():
            with suppress(Exception, pl.exceptions.PanicException):
                queues = self._queues(list(group.values()), options)
                responses |= zip(group, map(_response, queues, group.values()), strict=True)
        # Stories, and whatever failed above, are done alone, so that each problem goes to its own request.
        return [
            responses.get(number) or or_problem(partial(self.score, query), query, body, preview=False)
            for number, (query, body) in enumerate(requests)
        ]

    def report(self, query: ScoreQuery, body: bytes) -> Response:
        options = query.scoring()
        cascades, stories, jobs = self._read(query, body)
        return HTMLResponse(report.render(cascades, self._detector, options, stories=stories, jobs=jobs))

    def warm_up(self, *, reports: bool = True) -> None:
        """Compile every kernel and decode every model that a request could need."""
        events = simulation.simulate(4, 300, seed=0).collect()
        table = events.with_columns(story="cascade").write_csv().encode()
        for hours in self._detector.horizons:
            for edges in {part["edges"] for part in self._detector.describe()["parts"]}:
                self.score(
                    ScoreQuery(horizon=f"{hours:f}h", edges=edges, extrapolate=True, as_of="now"), table
                )
        self.score(ScoreQuery(edges="observed", stories=True), table)
        answer = self.report if reports else self.score
        answer(ScoreQuery(edges="observed"), events.drop("cascade").write_json().encode())

    def _queues(self, inputs: list[Cascades], options: ScoreOptions) -> list[pl.DataFrame]:
        """A row depends on its own cascade alone. For this call, each id begins with a mark of its input."""
        marks = [chr(ord("a") + number) for number in range(len(inputs))]
        whole, mark = joined(inputs), pl.Series(np.repeat(marks, list(map(len, inputs))))
        marked = replace(whole, info=whole.info.with_columns(cascade=mark + whole.ids))
        rows, ids = self._detector.queue(marked, options, jobs=1), pl.col("cascade").str
        parts = rows.with_columns(ids.slice(1), mark=ids.head(1)).partition_by(
            "mark", as_dict=True, include_key=False
        )
        return [parts[mark,] for mark in marks]

    def _read(self, query: ScoreQuery, body: bytes) -> tuple[Cascades, Any, int | None]:
        jobs = self._jobs if len(body) > SMALL_BYTES else 1
        events, stories = unwrapped(Upload(query.filename, body))
        cascades = read_cascades(events, query.reading(), query.observation(), self._limits, jobs)
        if query.stories == "link":
            return cascades, query.stories, jobs
        stories = stories or (events if query.stories else None)
        return cascades, None if stories is None else read_stories(stories), jobs


def _response(rows: pl.DataFrame, cascades: Cascades) -> Response:
    counts = {cause: entry.count for cause, entry in cascades.ledger.entries.items()}
    return Response(rows.write_json(), headers={READING: json.dumps(counts)}, media_type="application/json")
