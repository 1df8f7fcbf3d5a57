"""How long `evaluate` and `compare` take, as whole commands."""

from collections.abc import Iterator

from benchmarks.measure import COMMAND, DATA, Result, process, show

ALL_CORES = True

TWITTER16 = (DATA / "twitter16", "--labels", DATA / "twitter16-labels.csv")


def run() -> Iterator[Result]:
    for work, arguments in {
        "`compare` of Twitter16": ("compare", *TWITTER16),
        "`evaluate` of Twitter16: five folds, with the queue": ("evaluate", *TWITTER16),
    }.items():
        taken, gigabytes = process(COMMAND, *arguments)
        yield Result(work, show(taken), figure=f"{gigabytes:.1f} GB")
