"""The page in a real Chromium, opened from a file."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from authoring.reports.page import render_html
from miner.records import Guesses, Phrase, Topic, WorthChecking
from tests.browser_support import chromium, opened
from tests.support import obs_rows, run_cli, write_log, write_skill
from trigmine import Project

MARKUP = "</template></script><img src=x onerror=alert(1)> {{ 7*7 }}"
HOSTILE_ROUTE = '"><img src=y> é&rival=%41+#'


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, tmp_path):
    write_skill("skills", "alpha", positives=["write tasks"])
    write_skill("skills", "beta")
    for number in range(18):
        write_skill("skills", f"idle-{number}")
    rows = [
        *obs_rows(90, "write tasks", "alpha"),
        *obs_rows(7, "plan sprint 1", "alpha"),
        *obs_rows(3, "plan sprint 2", "alpha"),
        *obs_rows(4, MARKUP, "beta", confidence=0.5, runners_up=[("alpha", 0.49)]),
        *obs_rows(2, "sort the backlog", "alpha", confidence=0.5, runners_up=[("beta", 0.49)]),
        *obs_rows(3, "pay \u202egnp.exe \x1b[31m now", "beta"),
        *obs_rows(2, "z" * 400, "beta"),
        *obs_rows(1, "hello there", HOSTILE_ROUTE),
    ]
    write_log("logs/a.jsonl", rows)
    file = tmp_path / "report.html"
    file.write_bytes(render_html(Project().gaps(limit=20, variants=5)).encode())
    with opened(browser, file) as page:
        yield page


def names(page):
    return page.locator("#table tbody tr:visible a").all_text_contents()


def test_sorting_and_filtering(page):
    assert len(names(page)) == 15
    page.get_by_role("button", name="Show all 21").click()
    page.locator("#table").get_by_role("button", name="Requests").press("Enter")
    assert names(page)[:3] == ["alpha", "beta", HOSTILE_ROUTE]
    untested = page.locator("#table").get_by_role("button", name="Untested")
    untested.press("Enter")
    untested.press("Enter")
    assert names(page)[:3] == ["alpha", "beta", HOSTILE_ROUTE]  # no data stays last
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
    for key in ("Tab", "Enter", "Tab", "Tab", "Enter"):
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
    page.get_by_role("link", name="beta over alpha: signs only").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("q")).to_have_text(MARKUP)
    dialog.get_by_role("link", name="beta", exact=True).click()
    phrases = dialog.locator(".gap .phrase q").all_text_contents()
    assert phrases[0] == MARKUP
    assert r"\u202egnp.exe" in phrases[1]
    assert phrases[1].isprintable()
    assert phrases[2] == "z" * 160 + "…"
    expect(dialog.get_by_text("from 400 characters")).to_be_visible()
    assert "z" * 200 not in page.content()
    assert page.locator("img").count() == 0
    assert page.locator("#detail").evaluate("element => element.scrollWidth <= element.clientWidth")


@pytest.mark.parametrize("width", [320, 390, 860, 900, 1280])
def test_every_column_and_its_title_stay_in_view(page, width):
    page.set_viewport_size({"width": width, "height": 500})
    page.locator("#all").click()
    assert page.evaluate("document.documentElement.scrollWidth") == width
    row = page.locator("#table tbody tr").nth(17)
    row.evaluate("row => row.scrollIntoView({block: 'center'})")
    for cell in [*page.locator("#table thead th").all(), *row.locator("td").all()]:
        expect(cell).to_be_in_viewport(ratio=0.99)


def test_showing_fewer_rows_keeps_the_readers_place(page):
    page.set_viewport_size({"width": 390, "height": 400})
    button = page.locator("#all")
    button.click()
    button.evaluate("button => button.scrollIntoView({block: 'center'})")
    before = button.bounding_box()["y"]
    button.click()
    assert len(names(page)) == 15
    assert button.bounding_box()["y"] == pytest.approx(before, abs=1)


def open_skill(page, name):
    page.locator("#table").get_by_role("link", name=name).click()
    return page.get_by_role("dialog")


def test_back_and_forward_follow_the_panels_and_keep_the_place(page):
    report = page.url
    dialog = open_skill(page, "alpha")
    place = page.evaluate("scrollY")
    expect(page).to_have_url(f"{report}#skill=alpha")
    dialog.get_by_role("link", name="beta over alpha").click()
    expect(page).to_have_url(f"{report}#route=beta&rival=alpha")
    page.go_back()
    expect(dialog).to_have_accessible_name(re.compile("^alpha"))
    page.go_back()
    expect(dialog).to_be_hidden()
    assert (page.url, page.evaluate("scrollY")) == (report, place)
    page.go_forward()
    expect(dialog).to_have_accessible_name(re.compile("^alpha"))


def settled(page, expression):
    """The value after the browser has had two frames in which to scroll."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate(expression)


@pytest.mark.parametrize("leave", ["close", "back"])
def test_leaving_a_panel_keeps_the_place_in_a_section_reached_by_the_menu(page, leave):
    page.set_viewport_size({"width": 1280, "height": 300})
    page.locator("nav").get_by_role("link", name="Skills").click()
    section, top = page.url, page.evaluate("scrollY")
    link = page.locator("#table").get_by_role("link", name="idle-14")
    link.scroll_into_view_if_needed()
    place = settled(page, "scrollY")
    assert place > top + 100
    link.click()
    page.locator("#close").click() if leave == "close" else page.go_back()
    expect(page).to_have_url(section)
    assert settled(page, "scrollY") == place
    page.locator("nav a").get_by_text("Skills").evaluate("link => link.click()")
    assert settled(page, "scrollY") == top


