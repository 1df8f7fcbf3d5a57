"""The command that writes the HTML report."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import rumorshape as rs
from rumorshape.cli import options, terminal


@options.reads
def report(
    inputs: options.Inputs,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The HTML file to write.")],
    detector: options.DetectorFile = None,
    horizon: options.Horizon = None,
    stories: options.Stories = None,
    precision: options.Precision = 0.8,
    base_rate: options.BaseRate = None,
    extrapolate: options.Extrapolate = False,
    jobs: options.Jobs = None,
    **reading: Any,
) -> None:
    """Write the queue, with reasons and charts, as one HTML file that works offline."""
    rs.write_report(
        inputs,
        output,
        detector=detector,
        horizon=horizon,
        stories=stories,
        precision=precision,
        base_rate=base_rate,
        extrapolate=extrapolate,
        jobs=jobs,
        **reading,
    )
    terminal.say(f"Wrote {output}.")
