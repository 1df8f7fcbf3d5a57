"""``rumorshape train``"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import rumorshape as rs
from rumorshape.cli import options, terminal


@options.reads
def train(
    inputs: options.Inputs,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The detector file to write.")],
    labels: options.Labels = None,
    stories: options.LabelStories = None,
    method: options.Method = "shape",
    history: options.History = True,
    same_period: options.SamePeriod = False,
    suspect: options.Suspect = "false",
    horizon: Annotated[
        list[str] | None,
        Option(metavar="DURATION", help="A horizon to learn. Repeatable. Default: eight, from 15m to 240h."),
    ] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    **reading: Any,
) -> None:
    """Learn a detector from labelled cascades. With no labels, adapt only the forecast to your platform."""
    from rumorshape.detector import history_path
    from rumorshape.write import check_writable

    check_writable(output)
    detector = rs.train(
        inputs,
        labels,
        stories=stories,
        method=method,
        history="same-period" if history and same_period else history,
        suspect=suspect,
        horizons=horizon or None,
        seed=seed,
        jobs=jobs,
        **reading,
    )
    detector.save(output)
    print(terminal.printable(str(detector)))
    terminal.say(f"Wrote {output}.")
    if detector.describe()["history"] == "present":
        terminal.say(f"Wrote {history_path(output)}, which is personal data. Share the detector without it.")
