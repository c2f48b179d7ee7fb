import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.agent_support import Reply, install_fake_agent
from tests.support import obs_row, run_cli, write_log, write_skill
from trigmine import Project

BASELINE = Path(".trigmine/baseline.json")
POSITIVES = ["merge these files", "split this document", "rotate every page"]
NEGATIVES = [(phrase, None) for phrase in ("hello there", "sing a song", "what time is it")]
RIGHT = dict.fromkeys(POSITIVES, "pdf")


@pytest.fixture(autouse=True)
def skill(isolated):
    return write_skill("skills", "pdf", positives=POSITIVES, negatives=NEGATIVES)


def statuses(report):
    return [layer.status for layer in report.layers]


def test_it_stops_at_the_first_layer_that_got_worse():
    write_skill("skills", "bare")
    asked = []
    assert statuses(Project().check(router=asked.append))[:2] == ["failed", "not run"]
    assert not asked
    assert Project().check(router=RIGHT.get, update_baseline=True).passed
    report = Project().check(router=RIGHT.get)
    assert statuses(report) == ["passed", "passed", "skipped", "skipped", "skipped"]
    assert report.baseline_state == "current"
    assert statuses(Project().check(router={}.get))[:3] == ["passed", "failed", "not run"]


def test_new_traffic_alone_fails_nothing_but_a_stricter_fixture_does():
    write_log("logs/1.jsonl", [obs_row(phrase, "pdf") for phrase in POSITIVES[:2]])
    assert run_cli("check", "--update-baseline").exit_code == 0
    later = [obs_row(phrase, None, time="2026-06-01T09:00:00") for phrase in POSITIVES[1:]]
    write_log("logs/2.jsonl", later)
    result = run_cli("check")
    assert result.exit_code == 0
    assert "1 changed in the logs, 1 still failing" in result.stdout
    write_skill("skills", "pdf", positives=POSITIVES, negatives=NEGATIVES, min_confidence=0.95)
    assert run_cli("check").exit_code == 1


@pytest.mark.parametrize("fault", ["cut short", "absent", "unrelated"])
def test_logs_that_give_no_verdict_neither_pass_nor_reach_the_baseline(fault):
    if fault == "cut short":
        write_log("logs/1.jsonl", [obs_row(POSITIVES[0], "pdf")])
        packed = write_log("logs/2.jsonl.gz", [obs_row(f"phrase {n}") for n in range(200)])
        packed.write_bytes(packed.read_bytes()[:-300])
    elif fault == "unrelated":
        write_log("logs/1.jsonl", [obs_row("something else")])
    result = run_cli("check", "--update-baseline", "--junit", "out.xml", "--summary", "out.md")
    assert (result.exit_code, BASELINE.exists()) == (2, False)
    assert ElementTree.parse("out.xml").getroot().get("errors") == "1"
    assert "No verdict" in Path("out.md").read_text()


def test_an_update_of_one_skill_or_layer_keeps_the_rest():
    write_skill("skills", "other", positives=["one thing"])
    Project().check(router=RIGHT.get, update_baseline=True)
    before = BASELINE.read_bytes()
    Project().check("pdf", RIGHT.get, update_baseline=True)
    Project().check(only="lint", update_baseline=True)
    assert BASELINE.read_bytes() == before
    assert Project().check("other", RIGHT.get).passed


def test_every_trigger_set_runs_and_a_broken_one_fails():
    path = Path("tests/evals/triggers/pdf.json")
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps([{"query": "zip it", "should_trigger": True}]))
    assert not Project().check(router=RIGHT.get, only="triggers").passed
    router = (RIGHT | {"zip it": "pdf"}).get
    assert Project().check(router=router, only="triggers").passed
    path.write_text("[{")
    assert not Project().check(router=router, only="triggers").passed


def test_a_phrase_is_escaped_in_the_summary():
    write_skill("skills", "pdf", positives=["@all <b>|``` \x1b[1m"])
    summary = Project().check(router={}.get, only="triggers").markdown()
    assert [line for line in summary.split("\n") if "@all" in line] == [
        '      pdf: "@all <b>|``` \\x1b[1m"'
    ]


def test_a_tree_that_stops_agreeing_with_its_cases_fails(samples):
    assert Project().check(only="trees").passed
    (cases,) = samples.glob("skills/*/temper/*.validation.jsonl")
    rows = list(map(json.loads, cases.read_text().splitlines()))
    wrong = rows[0] | {"expected": "no such outcome", "status": "ratified"}
    cases.write_text("".join(f"{json.dumps(row)}\n" for row in [*rows[1:], wrong]))
    assert not Project().check(only="trees").passed
    Project().check(only="trees", update_baseline=True)
    cases.write_text("".join(f"{json.dumps(row)}\n" for row in [wrong, *rows[1:]]))
    assert Project().check(only="trees").passed


