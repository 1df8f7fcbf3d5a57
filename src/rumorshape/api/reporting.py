"""`write_report`: the queue as a page."""

from typing import TYPE_CHECKING, Any

from rumorshape import write
from rumorshape.api.reading import Location, read_with
from rumorshape.api.scoring import open_detector
from rumorshape.readers import read_stories

if TYPE_CHECKING:
    from rumorshape.detector import Detector


def write_report(
    source: Any,
    output: Location,
    *,
    detector: "Detector | Location | None" = None,
    stories: Any = None,
    **options: Any,
) -> None:
    """Write the queue and its charts as one HTML file. It takes `score`'s options and gives its numbers."""
    from rumorshape import report

    write.check_writable(output)
    opened, told = open_detector(detector), None if stories is None else read_stories(stories)
    page = report.render(read_with(source, None, options), opened, stories=told, **options)
    with write.atomic(output) as partial:
        partial.write_text(page, encoding="utf-8")
