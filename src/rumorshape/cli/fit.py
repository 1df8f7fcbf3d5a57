"""``rumorshape fit``"""

from functools import partial
from typing import Annotated, Any, Literal

from typer import Option

import rumorshape as rs
from rumorshape.cli import options
from rumorshape.cli.delivery import deliver_from


@options.reads
def fit(
    inputs: options.Inputs,
    output: options.Output = None,
    model: Annotated[Literal["si", "seiz"], Option(help="The epidemic model.")] = "seiz",
    horizon: options.Horizon = None,
    stories: options.Stories = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    **reading: Any,
) -> None:
    """Fit an epidemic model to each cascade's growth, by default over its first 240 hours."""
    deliver_from(
        partial(rs.fit, inputs, model, horizon=horizon, stories=stories, jobs=jobs, **reading),
        output,
        scheduler,
    )
