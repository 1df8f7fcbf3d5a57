"""How large a report is, how long it takes to write, and how quickly it answers in Chromium."""

import shutil
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import rumorshape as rs
from benchmarks.measure import COMMAND, DATA, Result, process, seconds, show
from tests.browser import launched


def run() -> Iterator[Result]:
    inputs = {
        "10,000 cascades": lambda: rs.simulate(10_000),
        "one cascade of a million posts": lambda: rs.simulate(1, 1_000_000),
    }
    if (DATA / "twitter16").is_dir():
        inputs["Twitter16"] = lambda: DATA / "twitter16"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.html"
        yield _beside_score(path)
        for name, source in inputs.items():
            writing = seconds(partial(rs.write_report, rs.read(source()), path), repeat=2)
            size, target = f"{path.stat().st_size / 1e6:.1f} MB", "15 MB" if name == "Twitter16" else ""
            yield Result(f"Write the report of {name}, once read", show(writing), figure=size, target=target)
            if shutil.which("chromium"):
                yield from _in_browser(path, name)


def _beside_score(path: Path) -> Result:
    example = Path(__file__).parents[1] / "examples" / "simulated.csv"
    commands = {"report": path, "score": path.with_suffix(".csv")}
    runs = [
        [process(COMMAND, name, example, "-o", output)[0] for name, output in commands.items()]
        for _ in range(6)
    ]
    report, score = map(min, zip(*runs, strict=True))
    figure = f"{report / score:.2f} times its time"
    return Result(
        "report of the example, whole command", show(report), f"score: {show(score)}", figure, "1.5 times"
    )


def _in_browser(path: Path, name: str) -> Iterator[Result]:
    with launched() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})

        def drawn() -> None:
            page.wait_for_function("() => !document.querySelector('cascade-view[aria-busy=true]')")

        def load() -> None:
            page.goto(path.as_uri())
            drawn()

        def click(selector: str) -> None:
            page.dispatch_event(selector, "click")
            drawn()

        yield Result(f"Open the report of {name}, to the last chart", show(seconds(load)))
        if page.locator("#rows tbody").count() > 1:
            for work, selector in {"Select a row": "#next", "Sort by id": "#rows button[value=id]"}.items():
                median = statistics.median(seconds(partial(click, selector), repeat=1) for _ in range(9))
                yield Result(f"{work} in the report of {name}", show(median))
