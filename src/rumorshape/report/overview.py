"""What the top of the page says of the result, the input and the detector."""

from pathlib import PurePath
from typing import Any

import polars as pl

from rumorshape.cascades import Cascades
from rumorshape.cascades.inspection import Inspection
from rumorshape.detector import UNDECIDED, Detector

_INPUTS_LISTED = 20


def result(queue: pl.DataFrame, detector: Detector) -> dict[str, Any]:
    """How many rows of a `Listing`'s queue came to each end."""
    in_scope, outside = queue.filter(status="ok"), queue.filter(pl.col("status") != "ok")
    score = pl.col("p").list.get(detector.labels.index(detector.suspect))
    flagged, undecided = (
        in_scope.filter(verdict=verdict).height for verdict in (detector.suspect, UNDECIDED)
    )
    return {
        "total": queue.height,
        "raised": in_scope.filter(score > pl.col("base_rate")).height,
        "flagged": flagged,
        "undecided": undecided,
        "other": in_scope.height - flagged - undecided,
        "outside": outside.group_by("status").len().sort("len", "status", descending=[True, False]).rows(),
    }


def reading(cascades: Cascades) -> dict[str, Any]:
    """`inspect`'s account. A report is passed around, so it names files without the folders they were in."""
    found = Inspection.of(cascades)
    paths = sorted({source.name for source in found.inputs}, key=len, reverse=True)

    def short(text: str) -> str:
        path = next((path for path in paths if path in text), None)
        text = text if path is None else text.replace(path, PurePath(path).name or path)
        return text.encode(errors="replace").decode()

    return {
        "cascades": found.cascades,
        "posts": found.posts,
        "inputs": [(short(source.name), source) for source in found.inputs[:_INPUTS_LISTED]],
        "more_inputs": max(0, len(found.inputs) - _INPUTS_LISTED),
        "counts": [(entry.count, cause, short(entry.example)) for cause, entry in found.counts.items()],
    }


def accuracy(detector: Detector, scores: pl.DataFrame) -> dict[str, Any]:
    """The detector's held-out figures, with how many of `scores` each of its parts gave."""
    described = detector.describe()
    in_scope = scores.filter(status="ok")
    used = {(hours, edges): count for hours, edges, count in in_scope.group_by("hours", "edges").len().rows()}
    parts = [part | {"used": used.get((part["hours"], part["edges"]), 0)} for part in described["parts"]]
    main = max(parts, key=lambda part: (part["used"], part["hours"]))
    return described | {"parts": parts, "main": main}


def seen_in_training(cascades: Cascades, rows: pl.DataFrame, detector: Detector, **options: Any) -> int:
    """How many of `rows` measure exactly as a training cascade did. A detector keeps no ids to go by."""
    # Out of scope, cascades of a post or two are alike by chance.
    positions = rows.filter(status="ok")["position"].to_numpy()
    if len(positions) == 0:
        return 0
    return int((detector.novelty(cascades.take(positions), **options)["distance"] == 0).sum())
