"""The commands that measure cascades, learn from them and score them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

import rumorshape as rs
from rumorshape.cli import options, terminal

Scheduler = Annotated[
    str | None,
    Option(
        metavar="ADDRESS", help="Run on this Dask cluster. -o may then be a folder, for partitioned Parquet."
    ),
]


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
    scheduler: Scheduler = None,
    **reading: Any,
) -> None:
    """Rank cascades by how much they spread like false rumors, most suspect first."""
    from rumorshape.api import open_detector

    opened = open_detector(detector)
    _deliver(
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


@options.reads
def train(
    inputs: options.Inputs,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The detector file to write.")],
    labels: options.Labels = None,
    method: options.Method = "shape",
    history: options.History = True,
    suspect: options.Suspect = "false",
    horizon: Annotated[
        list[str] | None,
        Option(metavar="DURATION", help="A horizon to learn. Repeatable. Default: seven, from 1h to 240h."),
    ] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    **reading: Any,
) -> None:
    """Learn a detector from labelled cascades."""
    from rumorshape.write import check_writable

    check_writable(output)
    detector = rs.train(
        inputs,
        labels,
        method=method,
        history=history,
        suspect=suspect,
        horizons=horizon,
        seed=seed,
        jobs=jobs,
        **reading,
    )
    detector.save(output)
    terminal.say(f"Wrote {output}.")


@options.reads
def fit(
    inputs: options.Inputs,
    output: options.Output = None,
    model: Annotated[Literal["si", "seiz"], Option(help="The epidemic model.")] = "seiz",
    horizon: options.Horizon = None,
    stories: options.Stories = None,
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
    **reading: Any,
) -> None:
    """Fit an epidemic model to each cascade's growth, by default over its first 240 hours."""
    _deliver(
        partial(rs.fit, inputs, model, horizon=horizon, stories=stories, jobs=jobs, **reading),
        output,
        scheduler,
    )


@options.reads
def features(
    inputs: options.Inputs,
    output: options.Output = None,
    set: Annotated[
        str, Option(metavar="NAME", help="graph, timing, structure, si, seiz, paper, shape or all.")
    ] = "all",
    horizon: options.Horizon = None,
    jobs: options.Jobs = None,
    scheduler: Scheduler = None,
    **reading: Any,
) -> None:
    """Measure each cascade: one column per feature."""
    _deliver(
        partial(rs.extract_features, inputs, set, horizon=horizon, jobs=jobs, **reading), output, scheduler
    )


def _deliver(
    compute: Callable[..., Any],
    output: Path | None,
    scheduler: str | None,
    show: Callable[..., None] = terminal.show_table,
) -> None:
    if scheduler is None:
        terminal.deliver(compute, output, show)
        return
    from rumorshape import cluster

    with cluster.connected(scheduler) as client:
        if output is not None and output.suffix.lower() in ("", ".parquet"):
            parts = compute(client=client, output=output)
            terminal.say(f"Wrote {parts['rows'].sum():,} rows in {parts.height:,} files to {output}.")
        else:
            terminal.deliver(partial(compute, client=client), output, show)
