"""The page in a real Chromium, opened from a file."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from authoring.project.workspace import Workspace
from authoring.reports.gaps import build_gap_report
from authoring.reports.html.page import render_html
from tests.support import obs_rows, write_log, write_skill

MARKUP = "</template></script><img src=x onerror=alert(1)> {{ 7*7 }}"
HOSTILE_ROUTE = '"><img src=y>'
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser, tmp_path):
    """Every test also checks that the page loads nothing and reports no error."""
    write_skill("skills", "alpha", positives=["write tasks"])
    write_skill("skills", "beta")
    for number in range(18):
        write_skill("skills", f"idle-{number}")
    rows = [
        *obs_rows(90, "write tasks", "alpha"),
        *obs_rows(7, "plan sprint 1", "alpha"),
        *obs_rows(3, "plan sprint 2", "alpha"),
        *obs_rows(4, MARKUP, "beta", confidence=0.5, runners_up=[("alpha", 0.49)]),
        *obs_rows(3, "pay \u202egnp.exe \x1b[31m now", "beta"),
        *obs_rows(2, "z" * 400, "beta"),
        *obs_rows(1, "hello there", HOSTILE_ROUTE),
    ]
    write_log("logs/a.jsonl", rows)
    file = tmp_path / "report.html"
    file.write_bytes(render_html(build_gap_report(Workspace(), limit=20, variants=5)).encode())
    page = browser.new_page(offline=True, permissions=["clipboard-read", "clipboard-write"])
    requested, complaints = [], []
    page.on("request", lambda request: requested.append(request.url))
    for event in ("console", "pageerror"):
        page.on(event, lambda message: complaints.append(str(message)))
    page.goto(file.as_uri())
    yield page
    page.close()
    assert requested == [file.as_uri()]
    assert complaints == []


def names(page):
    return page.locator("#table tbody tr:visible a").all_text_contents()


def test_sorting_and_filtering(page):
    assert len(names(page)) == 15
    page.get_by_role("button", name="Show all 21").click()
    untested = page.locator("#table").get_by_role("button", name="Untested")
    untested.press("Enter")
    assert names(page)[:3] == ["alpha", "beta", HOSTILE_ROUTE]
    untested.press("Enter")
    assert names(page)[:3] == [HOSTILE_ROUTE, "beta", "alpha"]  # "no data" stays last
    expect(page.locator("[aria-sort=ascending]")).to_have_text("Untested")

    page.get_by_label("Filter skills by name").fill("BET")
    assert names(page) == ["beta"]
    page.get_by_label("Kind of skill").select_option("Never fired")
    expect(page.locator("#shown")).to_have_text("No skill matches")
    page.get_by_label("Filter skills by name").fill("")
    assert len(names(page)) == 18


def test_keyboard_reaches_the_command_and_variants_and_returns(page):
    link = page.locator("#table").get_by_role("link", name="alpha")
    link.press("Enter")
    dialog = page.get_by_role("dialog", name="alpha")
    variant = dialog.get_by_text("plan sprint 2")
    expect(variant).to_be_hidden()
    for key in ("Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(variant).to_be_visible()
    expect(dialog.get_by_role("status")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "trigmine suggest alpha"
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    expect(link).to_be_focused()


def test_hostile_phrases_stay_text_and_fit_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_role("link", name="beta over alpha: 4 requests").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("q")).to_have_text(MARKUP)
    dialog.get_by_role("link", name="beta").click()
    phrases = dialog.locator(".gap q").all_text_contents()
    assert phrases[0] == MARKUP
    assert r"\u202egnp.exe" in phrases[1]
    assert phrases[1].isprintable()
    assert phrases[2] == "z" * 160 + "…"
    assert page.locator("img").count() == 0
    assert dialog.evaluate("element => element.scrollWidth <= element.clientWidth")


@pytest.mark.parametrize("width", [900, 1100, 1280])
def test_every_column_of_the_skill_table_fits_a_laptop(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.locator("#skills .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")
