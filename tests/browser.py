"""Chromium under Playwright. Import both fixtures: ``from browser import chromium, page  # noqa: F401``.

`page` fails its test on a console error, an uncaught exception, a dialog, or a request for anything but a
local file or a loopback server. Such a request is stopped before it leaves.
"""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def launched():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("needs a browser: there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_FLAGS)


# Playwright keeps an event loop running, which must be gone before another module's tests start theirs.
@pytest.fixture(scope="module")
def chromium():
    with launched() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    """A blank page. A test that expects a fault takes it out of the list `page.faults`."""
    faults = []

    def guard(route):
        url = urlsplit(route.request.url)
        if url.scheme == "file" or url.hostname in ("127.0.0.1", "localhost"):
            route.continue_()
        else:
            faults.append(f"outside request: {route.request.url}")
            route.abort()

    def dismiss(dialog):
        faults.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    context = chromium.new_context(viewport={"width": 1440, "height": 900})
    context.route("**/*", guard)
    context.on("console", lambda line: line.type == "error" and faults.append(f"console: {line.text}"))
    context.on("weberror", lambda failure: faults.append(f"exception: {failure.error}"))
    context.on("dialog", dismiss)
    page = context.new_page()
    page.faults = faults
    yield page
    context.close()
    assert not faults
