"""How large a report is, how long it takes to write, and how quickly it answers in Chromium."""

import shutil
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import rumorshape as rs
from benchmarks.measure import DATA, Result, seconds, show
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
        for name, source in inputs.items():
            writing = seconds(partial(rs.write_report, rs.read(source()), path), repeat=2)
            size, target = f"{path.stat().st_size / 1e6:.1f} MB", "15 MB" if name == "Twitter16" else ""
            yield Result(f"Write the report of {name}, once read", show(writing), figure=size, target=target)
            if shutil.which("chromium"):
                yield from _in_browser(path, name)


def _in_browser(path: Path, name: str) -> Iterator[Result]:
    with launched() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})

        def drawn() -> None:
            page.wait_for_function("() => document.querySelector('#charts').ariaBusy === 'false'")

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
