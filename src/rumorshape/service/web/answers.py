"""`Answers`: what a scoring thread does with a body."""

import json
from typing import Any

from starlette.responses import HTMLResponse, Response

from rumorshape import report
from rumorshape.cascades import Cascades, simulation
from rumorshape.detector import Detector
from rumorshape.readers import Upload, read_stories
from rumorshape.readers.limits import MEGABYTE
from rumorshape.service.web.bodies import read_cascades, unwrapped
from rumorshape.service.web.limits import Limits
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
        rows = self._detector.queue(cascades, options, stories=stories, jobs=jobs)
        counts = {cause: entry.count for cause, entry in cascades.ledger.entries.items()}
        return Response(
            rows.write_json(), headers={READING: json.dumps(counts)}, media_type="application/json"
        )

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

    def _read(self, query: ScoreQuery, body: bytes) -> tuple[Cascades, Any, int | None]:
        jobs = self._jobs if len(body) > SMALL_BYTES else 1
        events, stories = unwrapped(Upload(query.filename, body))
        cascades = read_cascades(events, query.reading(), query.observation(), self._limits, jobs)
        if query.stories == "link":
            return cascades, query.stories, jobs
        stories = stories or (events if query.stories else None)
        return cascades, None if stories is None else read_stories(stories), jobs
