"""The routes."""

from collections.abc import Callable
from functools import partial
from importlib import metadata, resources
from typing import Annotated, Any

import jinja2
from fastapi import FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from starlette.responses import HTMLResponse, Response

from rumorshape import report
from rumorshape.charts import embed
from rumorshape.detector import Detector
from rumorshape.readers.limits import MEGABYTE
from rumorshape.service.web.admission import Admission, Limits
from rumorshape.service.web.answers import Answers, or_problem
from rumorshape.service.web.guard import Access, Guard
from rumorshape.service.web.queries import Problem, ReportQuery, ScoreQuery, row_model
from rumorshape.service.web.refusals import Refused

_PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": description}
    for status, description in {
        400: "The input, an option's value or the Host header cannot be used.",
        401: "The token is missing or wrong.",
        403: "The request came from another site's page.",
        408: "The body came too slowly.",
        413: "The body, or what it expands to, is past a limit.",
        415: "The body is a form.",
        422: "A query parameter is unknown or of the wrong type.",
        503: "Too many requests are waiting.",
    }.items()
}
_BODY = {
    "description": "Any file that `score` reads, or JSON events. The bytes tell the format.",
    "required": True,
    "content": {
        "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
        "application/json": {
            "schema": {"type": "array", "items": {"type": "object", "required": ["time"]}},
            "example": [
                {"post": "a", "parent": None, "user": "u1", "time": "2024-05-01T12:00:00Z"},
                {"post": "b", "parent": "a", "user": "u2", "time": "2024-05-01T12:03:10Z"},
            ],
        },
    },
}
_ON_LOOPBACK, _USUAL = Access(), Limits()


def create_app(
    detector: Detector, access: Access = _ON_LOOPBACK, limits: Limits = _USUAL, jobs: int | None = None
) -> FastAPI:
    """An ASGI application that is ready to answer: its kernels are compiled when this returns."""
    answers, admission = Answers(detector, limits, jobs), Admission(limits)
    answers.warm_up()
    version, described = metadata.version("rumorshape"), detector.describe()
    # FastAPI's documentation pages load their scripts from a CDN, and its telemetry would export requests.
    app = FastAPI(
        title="rumorshape",
        version=version,
        summary="Which rumors to check first, from how they spread. A score is a reason to look, not proof.",
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.add_middleware(Guard, access=access)
    app.add_exception_handler(RequestValidationError, _refuse_query)
    posted: dict[str, Any] = {"requestBody": _BODY, "security": [{"bearer": []}] if access.token else []}
    page, policy = _upload_page(described["name"], access, limits)

    async def answer(request: Request, work: Callable[[bytes], Response]) -> Response:
        if request.headers.get("content-type", "").lower().startswith("multipart/"):
            raise Refused(
                415, "Send the file itself as the body, as curl --data-binary @FILE does, not a form."
            )
        return await admission.answer(request, partial(or_problem, work))

    rows = list[row_model(detector)]  # type: ignore[misc, valid-type]

    @app.post("/score", response_model=rows, responses=_PROBLEMS, openapi_extra=posted, operation_id="score")
    async def score(request: Request, query: Annotated[ScoreQuery, Query()]) -> Response:
        """Rank the body's cascades, most suspect first."""
        return await answer(request, partial(answers.score, query))

    @app.post(
        "/report",
        response_class=HTMLResponse,
        responses=_PROBLEMS,
        openapi_extra=posted,
        operation_id="report",
    )
    async def write_report(request: Request, query: Annotated[ReportQuery, Query()]) -> Response:
        """The body's report, as one HTML file that works offline."""
        return await answer(request, partial(answers.report, query))

    @app.get("/health", operation_id="health")
    async def health(request: Request) -> dict[str, Any]:
        """Whether the service is up and, for those who may use it, with which detector."""
        if not access.authorises(request.headers):
            return {"status": "ok"}
        about = {name: described[name] for name in ("name", "method", "trained_on", "suspect", "horizons")}
        return {"status": "ok", "version": version, "detector": about | {"labels": detector.labels}}

    @app.get("/", include_in_schema=False)
    async def upload() -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": policy})

    app.openapi()["components"]["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
    return app


def _refuse_query(_request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    fault = error.errors()[0]
    name = fault["loc"][1]
    if fault["type"] == "extra_forbidden":
        detail = f"There is no option {name!r}. The options are {', '.join(ScoreQuery.model_fields)}."
    else:
        advice = {"column": "Give ROLE=NAME", "filename": "Give a name without a folder"}.get(
            name, fault["msg"]
        )
        detail = f"{name} is {fault['input']!r}. {advice}."
    return Refused(422, detail).response


def _upload_page(detector: str, access: Access, limits: Limits) -> tuple[str, str]:
    """The page and its Content-Security-Policy, which the report in its frame inherits."""
    template, script = (
        resources.files(__package__).joinpath(name).read_text("utf-8")
        for name in ("upload.html", "upload.js")
    )
    page = jinja2.Environment(autoescape=True).from_string(template)
    return (
        page.render(
            script=script,
            detector=detector,
            needs_token=bool(access.token),
            megabytes=limits.body_bytes / MEGABYTE,
        ),
        f"{embed.policy(script, *report.scripts())}; connect-src 'self'",
    )
