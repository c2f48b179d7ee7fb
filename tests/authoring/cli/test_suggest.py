import pytest

from tests.support import run_cli, run_json


def files(project):
    return {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}


def test_listing_changes_nothing_and_is_deterministic(samples):
    before = files(samples)
    first = run_cli("suggest", "task-author")
    assert (first.exit_code, "why: " in first.stdout) == (0, True)
    assert run_cli("suggest", "task-author").stdout == first.stdout
    assert max(map(len, first.stdout.splitlines())) <= 80
    assert files(samples) == before
    assert not (samples / ".trigmine").exists()


def test_json_has_every_queue_within_the_limit(samples):
    (skill,) = run_json("suggest", "task-author", "--limit", "2")["skills"]
    assert list(skill["candidates"]) == ["positive", "missed", "suspect", "negative"]
    for queue in skill["candidates"].values():
        assert 1 <= len(queue) <= 2
        for candidate in queue:
            assert candidate.keys() >= {"phrase", "users", "route", "confidence", "why"}
            assert candidate["requests"] == sum(v["requests"] for v in candidate["variants"])


def test_all_lists_the_most_untested_first_and_survives_a_bad_fixture(samples):
    untested = {row["skill"]: row["untested"] for row in run_json("gaps")["skills"]}
    counts = [untested[row["skill"]] for row in run_json("suggest", "--all")["skills"]]
    assert counts == sorted(counts, reverse=True)
    (samples / "skills/prd-audit/acceptance/TRIGGER_TESTS.md").write_text("---\nskill_id: [\n")
    assert len(run_json("suggest", "--all")["skills"]) == len(counts) - 1
    assert run_cli("suggest", "prd-audit").exit_code == 2


@pytest.mark.parametrize(
    ("args", "hint"),
    [([], "--all"), (["task-author", "--all"], "--all"), (["task-autor"], "task-author")],
)
def test_a_wrong_call_says_what_to_do(samples, args, hint):
    result = run_cli("suggest", *args)
    assert result.exit_code == 2
    assert hint in result.stderr
