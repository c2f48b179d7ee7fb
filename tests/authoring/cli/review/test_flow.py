import json
import re
from pathlib import Path

import pytest

from authoring.cli import prompts
from authoring.fixtures.document import read_fixture
from authoring.state.cases import Cases
from tests.support import obs_rows, run_cli, run_json

ENTER, ESC, CLEAR, CTRL_C = "\r", "\x1b", "\x15", "\x03"
AUTHOR = Path("skills/task-author/acceptance/TRIGGER_TESTS.md")
AUDIT = Path("skills/task-audit/acceptance/TRIGGER_TESTS.md")
TICKETS = "Draft tickets for the billing epic"
TYPO = "Draft tickets for the biling epic"
LONG = TICKETS + " and then draft more tasks for the backlog" * 3
MISSED = "Draft a backlog of tasks and tickets from this PRD"


def positives(path=AUTHOR):
    return [entry.phrase for entry in read_fixture(path).positives][3:]


def last_negative(path=AUTHOR):
    entry = read_fixture(path).negatives[-1]
    return entry.phrase, entry.target


def attribution():
    return read_fixture(AUTHOR).positives[-1].attribution


def cases():
    return Cases.load(Path()).all()


def offered(*options):
    queues = run_json("suggest", "task-author", *options)["skills"][0]["candidates"]
    return [candidate["phrase"] for queue in queues.values() for candidate in queue]


@pytest.fixture
def tickets(project):
    project(obs_rows(4, TICKETS) + obs_rows(1, TYPO))


@pytest.fixture
def missed(project):
    rows = obs_rows(3, MISSED, "task-audit", confidence=0.6, runners_up=[("task-author", 0.58)])
    project(rows + obs_rows(9, TICKETS))


def test_a_positive_is_written_with_its_clusters_counts(tickets, press):
    result = press("pqw")
    assert result.exit_code == 0
    assert positives() == [TICKETS]
    assert (
        f'- "{TICKETS}" — source: obs; log: obs.jsonl; weeks: 2026-W19; requests: 5; users: 4; '
        "route: task-author\n"
    ) in AUTHOR.read_text()
    assert "5 requests · 4 users · 2026-W19" in result.said
    assert f'+- "{TICKETS}"' in result.said
    assert "100% (5 of 5) → 0% (0 of 5)" in result.said
    (case,) = cases()
    assert (case.status, case.written, case.decided_by) == ("ratified", True, "tester")


def test_enter_other_keys_and_pastes_decide_nothing(tickets, press):
    before = AUTHOR.read_bytes()
    result = press(f"{ENTER}\n z{ESC}[A{ESC}[200~pqw{ESC}[201~\x12?q")
    assert result.exit_code == 0
    assert "no one route is right" in result.said
    assert AUTHOR.read_bytes() == before
    assert [case.status for case in cases()] == ["proposed"]


@pytest.mark.parametrize(("key", "label"), [("r", "rejected"), ("a", "ambiguous")])
def test_a_resolved_cluster_is_not_offered_until_revisited(tickets, press, key, label):
    press(f"{key}q")
    assert [(case.status, case.label) for case in cases()] == [("resolved", label)]
    assert "tickets" not in Path(".trigmine/cases.jsonl").read_text()
    assert offered() == []
    press("sq", "suggest", "task-author", "--revisit")
    assert offered() == []
    press("pqw", "suggest", "task-author", "--revisit")
    assert positives() == [TICKETS]


def test_a_skipped_cluster_comes_back(tickets, press):
    assert "No candidates left" in press("sq").said
    assert offered() == [TICKETS]


def test_undo_takes_back_each_step_and_its_case(tickets, press):
    result = press("uv1puuruq")
    assert "Nothing to undo" in result.said
    assert f'Undid positive: "{TYPO}"' in result.said
    assert [case.status for case in cases()] == ["proposed"]
    assert offered() == [TICKETS]


def test_another_variant_can_be_the_phrase(tickets, press):
    press("vbv1pqw")
    assert positives() == [TYPO]
    assert (attribution().source, attribution().requests) == ("obs", 5)


def test_variants_past_the_ninth_are_on_the_next_page(project, press):
    project(obs_rows(3, TICKETS) + [row for c in "abcdefghij" for row in obs_rows(1, TICKETS + c)])
    press("vm1pqw")
    assert positives() == [TICKETS + "j"]


