import json
import re
from pathlib import Path

import pytest

from tests.support import REPO, obs_row, obs_rows, run_cli, run_json, write_log, write_skill

INCREASE = ("--baseline", "old.json", "--fail-on-increase")


def log(covered, untested, *more):
    rows = [*obs_rows(covered, "Draft a task"), *obs_rows(untested, "Plan the sprint"), *more]
    write_log("logs/obs.jsonl", rows)


def save_baseline(*args, encoding="utf-8"):
    Path("old.json").write_text(run_cli("gaps", "--json", *args).stdout, encoding=encoding)


@pytest.fixture(autouse=True)
def project(isolated):
    write_skill("skills", "task-author", positives=["Draft a task"])
    write_skill("skills", "idle")
    log(7, 2, obs_row("Hello", None))


@pytest.mark.parametrize(
    ("args", "code"),
    [
        ("--fail-over 0.3", 0),
        ("--fail-over 30%", 0),
        ("--fail-over 0.29999999999999999999", 1),
        ("--fail-over 0.25 --rate routed", 0),
        ("--fail-over 0.22 --rate recurring", 1),
        ("task-author --fail-over 0.25", 0),
        ("idle --fail-over 1", 1),
        ("--since 2030-01-01 --fail-over 1", 1),
    ],
)
def test_fail_over_is_exact_and_the_report_is_still_printed(args, code):
    result = run_cli("gaps", *args.split())
    assert (result.exit_code, "failed: " in result.stderr) == (code, bool(code))
    assert result.stdout.startswith("Untested trigger rate")


@pytest.mark.parametrize(
    ("args", "hint"),
    [
        *((f"--fail-over={rate}", "0.8") for rate in ("80", "nan", "inf", "-1", "", "101%")),
        ("--fail-on-increase", "--baseline"),
        ("--rate routed", "--fail-over"),
        ("--json --csv", "Choose one"),
    ],
)
def test_a_wrong_call_gets_a_hint(args, hint):
    result = run_cli("gaps", *args.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert hint in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_a_higher_rate_is_an_increase(encoding):
    save_baseline(encoding=encoding)
    log(14, 6)
    assert run_cli("gaps", *INCREASE).exit_code == 0
    assert run_cli("gaps", *INCREASE, "--rate", "routed").exit_code == 1
    log(13, 6)
    result = run_cli("gaps", *INCREASE)
    assert result.exit_code == 1
    assert "rose from 30.0% (3 of 10) to 31.6% (6 of 19)" in result.stderr
    assert "up 1.6 points" in result.stdout


def test_a_baseline_alone_shows_the_changes_and_never_fails():
    save_baseline()
    log(0, 2, obs_row("Wake up", "idle"))
    changes = run_json("gaps", "--baseline", "old.json")["baseline"]
    assert changes["all"]["change"] == 0.7
    assert changes["weeks"] == ["2026-W19"]
    assert [(c["skill"], c["change"]) for c in changes["skills"]] == [
        ("task-author", 7 / 9),
        (None, None),
        ("idle", None),
    ]


def with_misroutes(count):
    """Requests that the fixture says are misrouted, and one use of a skill that had none."""
    log(0, 2, *obs_rows(count, "Draft a task", "idle"))


def test_a_baseline_shows_the_change_in_usage_and_in_confirmed_misroutes():
    save_baseline()
    with_misroutes(3)
    changes = run_json("gaps", "--baseline", "old.json")["baseline"]
    assert changes["misrouted"] == {"before": 0, "after": 3}
    assert changes["misroutes"] == [
        {"route": "idle", "belongs": "task-author", "before": 0, "after": 3}
    ]
    assert changes["usage"] == [
        {"skill": "idle", "before": 0, "after": 3},
        {"skill": "task-author", "before": 9, "after": 2},
    ]
    for form in ([], ["--markdown"]):
        text = run_cli("gaps", "--baseline", "old.json", "--html", "page.html", *form).stdout
        text = " ".join(re.sub("[`|]", " ", text).split())
        assert (
            "went to idle, not to task-author 0 3 uses of idle 0 3 uses of task-author 9 2" in text
        )
        assert "earlier trigmine" not in text
    page = re.sub("<[^>]*>", " ", Path("page.html").read_text(encoding="utf-8"))
    assert "went to idle, not to task-author 0 → 3" in " ".join(page.split())
    assert "task-author 9 → 2" in " ".join(page.split())


@pytest.mark.parametrize(("release", "counts"), [("3558b69", "requests"), ("7946c0e", "uses")])
def test_an_earlier_releases_baseline_gives_only_what_it_confirmed(samples, release, counts):
    old = REPO / f"tests/data/gap-reports/{release}.json"
    assert len(json.loads(old.read_text(encoding="utf-8"))["misroutes"]) > 1
    changes = run_json("gaps", "--baseline", old)["baseline"]
    assert (changes["misrouted"], changes["misroutes"]) == ({"before": 17, "after": 17}, [])
    assert (changes["usage"], changes["usage_counts"]) == ([], counts)
    assert "An earlier trigmine wrote the baseline" in run_cli("gaps", "--baseline", old).stdout


def test_a_baseline_without_misroutes_is_not_taken_to_have_none():
    old = {key: value for key, value in run_json("gaps").items() if "misroute" not in key}
    Path("old.json").write_text(json.dumps(old))
    with_misroutes(3)
    changes = run_json("gaps", "--baseline", "old.json")["baseline"]
    assert (changes["misrouted"], changes["misroutes"]) == ({"before": None, "after": 3}, [])
    assert "unknown" in run_cli("gaps", "--baseline", "old.json", "--html", "page.html").stdout


def test_a_baseline_without_data_fails_the_gate():
    save_baseline("--since", "2030-01-01")
    result = run_cli("gaps", *INCREASE)
    assert (result.exit_code, "the baseline has no data" in result.stderr) == (1, True)


@pytest.mark.parametrize("scope", [["task-author"], ["--tenant", "acme"], ["--similarity", "0.5"]])
def test_a_baseline_of_another_scope_is_refused(scope):
    save_baseline(*scope)
    assert run_cli("gaps", *scope, *INCREASE).exit_code == 0
    result = run_cli("gaps", *INCREASE)
    assert (result.exit_code, scope[-1] in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "damage",
    [
        *(b"", b"{", b"[]", b"\xff\x00\xfe", b'{"schema": 1}', {"schema": 2}, {"untested": 1e999}),
        {"misroutes": [{"route": None, "belongs": "idle", "confirmed": "many"}]},
    ],
)
def test_a_broken_baseline_says_how_to_make_one(damage):
    if isinstance(damage, dict):
        damage = json.dumps(run_json("gaps") | damage).encode()
    Path("old.json").write_bytes(damage)
    result = run_cli("gaps", *INCREASE)
    assert result.exit_code == 2
    assert "old.json" in result.stderr
    assert "gaps --json" in result.stderr


def test_the_page_never_replaces_the_baseline():
    save_baseline()
    before = Path("old.json").read_bytes()
    assert run_cli("gaps", "--baseline", "old.json", "--html", "./old.json").exit_code == 2
    assert Path("old.json").read_bytes() == before
