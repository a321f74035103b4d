"""Fixtures that open HTML pages in headless Chromium."""

import shutil

import pytest


@pytest.fixture
def chromium():
    """A browser for one test only, because Playwright's running event loop would break later tests."""
    from playwright.sync_api import sync_playwright  # slow to import, and only browser tests need it

    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if executable is None:
        pytest.fail("tests marked `browser` need chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=["--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def open_page(chromium):
    """A function that opens a file and waits for its plots. A script error or a request fails the test."""
    context = chromium.new_context(offline=True, viewport={"width": 1200, "height": 900})
    errors = []

    def open_file(path):
        page, url = context.new_page(), path.resolve().as_uri()
        allowed_prefixes = (url, "data:", "blob:")
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on(
            "request", lambda request: request.url.startswith(allowed_prefixes) or errors.append(request.url)
        )
        page.goto(url)
        page.evaluate("plotsDrawn.then(() => null)")
        return page

    yield open_file
    context.close()
    assert errors == []