def test_a_split_variant_is_decided_and_counted_apart(tickets, press):
    press("x2rpqw")
    assert (positives(), attribution().requests) == ([TICKETS], 4)
    assert sorted(case.label for case in cases()) == ["positive", "rejected"]
    assert Cases.load(Path()).conflicts() == []


def test_an_edit_changes_the_source_and_is_masked(tickets, press):
    press(f"ejunk{ESC}e for ann@example.com{ENTER}pqw")
    assert positives() == [f"{TICKETS} for [REDACTED-EMAIL]"]
    assert (attribution().source, attribution().masked) == ("obs-edited", True)
    assert "ann@" not in Path(".trigmine/cases.jsonl").read_text()


def test_a_long_phrase_is_shortened_by_the_person_and_the_rest_is_not_stored(project, press):
    project(obs_rows(2, LONG))
    result = press(f"pbn0bpe{CLEAR}{TICKETS}{ENTER}qw")
    assert result.said.count("160 characters, and a fixture takes 120") == 3
    assert positives() == [TICKETS]
    assert "backlog" not in Path(".trigmine/cases.jsonl").read_text()


@pytest.mark.parametrize(("keys", "should_trigger"), [("pt", True), ("n0t", False)])
def test_a_long_prompt_can_be_kept_whole_and_survives_leaving(project, press, keys, should_trigger):
    project(obs_rows(2, LONG))
    press(f"{keys}qk")
    assert LONG in press("qw").said
    queries = json.loads(Path("skills/task-author/evals/trigger-evals.json").read_text())
    assert (queries, positives()) == ([{"query": LONG, "should_trigger": should_trigger}], [])


def test_a_long_prompt_can_be_only_a_label(project, press):
    project(obs_rows(2, LONG))
    press("plq")
    assert [(case.belongs, case.pick) for case in cases() if case.label] == [("task-author", None)]
    assert offered() == []


def test_the_other_side_of_a_misroute_starts_a_fixture(tickets, press):
    press(f"npostmortem{ENTER}yqw")
    (row,) = read_fixture(Path("skills/postmortem/acceptance/TRIGGER_TESTS.md")).entries
    assert (row.phrase, row.is_positive) == (TICKETS, True)


def test_a_typed_phrase_that_the_logs_hold_has_them_as_its_source(tickets, press):
    press(f"o{TYPO}{ENTER}pqw")
    assert (positives(), attribution().source) == ([TYPO], "obs")


def test_a_typed_phrase_that_breaks_a_rule_can_be_corrected(tickets, press):
    result = press(f"o{ENTER}ox{ENTER}boExpand the specs{ENTER}p2 into small stories{ENTER}pqw")
    assert 'within 3 edits of the positive "Expand the spec"' in result.said
    assert positives() == ["Expand the specs into small stories"]
    assert (attribution().source, attribution().requests) == ("guide", None)
    assert offered() == [TICKETS]


def test_mistakes_come_first_and_a_misroute_can_reach_both_fixtures(missed, press):
    result = press("pyqw")
    assert "the router hesitated on 3" in result.said
    assert "Today's router would fail this test: it went to task-audit" in result.said
    assert "would fail 2 picks" in result.said
    assert positives() == [MISSED]
    assert last_negative(AUDIT) == (MISSED, "task-author")


def test_one_undo_takes_back_both_sides_and_the_offer_can_be_declined(missed, press):
    before = AUDIT.read_bytes()
    press("pyupsqw")
    assert positives() == [MISSED]
    assert AUDIT.read_bytes() == before
    assert Cases.load(Path()).unwritten("task-audit") == []


def test_enter_takes_the_logged_route_as_the_target(missed, press):
    result = press(f"n{ESC}n{ENTER}qw")
    assert last_negative() == (MISSED, "task-audit")
    assert "went to" not in result.said


def test_a_target_is_checked_and_its_skill_is_offered_the_positive(tickets, press):
    press(f"n{ENTER}task-author{ENTER}{CLEAR}nobody{ENTER}{CLEAR}task-audit{ENTER}yqw")
    assert last_negative() == (TICKETS, "task-audit")
    assert positives(AUDIT) == [TICKETS]


def test_j_goes_round_the_queues(samples, press):
    first, second, third, again = re.findall(r"── (\w+):", press("jjjq").said)
    assert first in ("missed", "suspect")
    assert (second, third, again) == ("positive", "negative", first)


