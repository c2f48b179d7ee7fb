from pathlib import Path

from tests.support import run_cli

SKILL = Path("here/skills/task-audit/SKILL.md")
TRIAGE = "y1\rqw"
TASK_AUDIT = "5"  # among the skills in alphabetical order
ANSWERS = TASK_AUDIT * 3


def test_a_newcomer_sees_a_worse_edit_and_applies_a_better_one(press):
    result = press(f"{TRIAGE}{ANSWERS}wyy", "demo", "here")
    assert result.exit_code == 0
    worse, better = result.said.split("4. Improve")
    assert "Worse than the current description." in worse
    assert "Harms task-author" in worse
    assert "Better than the current description." in better
    assert 'fixed task-audit: "look over the tasks I just wrote"' in better
    assert '"proofread"' in SKILL.read_text()
    assert run_cli("lint", "--skills", "here/skills").exit_code == 0
    assert "already has the better description" in press("yq", "demo", "here").said


def test_without_a_terminal_both_verdicts_are_shown_and_nothing_is_kept():
    said = run_cli("demo", "here").stdout
    assert said.index("Worse than the current") < said.index("Better than the current")
    assert "proofread" not in SKILL.read_text()
    assert not Path("here/.trigmine").exists()


def test_the_demo_is_resumed_from_where_it_was_started(press):
    assert "To go on: trigmine demo here" in press("y1\r", "demo", "here").said
    Path("here/router.py").unlink()  # it is put back
    assert "Better than" in press(f"yqw{ANSWERS}d", "demo", "here").said
