import json
from pathlib import Path
from xml.etree import ElementTree

from tests.support import obs_row, obs_rows, run_cli, run_json, write_log, write_skill


def verdicts(*args):
    report = json.loads(run_cli("test", "--json", *args).stdout)
    return [row["verdict"] for skill in report["skills"] for row in skill["rows"]]


def test_the_newest_request_decides_and_unseen_phrases_are_counted():
    write_skill("skills", "me", positives=["Fix bug 7", "never seen"], negatives=[("hi", None)])
    newest = obs_row("fix BUG 12!", "me", confidence=0.8, time="2026-05-09T00:00:00")
    write_log("logs/obs.jsonl", [newest, *obs_rows(3, "Fix bug 7", "you"), obs_row("hi", None)])
    first = run_json("test")["skills"][0]["rows"][0]
    assert first["classifier_result"] == {"skill_id": "me", "confidence": 0.8, "skills": ["me"]}
    result = run_cli("test")
    assert "3 phrases: 2 passed, 0 failed, 0 errors, 1 unknown." in result.stdout
    assert 'unknown "never seen"' in result.stdout
    assert run_cli("test", "--strict").exit_code == 1
    assert verdicts("--until", "2026-05-05") == ["fail", "unknown", "pass"]


def test_logs_with_several_skills_and_no_confidence_or_time():
    write_skill("skills", "me", positives=["both", "usual"], negatives=[("leak", "you")])
    rows = [("both", ["you", "me"]), ("leak", ["you", "me"]), ("usual", ["her", "you"])]
    rows += [("usual", ["me"])] * 2
    write_log("logs/t.jsonl", [{"phrase": phrase, "route": skills} for phrase, skills in rows])
    assert verdicts() == ["pass", "pass", "fail"]


def test_a_failure_shows_expected_got_and_source_masked():
    phrase = "mail ann@example.com the plan"
    fixture = write_skill("skills", "me", positives=[phrase]) / "acceptance/TRIGGER_TESTS.md"
    with fixture.open("a", encoding="utf-8") as file:
        file.write(f'\n## Authoring notes\n\n- "{phrase}" — source: obs; requests: 14\n')
    write_log("logs/obs.jsonl", [obs_row(phrase, "you")])
    result = run_cli("test")
    assert result.exit_code == 1
    assert [line.strip() for line in result.stdout.splitlines()[5:10]] == [
        "FAIL me: 0 of 1 phrase passed",
        'fail    "mail [REDACTED-EMAIL] the plan"',
        "expected: me",
        "got:      you at 0.9 (routed elsewhere)",
        "source:   obs; requests: 14",
    ]


def test_drafts_and_other_versions_only_warn():
    write_skill("skills", "me", positives=["plan"], status="draft")
    write_log("logs/obs.jsonl", [obs_row("plan", "you")])
    Path("trigmine.yaml").write_text("classifier_version: 3.1.0")
    result = run_cli("test", "--junit", "out.xml")
    assert result.exit_code == 0
    assert "is a draft" in result.stderr
    assert "run on 3.1.0" in result.stderr
    assert ElementTree.parse("out.xml").getroot().get("failures") == "0"
    assert "run on" not in run_cli("test", "--classifier-version", "3.0.0").stderr


def test_unreadable_and_empty_fixtures_fail_with_their_cause():
    write_skill("skills", "fine", positives=["plan"])
    write_skill("skills", "empty", positives=[])
    write_skill("skills", "bare")
    (write_skill("skills", "broken", positives=[]) / "acceptance/TRIGGER_TESTS.md").write_text("x")
    write_log("logs/obs.jsonl", [obs_row("plan", "fine")])
    result = run_cli("test", "--json")
    report = json.loads(result.stdout)
    broken, empty, fine = report["skills"]
    assert (result.exit_code, fine["passed"], report["without_fixture"]) == (1, True, ["bare"])
    assert "no list of triggers" in broken["error"]
    assert "no phrases" in empty["error"]
    assert run_cli("test", "bare").exit_code == 1


def test_a_run_that_tests_nothing_fails_and_its_xml_is_valid():
    write_skill("skills", "me", positives=["a \x1b[31m <b> & \uffff \x08"])
    write_log("logs/obs.jsonl", [obs_row("other")])
    result = run_cli("test", "--junit", "reports/out.xml")
    assert result.exit_code == 1
    assert "Nothing was tested" in result.stdout
    assert "\x08" not in result.stdout
    root = ElementTree.parse("reports/out.xml").getroot()
    assert (root.get("tests"), root[0].get("skipped"), root.get("errors")) == ("2", "1", "1")


def test_reruns_give_the_same_bytes(samples):
    assert run_cli("test", "--json").stdout == run_cli("test", "--json", "--no-cache").stdout


def test_a_fixture_hidden_by_a_duplicate_name_warns_and_fails_strictly_unless_it_is_a_copy():
    write_log("logs/obs.jsonl", [obs_row("plan", "me")])
    write_skill("skills", "me", positives=["plan"])
    write_skill("skills/copy", "me", positives=["plan"])
    write_skill("skills/bare", "me")
    assert run_cli("test", "--strict").exit_code == 0
    write_skill("skills/other", "me", positives=["draft"])
    lenient = run_cli("test")
    assert (lenient.exit_code, "other/me: the name 'me'" in lenient.stderr) == (0, True)
    result = run_cli("test", "--strict")
    assert result.exit_code == 1
    assert "FAIL me: skills/other/me/acceptance/TRIGGER_TESTS.md: not run" in result.stdout


def test_a_list_lost_to_a_misspelt_heading_is_warned_of():
    folder = write_skill("skills", "me", positives=["plan"], negatives=[("hi", None)])
    write_log("logs/obs.jsonl", [obs_row("plan", "me")])
    assert "were found" not in run_cli("test").stderr
    fixture = folder / "acceptance/TRIGGER_TESTS.md"
    fixture.write_bytes(fixture.read_bytes().replace(b"## Negative", b"## Negtive"))
    assert "no negatives were found" in run_cli("test").stderr


def test_a_target_and_a_source_are_masked_too():
    token = "ghp_" + "a1B2c3" * 6
    fixture = write_skill("skills", "me", negatives=[("hi", token)]) / "acceptance/TRIGGER_TESTS.md"
    with fixture.open("a", encoding="utf-8") as file:
        file.write('\n## Authoring notes\n\n- "hi" — source: ann@example.com\n')
    write_log("logs/obs.jsonl", [obs_row("hi", "me")])
    (row,) = json.loads(run_cli("test", "--json").stdout)["skills"][0]["rows"]
    assert row["expected_skill"].startswith("[REDACTED")
    assert row["source"] == "[REDACTED-EMAIL]"
