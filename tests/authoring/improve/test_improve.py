"""`improve`: the brief, where a candidate comes from, and applying it."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from tests.support import press_keys, run_cli, run_json, write_skill
from tests.temper_support import ScriptedApi
from tests.trial_support import (
    BETTER,
    DESCRIPTIONS,
    PROGRAM,
    SKILL,
    WORSE,
    improve,
    label,
    phrases,
    project_files,
    route,
    write_office,
    write_requests,
)
from trigmine import ModelError, Project, TrigmineError

PDF, NO_SKILL = "1" * 10, "0" * 10  # enough answers for a verdict
MISS = "split the quarterly report into one file for each of the regional offices"
DRAFT = Path(".trigmine/local/descriptions/pdf.txt")


@pytest.fixture(autouse=True)
def office():
    write_office()
    write_requests([MISS, "merge two sheets"], "logs/more.csv")
    tests = {"positives": [MISS], "negatives": [("merge two sheets", "sheets")]}
    write_skill("skills", "pdf", description=DESCRIPTIONS["pdf"], **tests)


def press(keys, *flags):
    result = press_keys(keys, "improve", "pdf", "--router", PROGRAM, *flags)
    result.said = " ".join(result.stdout.split())
    return result


@pytest.fixture
def editor(tmp_path_factory, monkeypatch):
    """Sets an editor that puts each text in turn on the first line. Returns what it was given."""
    folder = tmp_path_factory.mktemp("editor")
    (folder / "edit.py").write_text(
        "import json, pathlib, sys\n"
        "here, path = pathlib.Path(__file__).parent, pathlib.Path(sys.argv[1])\n"
        "first, *later = json.loads((here / 'texts').read_text())\n"
        "(here / 'texts').write_text(json.dumps(later))\n"
        "(here / 'given').write_text(old := path.read_text())\n"
        "path.write_text(first + old[old.index('\\n'):], encoding='utf-8')\n"
    )
    monkeypatch.setenv("VISUAL", shlex.join([sys.executable, str(folder / "edit.py")]))

    def will_write(*texts):
        (folder / "texts").write_text(json.dumps(texts))
        return folder / "given"

    return will_write


@pytest.fixture
def api():
    server = ScriptedApi()
    yield server
    server.shutdown()
    server.server_close()


def test_from_the_editor_to_the_baseline(editor):
    given, before = editor(WORSE, f"\ufeff{BETTER}\n"), SKILL.read_text()
    result = press(f"e{NO_SKILL}e{PDF}wyy")
    assert result.exit_code == 0
    brief, worse, better = result.said.split("The new description")
    assert 'Confirmed misses: 1 request 1× went to no skill: "split the quarterly' in brief
    assert 'Confirmed false triggers: 1 request 1× belongs to sheets: "merge two sheets"' in brief
    assert "Rivals sheets: Handles: chart table" in brief
    assert ("Worse than" in worse, "Better than" in better) == (True, True)
    assert given.read_text().startswith(f"{WORSE}\n\n# The description of pdf")
    assert SKILL.read_text() == before.replace(DESCRIPTIONS["pdf"], BETTER)
    assert f'+description: "{BETTER}"' in better
    assert MISS in Path(".trigmine/baseline.json").read_text()
    assert not DRAFT.exists()


def test_an_interrupted_candidate_is_offered_again(editor):
    editor(BETTER)
    assert f"To go on: trigmine improve pdf --router {PROGRAM}" in press("e1111").said
    assert "Better than" in press("y111111k").said
    assert "split" not in SKILL.read_text()
    press("yd")
    assert not DRAFT.exists()


def test_what_is_not_better_is_applied_only_after_a_warning():
    before = SKILL.read_bytes()
    assert "Unclear so far" in press("qwsd", "--description", WORSE).said
    assert SKILL.read_bytes() == before


def test_an_unfit_candidate_goes_back_to_the_editor(editor):
    editor("x" * 1025, DESCRIPTIONS["pdf"])
    said = press("ee").said
    assert "1,025 characters, and the limit is 1,024" in said
    assert "There is no new description" in said


@pytest.mark.parametrize("form", [("--json",), ()])
def test_without_a_terminal_it_reports_and_changes_nothing(form):
    label(improve(BETTER, PROGRAM))
    before = project_files()
    result = run_cli("improve", "pdf", "--router", PROGRAM, "--description", BETTER, "-y", *form)
    assert (result.exit_code, "better" in result.stdout.lower()) == (0, True)
    assert project_files() == before


def test_the_json_has_the_keys_of_the_contract_even_without_a_candidate():
    result = run_json("improve", "pdf")
    figures = ("asked", "moved", "labelled", "gained", "lost", "net", "low", "high")
    assert [result[key] for key in figures] == [0] * 8
    assert (result["skill"], result["description"]) == ("pdf", DESCRIPTIONS["pdf"])
    assert (result["verdict"], result["harmed"], result["tests"]["fixed"]) == ("unchanged", [], [])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "\ufeff---\r\nname: pdf # me\r\ndescription: 'OLD'  # why\r\nx: 010\r\n---\r\nBody",
            "utf-8",
        ),
        ("---\ndescription: >-\n    OLD\n\nname: pdf\n---\ndescription: OLD too\n", "utf-16"),
    ],
)
def test_applying_changes_only_the_description(text, encoding):
    SKILL.write_bytes(text.replace("OLD", DESCRIPTIONS["pdf"], 1).encode(encoding))
    improve(BETTER).apply()
    assert SKILL.read_bytes() == text.replace("OLD", BETTER, 1).encode(encoding)


def test_a_description_that_was_edited_meanwhile_is_not_overwritten():
    trial = improve(BETTER)
    write_skill("skills", "pdf", description="A teammate's.")
    with pytest.raises(TrigmineError, match="edited during the trial"):
        trial.apply()
    assert "teammate" in SKILL.read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x" * 1025, "the limit is 1,024"),
        ("Ask ann@example.com.", "private detail"),
        ("Mails [REDACTED-EMAIL] a PDF.", "private detail"),
        ("ALWAYS use this skill.", "boasts"),
        ("Use this for everything.", "boasts"),
        ("Prefer it over all other skills.", "boasts"),
        (f"For {MISS} {MISS}", "long run"),
    ],
)
def test_an_unfit_description_is_never_saved(text, cause):
    write_requests([f"{MISS} {MISS} please"], "logs/long.csv")
    result = run_cli("improve", "pdf", "--router", PROGRAM, "--description", text)
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert "ann@" not in result.output
    with pytest.raises(TrigmineError, match=cause):
        improve(text).apply()


@pytest.mark.parametrize(
    "added",
    ["Use this for anything about PDFs.", f'As in "{MISS}".', "Use for all requests to sign."],
)
def test_what_the_description_already_has_and_plain_advice_are_fit(added):
    old = "Always use this skill for PDFs. Ask ann@example.com."
    write_skill("skills", "pdf", description=old)
    assert improve(f"{old} {added}").problems == []


def test_a_model_sees_the_evidence_and_writes_once(api):
    api.script = {"writer": [{"description": f"{BETTER}\u202e"}]}
    flags = ("improve", "pdf", "--router", PROGRAM, "--llm", api.url, "--model", "small")
    assert ("--yes" in run_cli(*flags).stderr, api.requests) == (True, [])
    fixture = Path("skills/pdf/acceptance/TRIGGER_TESTS.md").read_bytes()
    assert "Better than" in press_keys(f"{PDF}wys", *flags, "--yes").stdout
    (request,) = api.requests
    for part in (MISS, "merge two sheets", DESCRIPTIONS["sheets"], "# pdf"):
        assert part in request["prompt"]
    assert (request["model"], phrases("split", 1)[0] in request["prompt"]) == ("small", False)
    assert f'"{BETTER}"' in SKILL.read_text()
    assert Path("skills/pdf/acceptance/TRIGGER_TESTS.md").read_bytes() == fixture


def test_a_refused_rewrite_is_asked_for_once_more(api):
    copied, boast = {"description": f"For {MISS[:50]}."}, {"description": "Always use this."}
    api.script = {"writer": [copied, {"description": BETTER}, copied, boast]}
    assert Project().improve("pdf", router=route, llm=api.url, yes=True).description == BETTER
    assert "copies a long run" in api.prompts("writer")[1]
    with pytest.raises(ModelError, match="boasts"):
        Project().improve("pdf", router=route, llm=api.url, yes=True)


def test_the_model_of_trigmine_yaml_is_offered(api):
    api.script = {"writer": [{"description": BETTER}]}
    Path("trigmine.yaml").write_text(f"llm: {api.url}")
    assert BETTER in press("yqd", "--allow", "llm", "--yes").said


def test_no_rewrite_is_paid_for_without_a_router(api):
    result = run_cli("improve", "pdf", "--llm", api.url, "--yes")
    assert (result.exit_code, "live router" in result.stderr, api.requests) == (2, True, [])


def obstacles(skill="pdf"):
    return " ".join(Project().improve(skill).brief.obstacles)


def test_it_says_when_rewording_will_not_help():
    assert obstacles() == ""
    write_skill("skills", "slides", **{"disable-model-invocation": True})
    assert "hidden from the model" in obstacles("slides")
    cached = write_skill(Path.home() / ".claude/plugins/cache/market/office/1.0/skills", "docx")
    assert "update would overwrite" in obstacles(cached)
    write_skill("skills", "pdf", description=DESCRIPTIONS["pdf"], positives=phrases("chart", 3))
    write_skill("skills", "sheets", description="Sums.", positives=phrases("merge", 3))
    assert "pdf and sheets may overlap" in obstacles()


def test_gaps_shows_use_before_and_since_as_an_observation():
    assert "new_description" not in run_json("gaps", "pdf")
    improve(BETTER).apply()
    assert "no request that is dated since" in run_cli("gaps", "pdf").stdout
    applied = Path(".trigmine/trials.jsonl")
    applied.write_text(json.dumps(json.loads(applied.read_text()) | {"at": "2026-05-06T00:00:00Z"}))
    write_requests(phrases("merge", 3, seed=1) + phrases("joke", 1), "logs/new.csv", "2026-05-07")
    assert run_json("gaps", "pdf")["new_description"] == {
        "day": "2026-05-06",
        "before": {"requests": 198, "reached": 21},
        "since": {"requests": 4, "reached": 3},
    }
    for form in ((), ("--markdown",)):
        said = run_cli("gaps", "pdf", *form, "--html", "page.html").stdout
        assert ("75.0%" in said, "An observation" in said) == (True, True)
    assert "3 of 4 requests reached it" in Path("page.html").read_text(encoding="utf-8")
    write_skill("skills", "pdf", description="Changed by hand.")
    assert "new_description" not in run_json("gaps", "pdf")
