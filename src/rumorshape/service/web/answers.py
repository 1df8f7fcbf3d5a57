"""`Answers`: what a scoring thread does with a body."""

import json
import logging
import traceback
from collections.abc import Callable

import polars as pl
from starlette.responses import HTMLResponse, JSONResponse, Response

from rumorshape import report
from rumorshape.cascades import Cascades, simulation
from rumorshape.detector import Detector
from rumorshape.errors import DetectorFileError, LimitError, RumorshapeError
from rumorshape.readers import Upload, read_stories
from rumorshape.readers.limits import MEGABYTE
from rumorshape.service.web.admission import Limits
from rumorshape.service.web.bodies import read_cascades, unwrapped
from rumorshape.service.web.queries import ReportQuery, ScoreQuery

#: The header that counts what was skipped or repaired, which `score` says on standard error.
READING = "Rumorshape-Reading"


class Answers:
    def __init__(self, detector: Detector, limits: Limits, jobs: int | None) -> None:
        self._detector, self._limits, self._jobs = detector, limits, jobs

    def score(self, query: ScoreQuery, body: bytes) -> Response:
        options = query.scoring()
        cascades, stories, jobs = self._read(query, body)
        rows = self._detector.score(cascades, stories=stories, jobs=jobs, **options)
        counts = {cause: entry.count for cause, entry in cascades.ledger.entries.items()}
        return Response(
            rows.write_json(), headers={READING: json.dumps(counts)}, media_type="application/json"
        )

    def report(self, query: ReportQuery, body: bytes) -> Response:
        options = query.scoring()
        cascades, stories, jobs = self._read(query, body)
        return HTMLResponse(report.render(cascades, self._detector, stories=stories, jobs=jobs, **options))

    def warm_up(self) -> None:
        """Compile every kernel and decode every model that a request could need."""
        events = simulation.simulate(4, 300, seed=0).collect()
        table = events.with_columns(story="cascade").write_csv().encode()
        for hours in self._detector.horizons:
            for edges in {part["edges"] for part in self._detector.describe()["parts"]}:
                self.score(
                    ScoreQuery(horizon=f"{hours:f}h", edges=edges, extrapolate=True, as_of="now"), table
                )
        self.score(ScoreQuery(edges="observed", stories=True), table)
        self.report(ReportQuery(edges="observed"), events.drop("cascade").write_json().encode())

    def _read(self, query: ReportQuery, body: bytes) -> tuple[Cascades, pl.DataFrame | None, int | None]:
        jobs = self._jobs if len(body) > MEGABYTE else 1
        events, stories = unwrapped(Upload(query.filename, body))
        cascades = read_cascades(events, query.reading(), query.observation(), self._limits, jobs)
        stories = stories or (events if query.stories else None)
        return cascades, None if stories is None else read_stories(stories), jobs


def or_problem(work: Callable[[bytes], Response], body: bytes) -> Response:
    try:
        return work(body)
    except RumorshapeError as error:
        status = (
            413 if isinstance(error, LimitError) else 500 if isinstance(error, DetectorFileError) else 400
        )
        return JSONResponse({"detail": str(error).encode(errors="replace").decode()}, status)
    except (Exception, pl.exceptions.PanicException) as error:
        # Without its message, which could quote the request.
        where = "".join(traceback.format_tb(error.__traceback__))
        logging.getLogger("uvicorn.error").error(
            "A request failed with %s at\n%s", type(error).__name__, where
        )
        return JSONResponse({"detail": "rumorshape failed on this input. The service's log says where."}, 500)