def test_j_stays_in_the_only_queue(tickets, press):
    assert "No other queue" in press("jq").said


def test_discarding_on_a_revisit_brings_back_the_earlier_decision(tickets, press):
    press("rq")
    press("pqd", "suggest", "task-author", "--revisit")
    assert [case.label for case in cases()] == ["rejected"]


def test_a_pick_under_min_confidence_is_marked(project, press):
    project(obs_rows(2, TICKETS, confidence=0.6))
    assert "it scored 0.6, under min_confidence 0.7" in press("pqd").said


def test_a_negative_whose_target_is_under_min_confidence_is_marked(missed, press):
    assert "it scored 0.6, under min_confidence 0.7" in press(f"n{ENTER}qw").said
    assert run_cli("test", "task-author").exit_code == 1


@pytest.mark.parametrize(
    ("latest", "reason"),
    [({"confidence": 0.4}, "scored 0.4"), ({"route": "postmortem"}, "went to postmortem")],
)
def test_a_pick_is_marked_when_its_latest_request_would_fail(project, press, latest, reason):
    project(obs_rows(9, TICKETS) + obs_rows(1, TICKETS, time="2026-05-05T09:00:00", **latest))
    assert f"its latest request {reason}" in press(f"o{TICKETS}{ENTER}pqd").said
    added = run_json("add", "task-author", "--positive", TICKETS, "--source", "obs")
    assert reason in added["router_failure"]
    assert run_cli("test", "task-author").exit_code == 1


def test_an_old_failure_does_not_mark_a_pick(project, press):
    project(obs_rows(9, TICKETS) + obs_rows(1, TICKETS, time="2026-05-03T09:00:00", confidence=0.4))
    assert "would fail" not in press("pqw").said


def test_an_edited_phrase_with_one_variant_cannot_be_split(project, press):
    project(obs_rows(2, TICKETS))
    result = press(f"e now{ENTER}x1pqw")
    assert "x split" not in result.said
    assert positives() == [f"{TICKETS} now"]


def test_the_command_to_go_on_finds_the_same_skill_and_logs(tickets, press):
    Path("logs").rename("elsewhere")
    Path("skills/task-author").rename("task-author")
    result = press("pqk", "suggest", "./task-author", "--logs", "elsewhere")
    command = result.said.split("To go on: trigmine ")[1].split()
    assert "Wrote 1 phrase" in press("qw", *command).said


def test_min_users_applies_only_to_requests_that_have_a_user(project, press):
    project(obs_rows(2, TICKETS, user=None) + obs_rows(1, "Expand the billing spec into tasks"))
    assert offered("--min-users", "2") == [TICKETS]


@pytest.mark.parametrize(("leave", "code"), [(CTRL_C, 130), ("\x04", 130), ("qk", 0)])
def test_picks_survive_leaving(missed, press, leave, code):
    before = AUTHOR.read_bytes()
    result = press(f"py{leave}")
    assert result.exit_code == code
    assert "2 picks kept for later. To go on: trigmine suggest task-author" in result.said
    assert AUTHOR.read_bytes() == before
    assert "Restored 2 unwritten picks" in press("qw").said
    assert (positives(), last_negative(AUDIT)) == ([MISSED], (MISSED, "task-author"))
    assert "Restored" not in press("q").said


def test_going_back_and_discarding_leave_the_cluster_open(tickets, press):
    assert press("pqbqd").exit_code == 0
    assert positives() == []
    assert offered() == [TICKETS]


def test_a_restored_pick_is_masked_with_a_pattern_added_since(tickets, press):
    press("pqk")
    Path("trigmine.yaml").write_text("mask:\n  team: billing\n")
    assert "billing" not in press("qw").said
    assert positives() == ["Draft tickets for the [REDACTED-TEAM] epic"]
    assert attribution().masked


@pytest.mark.parametrize(
    "damage", [{"routing": {"route": ["a"], "confidence": 1}}, {"target": 7}, {"phrase": 7}]
)
def test_a_case_with_a_field_of_the_wrong_type_is_skipped(missed, press, damage):
    press("psqk")
    path = Path(".trigmine/cases.jsonl")
    path.write_text(json.dumps(json.loads(path.read_text().splitlines()[1]) | damage))
    result = run_cli("gaps")
    assert result.exit_code == 0
    assert "cases.jsonl:1: not a valid case" in result.stderr


