"""Writing a chart to a file, by the file's suffix."""

import os
from pathlib import Path
from typing import Any

from rumorshape import write
from rumorshape.charts import embed
from rumorshape.errors import OutputError

_OPTIONS: dict[str, dict[str, float]] = {".png": {"scale_factor": 2}, ".svg": {}, ".pdf": {}}


def check_chart_path(path: str | os.PathLike[str]) -> None:
    """Refuse a path that `save_chart` could not write. Call this early, so that long work is not wasted."""
    if Path(path).suffix.lower() not in _OPTIONS:
        raise OutputError(f"Cannot tell a format from the name {path}. End it in {', '.join(_OPTIONS)}.")
    write.check_writable(path)
    embed.check_address_space()


def save_chart(chart: Any, path: str | os.PathLike[str]) -> None:
    check_chart_path(path)
    suffix = Path(path).suffix.lower()
    with write.atomic(path) as partial:
        chart.save(partial, format=suffix[1:], **_OPTIONS[suffix])
