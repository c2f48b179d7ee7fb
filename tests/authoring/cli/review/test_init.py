from pathlib import Path

from authoring.fixtures.document import read_fixture
from authoring.review.candidates import ReviewContext
from miner.records import Candidate
from tests.support import obs_rows, run_cli, write_skill

ENTER, CLEAR = "\r", "\x15"
NEW = Path("skills/postmortem/acceptance/TRIGGER_TESTS.md")
POSITIVES = ["Write up the outage", "Postmortem please", "What went wrong last night?"]
OWN_POSITIVES = "".join(f"o{phrase}{ENTER}p" for phrase in POSITIVES).replace("\rp", "\rp1", 1)
NEGATIVES = [("Make tickets", "task-author"), ("Grade my work", "task-audit"), ("Lunch?", None)]
OWN_NEGATIVES = "".join(f"o{text}{ENTER}n{to or 'none'}{ENTER}" for text, to in NEGATIVES)


def test_init_works_without_logs_and_keeps_min_confidence_above_the_floor(project, press):
    settings = f"0.5{ENTER}{CLEAR}nan{ENTER}{CLEAR}0.85{ENTER}three{ENTER}{CLEAR}{ENTER}"
    result = press(f"{settings}{OWN_POSITIVES}{OWN_NEGATIVES}qw", "init", "postmortem")
    assert result.exit_code == 0
    assert "No negative yet for: another skill (such as task-audit), none" in result.said
    fixture = read_fixture(NEW)
    assert (fixture.min_confidence, fixture.classifier_version) == (0.85, "3.0.0")
    assert [entry.phrase for entry in fixture.positives] == POSITIVES
    assert [(entry.phrase, entry.target) for entry in fixture.negatives] == NEGATIVES


def test_too_few_phrases_start_a_fixture_that_init_completes(project, press):
    result = press(f"{ENTER * 2}{OWN_POSITIVES}qw", "init", "postmortem")
    assert "needs 3 more negatives" in result.said
    assert result.said.endswith("trigmine init postmortem")
    assert len(read_fixture(NEW).entries) == 3
    negatives = OWN_NEGATIVES.replace(f"{ENTER}n", f"{ENTER}n1", 1)
    press(f"{negatives}qw", "init", "postmortem")
    assert run_cli("lint", "postmortem").exit_code == 0
    assert [entry.phrase for entry in read_fixture(NEW).positives] == POSITIVES
    assert read_fixture(NEW).min_confidence == 0.8


def test_suggest_starts_a_missing_fixture_from_the_logs(project, press):
    project(obs_rows(3, "Write the incident postmortem", "postmortem"))
    press(f"{ENTER * 2}p{OWN_POSITIVES}{OWN_NEGATIVES}qw", "suggest", "postmortem")
    first = read_fixture(NEW).positives[0]
    assert (first.phrase, first.attribution.source) == ("Write the incident postmortem", "obs")


def test_a_skill_outside_the_catalog_gets_its_fixture(project, press):
    project(obs_rows(3, "Write the retro", "retro"))
    folder = write_skill("elsewhere", "retro", description="Writes a retro.")
    press(f"{ENTER * 2}p{OWN_POSITIVES}{OWN_NEGATIVES}qw", "init", folder)
    assert len(read_fixture(folder / "acceptance/TRIGGER_TESTS.md").positives) == 4


def test_the_queue_of_near_misses_can_be_ticked_as_negatives(project, press, monkeypatch):
    project([row for phrase, route in NEGATIVES for row in obs_rows(1, phrase, route)])

    def queues(context, skill, **options):
        found = [Candidate("negative", context.traffic.find(p)[0], "", 0) for p, _ in NEGATIVES]
        return lambda answers: {
            "negative": [c for c in found if all(a.candidate != c for a in answers)]
        }

    monkeypatch.setattr(ReviewContext, "queues", queues)
    result = press(f"{ENTER * 2}{OWN_POSITIVES}q13{ENTER}bq{ENTER}w", "init", "postmortem")
    assert "near miss that went elsewhere · 1 left" in result.said
    assert [(row.phrase, row.target) for row in read_fixture(NEW).negatives] == NEGATIVES[::2]


def test_init_refuses_a_complete_fixture(project, press):
    result = press("", "init", "task-author")
    assert result.exit_code == 2
    assert "trigmine suggest task-author" in result.stderr


def test_init_needs_a_terminal(project):
    result = run_cli("init", "postmortem")
    assert (result.exit_code, NEW.exists()) == (2, False)
    assert "needs a terminal" in result.stderr


def test_quoted_phrases_come_first_and_a_router_without_settings_is_asked_for_none(press):
    quotes = '"write up the outage", "postmortem please", "what broke" or "do a retro"'
    write_skill("skills", "postmortem", description=f"Use when the user says {quotes}.")
    Path("logs").mkdir()
    Path("logs/routes.csv").write_text(
        "phrase,route\n"
        + "".join(
            f"{w} postmortem,\n"
            for w in ("a", "outage", "please write my", "how about one", "incident report or")
        )
    )
    result = press("rpqw", "init", "postmortem")
    assert "quoted in the description · 4 left" in result.said
    assert "lowest confidence" not in result.said
    assert "version of the router" not in result.said
    press(f"ppoLunch?{ENTER}n20oHello{ENTER}n0oFix it{ENTER}n0qw", "init", "postmortem")
    rows = read_fixture(NEW).entries
    assert [row.phrase for row in rows[:3]] == ["postmortem please", "what broke", "do a retro"]
    assert [row.attribution.source for row in rows] == ["intuition"] * 3 + ["guide"] * 3
