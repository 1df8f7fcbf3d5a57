"""The answer to a request whose work failed."""

import logging
import traceback
from collections.abc import Callable
from typing import Any

import msgspec
import polars as pl
from starlette.responses import Response

from rumorshape import readers
from rumorshape.errors import DetectorFileError, InputError, LimitError, RumorshapeError
from rumorshape.service.web.queries import ReadQuery


def or_problem(
    work: Callable[[bytes], Response], query: ReadQuery, body: bytes, *, preview: bool
) -> Response:
    """With `preview`, the refusal of a table holds its first rows, so that a page can ask about them."""
    try:
        return work(body)
    except LimitError as error:
        return _problem(413, str(error))
    except InputError as error:
        if not preview:
            return _problem(400, str(error))
        first_rows = readers.preview(readers.Upload(query.filename, body), query.reading())
        return _problem(400, str(error), preview=first_rows)
    except RumorshapeError as error:
        return _problem(500 if isinstance(error, DetectorFileError) else 400, str(error))
    except (Exception, pl.exceptions.PanicException) as error:
        # Without its message, which could quote the request.
        where = "".join(traceback.format_tb(error.__traceback__))
        logging.getLogger("uvicorn.error").error(
            "A request failed with %s at\n%s", type(error).__name__, where
        )
        return _problem(500, "rumorshape failed on this input. The service's log says where.")


def _problem(status: int, detail: str, **more: Any) -> Response:
    content = msgspec.json.encode({"detail": detail.encode(errors="replace").decode(), **more})
    return Response(content, status, media_type="application/json")
