"""`write_report`: the queue as a page."""

from typing import TYPE_CHECKING, Any, Unpack

from rumorshape import write
from rumorshape.api.protection import protect_inputs
from rumorshape.api.reading import Location, Reading, read_partitions, takes_reading
from rumorshape.api.running import reading_for
from rumorshape.api.scoring import open_detector
from rumorshape.durations import Duration
from rumorshape.scoring import Rank, ScoreOptions

if TYPE_CHECKING:
    from rumorshape.detector import Detector


@takes_reading
def write_report(
    source: Any,
    output: Location,
    *,
    detector: "Detector | Location | None" = None,
    stories: Any = None,
    horizon: Duration | None = ScoreOptions.horizon,
    ahead: Duration = ScoreOptions.ahead,
    rank: Rank = ScoreOptions.rank,
    precision: float = ScoreOptions.precision,
    base_rate: float | None = ScoreOptions.base_rate,
    extrapolate: bool = ScoreOptions.extrapolate,
    reasons: bool = ScoreOptions.reasons,
    jobs: int | None = None,
    **reading: Unpack[Reading],
) -> None:
    """Write the queue and its charts as one HTML file. It takes `score`'s keywords and gives its numbers.

    >>> rs.write_report("examples/simulated.csv", "report.html", horizon="4h", ahead="1d")
    """
    from rumorshape import report

    options = ScoreOptions.among({**reading, **locals()})
    protect_inputs(output, source, detector, stories)
    write.check_writable(output)
    partitions = read_partitions(source, jobs, reading_for(stories, reading))
    page = report.render(partitions, open_detector(detector), options, stories=stories, jobs=jobs)
    with write.atomic(output) as partial:
        partial.write_text(page, encoding="utf-8")
