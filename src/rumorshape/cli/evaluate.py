"""``rumorshape evaluate``"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import rumorshape as rs
from rumorshape.cli import options, terminal

_SPLIT, _CONTROLS = "What is held out", "Controls"


@options.reads
def evaluate(
    inputs: options.Inputs,
    labels: options.Labels = None,
    split: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="story, week, time, random or a column of the labels. Default: story, else week.",
            rich_help_panel=_SPLIT,
        ),
    ] = None,
    folds: Annotated[int, Option(min=2, metavar="N", help="Folds.", rich_help_panel=_SPLIT)] = 5,
    test: Annotated[
        Path | None, Option(metavar="INPUT", help="Test on this other corpus.", rich_help_panel=_SPLIT)
    ] = None,
    test_labels: Annotated[
        Path | None, Option(metavar="FILE", help="The labels of --test.", rich_help_panel=_SPLIT)
    ] = None,
    horizon: Annotated[
        list[str] | None,
        Option(
            metavar="DURATION", help="Use only this long after each root. Repeatable. Default: up to 240h."
        ),
    ] = None,
    method: options.Method = "shape",
    history: options.History = True,
    suspect: Annotated[
        str | None,
        Option(metavar="LABEL", help="The label that ranks the queue. Default: false, else the rarest."),
    ] = None,
    precision: options.Precision = 0.8,
    gap: Annotated[
        str | None,
        Option(
            metavar="DURATION", help="Train on nothing this near a tested cascade.", rich_help_panel=_CONTROLS
        ),
    ] = None,
    stars: Annotated[
        bool,
        Option("--stars", help="Flatten the tested cascades, as X exports do.", rich_help_panel=_CONTROLS),
    ] = False,
    root_account: Annotated[
        bool, Option(help="Let history see who posted the root.", rich_help_panel=_CONTROLS)
    ] = True,
    json: options.Json = False,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Also write the held-out predictions, as a table."),
    ] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    **reading: Any,
) -> None:
    """Cross-validate training on labelled cascades, beside the majority, size and date baselines."""
    from rumorshape import write
    from rumorshape.errors import OptionError

    if output is not None:
        write.writer_for(output)
        write.check_writable(output)
    if test is None and test_labels is not None:
        raise OptionError("--test-labels needs --test, the corpus that they label.")
    result = rs.evaluate(
        inputs,
        labels,
        split=split,
        folds=folds,
        **({} if test is None else {"test": test, "test_labels": test_labels}),
        horizons=horizon,
        method=method,
        history=history,
        suspect=suspect,
        precision=precision,
        gap=gap,
        stars=stars,
        root_account=root_account,
        seed=seed,
        jobs=jobs,
        **reading,
    )
    if json:
        terminal.print_json(result.to_dict())
    else:
        print(terminal.printable(str(result)))
    if output is not None:
        write.write_table(result.predictions, output)
