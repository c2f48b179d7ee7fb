"""From a phrase in the report's page, in a real Chromium, to a test."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.authoring.cli.review.test_import_marks import rows
from tests.browser_support import chromium, opened
from tests.support import obs_row, obs_rows, run_cli, run_json, write_log, write_skill
from trigmine import Project

QUOTED = """Don't run $(touch hit) or `touch hit`; say "it’s $HOME" \\\\ \\' & stop! 計画 👍"""
HIDDEN = "pay \u202egnp.exe \x1b[31m now </script><!-- please"
LONG = f"Please write the postmortem. {'The service fell over, and then again. ' * 20}Thanks."
PASTED = f"Read this. {'計画は続く、まだ続く。 ' * 4000}What now?"
PLAIN = "List the work for the next release"
LOGS = "Bob's logs"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, project):
    logged = [*obs_rows(3, QUOTED, "task-audit"), obs_row(HIDDEN, "task-audit"), obs_row(PLAIN)]
    project([*logged, obs_row(LONG, None), obs_row(PASTED, None)])
    logs = Path("logs").rename(LOGS).resolve()
    assert run_cli("gaps", "--logs", logs, "--html", "report.html").exit_code == 0
    with opened(browser, "report.html") as page:
        yield page


def menu(page, route, words):
    page.goto(f"{page.url.split('#')[0]}#skill={route}")
    return page.locator("dialog .gap", has_text=words).get_by_label("Where it belongs")


def open_marks(page):
    page.locator("dialog .to-marks").click()


def copied(page, number):
    page.locator("dialog [data-copy]:visible").nth(number).click()
    expect(page.locator("dialog [role=status]")).to_contain_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def arguments_of(command, shell="sh"):
    """The arguments that a shell passes to trigmine when it runs `command`."""
    script = f"""trigmine() {{ printf '%s\\0' "$@"; }}\n{command}"""
    run = subprocess.run([shell], input=script, capture_output=True, encoding="utf-8", check=True)
    return run.stdout.split("\0")[:-1]


def save(page):
    with page.expect_download() as download:
        page.locator("#save").click()
    download.value.save_as(download.value.suggested_filename)


@pytest.mark.parametrize("way", ["command", "file"])
def test_marks_of_each_kind_become_tests(page, press, way):
    menu(page, "task-audit", "touch hit").select_option(label="task-author")
    menu(page, "task-author", PLAIN).select_option(label="task-author (as routed)")
    menu(page, "", "Please write").select_option(label="postmortem")
    menu(page, "task-audit", "gnp.exe").select_option(label="No skill")
    open_marks(page)
    if way == "file":
        save(page)
    command = copied(page, 1 if way == "file" else 0)
    assert command.isprintable()
    assert str(Path.cwd()) not in command
    arguments = arguments_of(command)
    assert arguments == arguments_of(command, "bash")
    assert not Path("hit").exists()
    assert run_json(*arguments)["marks"] == [
        {"phrase": QUOTED, "route": "task-audit", "belongs": "task-author"},
        {"phrase": PLAIN, "route": "task-author", "belongs": "task-author"},
        {"phrase": LONG, "route": None, "belongs": "postmortem"},
        {"phrase": HIDDEN, "route": "task-audit", "belongs": None},
    ]
    with ThreadPoolExecutor() as pool:  # the browser's event loop holds this thread
        assert pool.submit(press, "yyytysqw", *arguments).result().exit_code == 0
    assert rows("task-author") == [(QUOTED, "task-author", "obs"), (PLAIN, "task-author", "obs")]
    assert rows("task-audit") == [(QUOTED, "task-author", "obs")]
    whole = json.loads(Path("skills/postmortem/evals/trigger-evals.json").read_text())
    assert whole == [{"query": LONG, "should_trigger": True}]


def test_a_mark_says_so_exactly_if_it_will_make_no_test(page):
    write_skill("skills", "by-hand", **{"disable-model-invocation": True})
    write_log(f"{LOGS}/more.jsonl", [obs_row("Ship the old way", "retired")])
    run_cli("gaps", "--logs", LOGS, "--html", "report.html")
    page.reload()
    triage = Project(logs=[LOGS]).triage()
    warned = set()
    for route, phrase in ((None, LONG), ("task-author", PLAIN), ("retired", "Ship the old way")):
        card = triage.context.card_maker.logged(phrase)
        for belongs in (None, "by-hand", "postmortem", route):
            marked = menu(page, route or "", phrase[:12])
            marked.select_option(value=json.dumps(belongs))
            note = "".join(marked.locator("..").locator(".outcome").all_text_contents())
            assert bool(note) != bool(triage.tests_from(card, belongs, keep=True)), (route, belongs)
            warned.add(
                note.removeprefix("Makes no test: ").removesuffix(". It is kept as a label.")
            )
    assert {"no skill is involved", "only a person can call by-hand"} < warned
    assert "retired is not a skill that you test" in warned
    expect(page.locator("dialog .to-marks")).to_have_text("Import 3 marks")


def test_a_mark_on_the_accuracy_sample_says_that_it_makes_no_test(page):
    sample = Project(logs=[LOGS]).accuracy()
    sample.answer(sample.next(), None)
    run_cli("gaps", "--logs", LOGS, "--html", "report.html")
    page.reload()
    menu(page, "task-author", PLAIN).select_option(label="postmortem")
    expect(page.locator("dialog .outcome")).to_contain_text("it is in the accuracy sample")


def test_an_imported_mark_shows_as_done_in_the_next_report(page):
    menu(page, "task-author", PLAIN).select_option(label="task-author (as routed)")
    open_marks(page)
    project = Project(logs=[LOGS])
    review = project.review_import(project.import_marks(text=arguments_of(copied(page, 0))[-1]))
    review.answer(review.next(), "task-author", keep=True)
    review.write()
    run_cli("gaps", "--logs", LOGS, "--html", "report.html")
    assert PLAIN not in Path("report.html").read_text(encoding="utf-8")  # a test now covers it
    page.reload()
    expect(page.locator("#marked .outcome")).to_have_text("Done: on record as task-author.")
    expect(page.locator("#save")).to_be_hidden()
    page.locator("#marked select").select_option(label="postmortem")
    expect(page.locator("#marked .outcome")).to_contain_text("--revisit")
    page.locator("#marked select").select_option(label="task-author (as routed)")
    menu(page, "task-audit", "touch hit").select_option(label="postmortem")
    expect(page.locator("dialog .to-marks")).to_have_text("Turn 1 mark into tests")
    open_marks(page)
    assert PLAIN not in copied(page, 0)


def test_a_pasted_document_stays_out_of_the_page_and_can_still_be_marked(page):
    assert page.content().count("計画は続く") < 10
    menu(page, "", "Read this").select_option(label="No skill (as routed)")
    open_marks(page)
    marks = run_json(*arguments_of(copied(page, 0)))["marks"]
    assert marks == [{"phrase": PASTED, "route": None, "belongs": None}]


def test_marks_too_long_for_a_command_go_by_file(page):
    menu(page, "task-author", PLAIN).select_option(label="No skill")
    page.evaluate(
        "marks => setMarks(marks)",
        [{"phrase": PLAIN, "route": "task-author", "belongs": None}] * 2000,
    )
    open_marks(page)
    expect(page.get_by_text("too long for a command line")).to_be_visible()
    save(page)
    assert run_json(*arguments_of(copied(page, 0)))["skipped"]["repeated"] == 1999


def test_marks_survive_a_reload_a_new_report_and_a_second_tab(page):
    menu(page, "task-author", PLAIN).select_option(label="No skill")
    other = page.context.new_page()
    other.goto(page.url)
    menu(other, "task-audit", "touch hit").select_option(label="postmortem")
    expect(page.locator("dialog .to-marks")).to_have_text("Turn 2 marks into tests")
    run_cli("gaps", "task-audit", "--logs", LOGS, "--html", "report.html")
    page.reload()
    marked = menu(page, "task-audit", "touch hit")
    expect(marked).to_have_value('"postmortem"')
    marked.select_option(label="task-author")
    marked.select_option(label="Remove the mark")
    open_marks(page)
    expect(page.locator("#marked q")).to_have_text([PLAIN])


def test_removing_all_marks_can_be_undone(page):
    menu(page, "task-author", PLAIN).select_option(label="No skill")
    open_marks(page)
    page.get_by_role("button", name="Remove all marks").click()
    expect(page.locator("#save")).to_be_hidden()
    page.get_by_role("button", name="Restore the marks").click()
    page.reload()
    expect(page.locator("#marked q")).to_have_text([PLAIN])


def test_without_storage_marks_still_work_and_the_page_says_so(page):
    page.add_init_script(
        "Object.defineProperty(window, 'localStorage', {get() { throw new DOMException() }})"
    )
    page.reload()
    menu(page, "task-author", PLAIN).select_option(label="No skill")
    open_marks(page)
    expect(page.get_by_text("cannot keep marks")).to_be_visible()
    assert PLAIN in copied(page, 0)
