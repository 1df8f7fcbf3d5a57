"""``rumorshape forecast``"""

from functools import partial
from typing import TYPE_CHECKING, Any

import rumorshape as rs
from rumorshape.cli import options, terminal
from rumorshape.cli.delivery import deliver_from
from rumorshape.scoring import ScoreOptions

if TYPE_CHECKING:
    import polars as pl


@options.reads
@options.scores("rank", "precision", "base_rate", "extrapolate", "reasons", "show_text")
def forecast(
    inputs: options.Inputs,
    output: options.Output = None,
    detector: options.DetectorFile = None,
    stories: options.Stories = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    *,
    scoring: ScoreOptions,
    **reading: Any,
) -> None:
    """Forecast each cascade's posts to come: the mean, the median and an 80% interval."""
    compute = partial(
        rs.forecast,
        inputs,
        horizon=scoring.horizon,
        ahead=scoring.ahead,
        detector=detector,
        stories=stories,
        jobs=jobs,
        **reading,
    )
    deliver_from(compute, output, scheduler, _show_largest_first)


def _show_largest_first(rows: "pl.DataFrame") -> None:
    import polars as pl

    counts = pl.col("expected", "median", "low", "high").round().cast(pl.Int64)
    terminal.show_table(rows.sort("expected", descending=True, maintain_order=True).with_columns(counts))
