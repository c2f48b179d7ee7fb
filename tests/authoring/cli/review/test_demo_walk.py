from pathlib import Path

from tests.support import run_cli

SKILL = Path("here/skills/task-audit/SKILL.md")
CLEAR = "\x15"


def test_a_newcomer_fixes_one_misroute_and_sees_it_verified(press):
    result = press("y1\rqw\rs", "demo", "here")
    assert result.exit_code == 0
    assert 'Fixed (2) task-audit: "look over the tasks I just wrote"' in result.said
    assert 'gain: 22× "look over the tasks I just wrote"' in result.said
    assert 'Also use for "look over the tasks I just wrote".' in SKILL.read_text()
    assert run_cli("lint", "--skills", "here/skills").exit_code == 0


def test_words_that_match_too_much_are_shown_to_break_tests(press):
    result = press(f"y1\rqw{CLEAR}for\rs", "demo", "here")
    assert result.exit_code == 0
    assert "Broken (" in result.said
    assert "Fixed" not in result.said


def test_the_demo_is_resumed_from_where_it_was_started(press):
    assert "To go on: trigmine demo here" in press("y1\r", "demo", "here").said
    assert "Fixed (2)" in press("yqw\rs", "demo", "here").said


def test_with_no_pick_nothing_is_fixed(press):
    assert "There is no misroute to fix" in press("ygq", "demo", "here").said
    assert "Also use for" not in SKILL.read_text()


def test_a_demo_folder_without_the_router_gets_it(press):
    run_cli("demo", "here")
    Path("here/router.py").unlink()
    assert "Fixed (2)" in press("y1\rqw\rs", "demo", "here").said
