"""Remake docs/report.png from the example, in Chromium: ``python -m scripts.picture_report``."""

import tempfile
from pathlib import Path

import rumorshape as rs
from tests.browser import launched

with tempfile.TemporaryDirectory() as folder, launched() as browser:
    report = Path(folder) / "report.html"
    rs.write_report("examples/simulated.csv", report)
    page = browser.new_page(viewport={"width": 1320, "height": 1055}, device_scale_factor=1.5)
    page.goto(report.as_uri())
    page.wait_for_selector("#cascade cascade-view[aria-busy=false]")
    page.screenshot(path="docs/report.png")
