"""A real Chromium for the report's page."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@contextmanager
def opened(browser, name):
    """Opens the file as a page, then checks that it loaded nothing else and logged no error."""
    address = Path(name).resolve().as_uri()
    context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])
    page = context.new_page()
    requested, messages = set(), []
    page.on("request", lambda request: requested.add(request.url.split("#")[0]))
    for event in ("console", "pageerror"):
        page.on(event, lambda message: messages.append(str(message)))
    page.goto(address)
    yield page
    context.close()
    assert requested == {address}
    assert messages == []