def test_an_agent_adds_scenarios_and_the_comparison(skill, tmp_path, monkeypatch):
    step = {"prompt": "do it", "assertions": [{"type": "contains", "pattern": "Yes"}]}
    (skill / "evals/scenarios").mkdir(parents=True)
    (skill / "evals/scenarios/flow.json").write_text(json.dumps({"steps": [step]}))
    script = RIGHT | {"do it": Reply("pdf", "Yes.", text_without="No.")}
    fake = install_fake_agent(tmp_path, monkeypatch, "claude", script)
    assert "yes=True" in Project().check(router="claude").error
    assert not fake.calls
    report = Project().check(router="claude", runs=1, yes=True)
    assert statuses(report) == ["passed", "passed", "skipped", "passed", "passed"]
    install_fake_agent(tmp_path, monkeypatch, "claude", {"do it": Reply("pdf", "No.")})
    report = Project().check(router="claude", runs=1, yes=True, only=["scenarios", "comparison"])
    assert statuses(report) == ["failed", "not run"]
    assert 'step 1: failed contains "Yes"' in report.markdown()


def stable():
    (skill,) = (s for s in Project().gaps().to_dict()["skills"] if s["skill"] == "pdf")
    return skill["stability"]["stable"]


QUOTING = 'Use for "merge these files" or "split this document".'


def test_routing_stable_needs_a_pass_of_this_description_and_this_fixture():
    def write(description=QUOTING, **more):
        rows = {"positives": POSITIVES, "negatives": NEGATIVES}
        write_skill("skills", "pdf", description=description, **rows, **more)

    write()
    write_log("logs/1.jsonl", [obs_row(POSITIVES[0], "pdf")])
    assert not stable()
    Project().check(router=RIGHT.get, update_baseline=True)
    assert stable()
    write(min_confidence=0.8)
    assert not stable()
    write(f"{QUOTING} And more.")
    Project().check(update_baseline=True)  # replay
    assert not stable()


def test_a_live_failure_outweighs_logs_that_agree():
    write_skill("skills", "pdf", description=QUOTING, positives=POSITIVES)
    write_log("logs/1.jsonl", [obs_row(phrase, "pdf") for phrase in POSITIVES])
    assert stable()
    Project().check(router={}.get, update_baseline=True)
    assert not stable()


def excuse_missing_fixtures(how):
    if how == "lint_ignore":
        Path("trigmine.yaml").write_text("lint_ignore: [fixture_missing]")
    else:
        assert run_cli("check", "--update-baseline").exit_code == 0


@pytest.mark.parametrize("how", ["lint_ignore", "baseline"])
@pytest.mark.parametrize("logged", [(), ("something else",), ("zip it",)])
def test_starting_a_fixture_fails_no_check_that_passed(skill, how, logged):
    (skill / "acceptance/TRIGGER_TESTS.md").unlink()
    if logged:
        write_log("logs/1.jsonl", [obs_row(phrase, "pdf") for phrase in logged])
    excuse_missing_fixtures(how)
    lint = ["lint", *(["--baseline", BASELINE] if how == "baseline" else [])]
    for phrase in ("zip it", "bind the sheets"):
        Project().add("pdf", phrase, positive=True)
        assert (run_cli("check").exit_code, run_cli(*lint).exit_code) == (0, 0)
    assert not Project().check(router={}.get).passed


@pytest.mark.parametrize("is_optional", [False, True])
def test_deleting_from_a_complete_fixture_fails(is_optional):
    if is_optional:
        excuse_missing_fixtures("lint_ignore")
    assert Project().check(router=RIGHT.get, update_baseline=True).passed
    write_skill("skills", "pdf", positives=POSITIVES[:2], negatives=NEGATIVES)
    assert statuses(Project().check(router=RIGHT.get))[0] == "failed"


def test_an_incomplete_fixture_that_had_verdicts_still_needs_its_logs():
    write_skill("skills", "pdf", positives=POSITIVES[:1])
    path = write_log("logs/1.jsonl", [obs_row(POSITIVES[0], "pdf")])
    assert run_cli("check", "--update-baseline").exit_code == 0
    path.unlink()
    assert run_cli("check").exit_code == 2