def test_back_inside_the_panel_keeps_its_place_and_what_was_unfolded(page):
    page.set_viewport_size({"width": 390, "height": 300})
    dialog = open_skill(page, "alpha")
    dialog.get_by_text("2 variants").click()
    link = dialog.get_by_role("link", name="alpha over beta")
    link.scroll_into_view_if_needed()
    place = settled(page, "byId('detail').scrollTop")
    assert place > 100
    link.click()
    assert settled(page, "byId('detail').scrollTop") == 0
    page.go_back()
    expect(link).to_be_focused()
    expect(dialog.get_by_text("plan sprint 2")).to_be_visible()
    assert settled(page, "byId('detail').scrollTop") == place
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    open_skill(page, "alpha")
    assert settled(page, "byId('detail').scrollTop") == 0


def test_a_double_click_leaves_open_what_it_opened(page):
    page.locator("#table").get_by_role("link", name="alpha").dblclick()
    assert settled(page, "dialog.open")
    expect(page).to_have_url(re.compile("#skill=alpha$"))
    page.get_by_role("dialog").get_by_text("plan sprint 1").first.dblclick(
        position={"x": 20, "y": 8}
    )
    assert page.evaluate("getSelection().toString()").strip() == "plan"
    page.mouse.click(20, 200)
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_the_panel_of_no_route_lists_only_requests_that_had_none(browser):
    negatives = [("order a pizza", None)]
    write_skill("skills", "alpha", positives=["write tasks"], negatives=negatives)
    write_log(
        "logs/a.jsonl", [*obs_rows(2, "order a pizza", "alpha"), *obs_rows(3, "write tasks", None)]
    )
    run_cli("gaps", "--html", "report.html")
    with opened(browser, "report.html") as page:
        expect(page.locator("#misroutes q")).to_have_text(["write tasks", "order a pizza"])
        expect(open_skill(page, "(no route)").locator("q")).to_have_text(["write tasks"])


def test_a_question_and_a_topics_phrase_can_be_marked_on_a_phone(browser):
    write_skill("skills", "alpha")
    write_log("logs/a.jsonl", obs_rows(2, MARKUP, None))
    topic = Topic(1, (MARKUP, "x" * 90), (Phrase("commit it", 2, None), Phrase("push it", 1, None)))
    guesses = Guesses("wording", (WorthChecking(MARKUP, 2, None, "alpha"),), {}, (topic,))
    Path("report.html").write_bytes(render_html(Project().gaps().with_guesses(guesses)).encode())
    with opened(browser, "report.html") as page:
        page.set_viewport_size({"width": 390, "height": 800})
        page.locator("#questions select").select_option(label="alpha")
        page.locator("#topics").get_by_text("2 phrasings").click()
        page.locator("#topics select").last.select_option(label="alpha")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.get_by_role("link", name="Turn 2 marks into tests").click()
        expect(page.locator("#marked q")).to_have_text([MARKUP, "push it"])
        assert page.locator("img").count() == 0


def test_close_leaves_no_panel_for_back_to_reopen(page):
    report = page.url
    dialog = open_skill(page, "alpha")
    dialog.get_by_role("link", name="beta over alpha").click()
    page.reload()
    dialog.get_by_role("button", name="Close").click()
    expect(page).to_have_url(report)
    page.go_back()
    assert page.url == "about:blank"


def test_a_link_opens_its_skill_whatever_the_name_and_back_stays_in_the_report(page):
    report = page.url
    page.locator("#all").click()
    dialog = open_skill(page, HOSTILE_ROUTE)
    link = page.url
    page.goto("about:blank")
    page.goto(link)
    expect(dialog.locator("h2")).to_contain_text(HOSTILE_ROUTE)
    page.go_back()
    expect(dialog).to_be_hidden()
    assert page.url == report


def test_the_panel_follows_an_edited_address(page):
    report, dialog = page.url, page.get_by_role("dialog")
    for address, title in (("skill=%62eta", "beta"), ("skill=gone%", "Not in this report")):
        page.goto(f"{report}#{address}")
        expect(dialog.locator("h2")).to_contain_text(title)
    page.keyboard.press("Escape")
    expect(page).to_have_url(report)
    open_skill(page, "beta")
    page.goto(f"{report}#skills")
    expect(dialog).to_be_hidden()


def test_a_row_opens_its_pair_and_a_name_in_the_heat_map_its_skill(page):
    dialog = page.get_by_role("dialog")
    page.locator("#confusion .pair .note").first.click()
    expect(dialog).to_have_accessible_name("beta over alpha")
    for side in ("thead", "tbody"):
        page.go_back()
        page.locator(f".heat {side} th").get_by_role("link", name="alpha").click()
        expect(page).to_have_url(re.compile("#skill=alpha$"))


def test_only_a_click_outside_closes_the_panel(page):
    dialog = open_skill(page, "alpha")
    title = dialog.locator("h2").bounding_box()
    inside, outside = (title["x"] + 40, title["y"] + 10), (20, title["y"] + 10)
    for start, end in ((inside, outside), (outside, inside)):
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*end, steps=3)
        page.mouse.up()
        expect(dialog).to_be_visible()
    page.mouse.click(*outside)
    expect(dialog).to_be_hidden()


def test_close_stays_in_view_on_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 500})
    dialog = open_skill(page, "alpha")
    dialog.locator("h3").last.scroll_into_view_if_needed()
    expect(dialog.locator("h2")).not_to_be_in_viewport()
    expect(dialog.get_by_role("button", name="Close")).to_be_in_viewport()
