"""`reproduce`: from the two corpora to a folder of tables, figures and one page."""

import os
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from rumorshape import write
from rumorshape.errors import OptionError, OutputError
from rumorshape.study.reproduction.corpus import Corpus, find

if TYPE_CHECKING:
    from rumorshape.study.reproduction.claims import Claim


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction:
    """The result of `reproduce`. Printing it gives the verdict on each of the paper's claims."""

    #: What ``tables.csv`` holds: ``table, dataset, row, metric, paper, ours, sd``.
    tables: pl.DataFrame
    claims: "list[Claim]"
    page: Path

    def __repr__(self) -> str:
        return "\n\n".join(
            f"{claim.statement}: {claim.verdict.lower()}.\n"
            + textwrap.fill(claim.finding, 100, initial_indent="  ", subsequent_indent="  ")
            for claim in self.claims
        )


def reproduce(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    splits: int,
    seed: int,
    jobs: int | None,
) -> Reproduction:
    """See `rs.reproduce`."""
    # These bring scikit-learn and Altair, which `evaluate` need not wait for.
    from rumorshape.charts import embed
    from rumorshape.study.reproduction import claims, figures, page, tables, trials

    if splits < 2:
        raise OptionError(
            f"--splits is {splits}. Give 2 or more, so that each cell has a standard deviation."
        )
    if not 0 <= seed < 2**31:
        raise OptionError(f"--seed is {seed}. Give a whole number from 0 to {2**31 - 1}.")
    embed.check_address_space()
    folders, target = find(Path(folder)), _made(Path(output))
    corpora = [Corpus.read(each, jobs) for each in folders]
    results = pl.concat(trials.run_trials(corpus, splits, seed, jobs) for corpus in corpora)
    cells, judged = tables.tabulate(corpora, results), claims.judge(corpora, results)
    write.write_table(cells, target / "tables.csv")
    drawn = figures.draw(corpora)
    for figure in drawn:
        figure.save(target)
    with write.atomic(target / "index.html") as partial:
        partial.write_text(page.render(cells, judged, drawn, splits=splits, seed=seed), encoding="utf-8")
    return Reproduction(cells, judged, target / "index.html")


def _made(output: Path) -> Path:
    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(
            f"Cannot make the folder {output}: {error.strerror}. Give -o another name."
        ) from error
    return output
