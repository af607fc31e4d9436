"""Headless Chromium for the tests of HTML pages. conftest.py offers these fixtures to every test."""

import os
import shutil
from pathlib import Path

import pytest

FLAGS = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-unsafe-swiftshader",  # WebGL with no GPU
]
PATIENCE = 90_000  # milliseconds, for a loaded machine


@pytest.fixture(scope="module")
def chromium():
    """One for each module: while Playwright runs, its event loop keeps other tests from starting their own."""
    playwright = pytest.importorskip("playwright.sync_api")
    names = os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium on PATH, or its path in CHROMIUM")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=FLAGS, timeout=PATIENCE)


@pytest.fixture
def open_page(chromium):
    """`open_page(path)` gives a Playwright page. The test fails if a script throws or a page asks for the network."""
    faults = []
    context = chromium.new_context(viewport={"width": 1000, "height": 600})
    context.set_default_timeout(PATIENCE)

    def refuse(route):
        faults.append(f"asked for {route.request.url}")
        route.abort()

    def open_page(path):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(Path(path).absolute().as_uri())
        return page

    context.route(lambda url: url.startswith(("http", "ws")), refuse)
    yield open_page
    context.close()
    assert not faults
