"""``rumorshape score``"""

from functools import partial
from typing import Annotated, Any

from typer import Option

import rumorshape as rs
from rumorshape.cli import options, terminal
from rumorshape.cli.delivery import deliver_from


@options.reads
def score(
    inputs: options.Inputs,
    output: options.Output = None,
    detector: options.DetectorFile = None,
    horizon: options.Horizon = None,
    stories: options.Stories = None,
    precision: options.Precision = 0.8,
    base_rate: options.BaseRate = None,
    extrapolate: options.Extrapolate = False,
    reasons: Annotated[bool, Option(help="Fill the why column. Bulk runs are faster without.")] = True,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    **reading: Any,
) -> None:
    """Rank cascades by how much they spread like false rumors, most suspect first."""
    from rumorshape.api.scoring import open_detector

    opened = open_detector(detector)
    deliver_from(
        partial(
            rs.score,
            inputs,
            detector=opened,
            horizon=horizon,
            stories=stories,
            precision=precision,
            base_rate=base_rate,
            extrapolate=extrapolate,
            reasons=reasons,
            jobs=jobs,
            **reading,
        ),
        output,
        scheduler,
        partial(terminal.show_queue, suspect=opened.suspect),
    )
