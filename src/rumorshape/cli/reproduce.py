"""``rumorshape reproduce``"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import rumorshape as rs
from rumorshape.cli import options, terminal


def reproduce(
    folder: Annotated[
        Path,
        Argument(metavar="FOLDER", help="A folder that holds twitter15/ and twitter16/.", show_default=False),
    ],
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="FOLDER", help="Where to write tables.csv, figures and index.html."),
    ],
    splits: Annotated[int, Option(min=2, metavar="N", help="How many 75/25 splits each cell averages.")] = 10,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
) -> None:
    """Compute the paper's tables and figures, beside the paper's own numbers."""
    print(rs.reproduce(folder, output, splits=splits, seed=seed, jobs=jobs))
    terminal.say(f"Wrote {output / 'index.html'}, with tables.csv and the figures beside it.")