def test_cases_that_cannot_be_read_do_not_stop_the_gap_report(tickets):
    Path(".trigmine/cases.jsonl").mkdir(parents=True)
    result = run_cli("gaps")
    assert result.exit_code == 0
    assert "labels confirm no misroute" in result.stderr


def test_a_restored_pick_is_checked_again(tickets, press):
    press("pqk")
    run_cli("add", "task-author", "--negative", TICKETS)
    result = press("q")
    assert "Left out of task-author" in result.said
    assert "Restored" not in result.said


@pytest.mark.parametrize(
    ("theirs", "expected"), [("Plan the sprint", ["Plan the sprint", TICKETS]), (TYPO, [TYPO])]
)
def test_an_edit_made_during_the_confirmation_stays(tickets, press, monkeypatch, theirs, expected):
    ask_key = prompts.ask_key

    def edit_then_ask(question, answers, **more):
        if "w" in answers:
            last = '- "Expand the spec"\n'
            AUTHOR.write_text(AUTHOR.read_text().replace(last, f'{last}- "{theirs}"\n'))
        return ask_key(question, answers, **more)

    monkeypatch.setattr(prompts, "ask_key", edit_then_ask)
    result = press("pqw")
    assert positives() == expected
    assert ("Left out" in result.said) == (TICKETS not in expected)


def test_min_users_hides_rare_variants_everywhere(tickets, press):
    assert TYPO not in press("q", "suggest", "task-author", "--min-users", "2").said
    assert TYPO not in json.dumps(run_json("suggest", "task-author", "--min-users", "2"))
    assert TYPO in press("q").said


def test_a_phrase_cannot_send_control_codes_to_the_terminal(project, press):
    project(obs_rows(2, f"{TICKETS} {ESC}[2J [bold]now[/bold]"))
    result = press("pqd")
    assert ESC not in result.stdout
    assert "[bold]now[/bold]" in result.said


def test_an_edited_correction_counts_among_the_confusions(missed, press):
    press(f"e now{ENTER}psqw")
    (pair,) = run_json("gaps")["confusions"]
    assert (pair["rival"], pair["ratified_corrections"]) == ("task-author", 3)


def test_all_takes_the_most_untested_skill_first(project, press):
    rubric = "Check completeness against the rubric"
    project(obs_rows(9, rubric, "task-audit") + obs_rows(2, TICKETS))
    result = press(f"yo{rubric}{ENTER}pqw" + "sq", "suggest", "--all")
    assert result.exit_code == 0
    assert result.said.index("Skill 1 of 3: task-audit") < result.said.index("2 of 3: task-author")
    assert (positives(AUDIT), positives()) == ([rubric], [])


@pytest.mark.parametrize(("key", "target"), [("1", "task-audit"), ("0", None)])
def test_a_digit_names_the_target(missed, press, key, target):
    assert "1 task-audit Audits existing work" in press(f"n{key}qw").said
    assert last_negative() == (MISSED, target)


@pytest.mark.parametrize("leave", ["puq", "pqd"])
def test_a_withdrawn_pick_leaves_no_text(tickets, press, leave):
    press(leave)
    assert "tickets" not in Path(".trigmine/cases.jsonl").read_text()


def test_a_conflict_is_shown_with_its_phrase_and_settled(tickets, press, monkeypatch):
    path = Path(".trigmine/cases.jsonl")
    press("rq")
    ours = path.read_text()
    path.unlink()
    monkeypatch.setenv("TRIGMINE_USER", "other")
    press("aq")
    merged = path.read_text() + ours
    path.write_text(merged)
    assert re.search("rejected by tester.*ambiguous by other", run_cli("gaps").stderr)
    (conflict,) = run_json("settle")["conflicts"]
    assert conflict["phrase"] == TICKETS
    assert "1 conflict left" in press("s", "settle").said
    assert "No decisions conflict" in press("1", "settle").said
    assert [case.label for case in cases()] == ["rejected"]
    path.write_text(merged)
    assert run_cli("settle", "--keep", "nothing").exit_code == 2
    assert run_json("settle", "--keep", conflict["decisions"][1]["revision"])["conflicts"] == []
    assert [case.label for case in cases()] == ["ambiguous"]
