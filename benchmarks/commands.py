"""The commands that read posts, on the example and on GossipCop, and `score` in Python."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import rumorshape as rs
from benchmarks.measure import COMMAND, DATA, Result, process, seconds, show

ALL_CORES = True
EXAMPLE = Path(__file__).parents[1] / "examples" / "simulated.csv"
FEED, LABELS = DATA / "gossipcop" / "events.parquet", DATA / "gossipcop" / "labels.parquet"
#: Each command with its options, and the suffix of what it writes.
COMMANDS = {
    "inspect": None,
    "convert": ".parquet",
    "convert --repaired": ".parquet",
    "score": ".parquet",
    "forecast": ".parquet",
    "report": ".html",
    "features --set shape": ".parquet",
    "fit --model si": ".parquet",
    "fit --model hawkes": ".parquet",
}
WITH_LABELS = {
    "score --stories": ".parquet",
    "compare --labels": None,
    "evaluate --detector bundled --labels": None,
}


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:

        def timed(command: str, suffix: str | None, *inputs: Path) -> tuple[float, float]:
            output = ["-o", Path(folder, f"result{suffix}")] if suffix else []
            return process(COMMAND, *command.split(), *inputs, *output)

        for command, suffix in COMMANDS.items():
            small = min(timed(command, suffix, EXAMPLE)[0] for _ in range(3))
            large, peak = timed(command, suffix, FEED)
            yield Result(
                f"`{command}`: GossipCop", show(large), f"the example: {show(small)}", f"{peak:.1f} GB"
            )
        for command, suffix in WITH_LABELS.items():
            large, peak = timed(command, suffix, LABELS, FEED)
            yield Result(f"`{command}`: GossipCop", show(large), figure=f"{peak:.1f} GB")
    small, large = (seconds(lambda path=path: rs.score(path)) for path in (EXAMPLE, FEED))
    yield Result("`rs.score` in a running program: GossipCop", show(large), f"the example: {show(small)}")
