import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from authoring.fixtures.attribution import Attribution
from authoring.project.case_records import Pick, Routing
from authoring.project.cases import Cases, CasesError
from miner.text.keys import key_digest

PICK = Pick(
    "a", "Tạo\u2028task", True, None, Attribution("obs", weeks=("2026-W18",)), Routing("b", 1)
)


def decide(root, subject, label="rejected", pick=None):
    cases = Cases.load(root)
    case = cases.decided(cases.case_for("a", subject, [subject], review="a"), label, pick)
    cases.append([case])
    return case


def test_a_case_comes_back_whole_and_the_last_record_wins(tmp_path):
    decide(tmp_path, "one")
    case = decide(tmp_path, "one", "positive", PICK)
    cases = Cases.load(tmp_path)
    assert cases.all() == cases.unwritten("a") == [case]
    assert cases.path.read_bytes().count(b"\n") == 2


def test_revisit_offers_all_but_unwritten_picks(tmp_path):
    decide(tmp_path, "one")
    decide(tmp_path, "two", "positive", PICK)
    cases = Cases.load(tmp_path)
    assert cases.kept_out("a") == {key_digest("one"), key_digest("two")}
    assert cases.kept_out("a", revisit=True) == {key_digest("two")}
    assert cases.kept_out("b") == set()


def test_first_seen_outlives_a_change_of_leader(tmp_path):
    cases = Cases.load(tmp_path)
    old = cases.case_for("a", "one", ["one"], review="a")
    cases.propose(replace(old, first_seen="2020-01-01T00:00:00Z"))
    assert cases.case_for("a", "two", ["two", "one"], review="a").first_seen.startswith("2020")


@pytest.mark.parametrize("damage", [b'{"version": 1, "id": "\xc3', b"[]\n", b'{"version": 1}\n'])
def test_a_torn_line_costs_no_other_case(tmp_path, damage):
    first = decide(tmp_path, "one")
    with Cases(tmp_path).path.open("ab") as file:
        file.write(damage)
    with pytest.warns(UserWarning, match="cases.jsonl:2"):
        second = decide(tmp_path, "two")
        assert Cases.load(tmp_path).all() == [first, second]


def test_a_newer_format_is_refused(tmp_path):
    decide(tmp_path, "one")
    Cases(tmp_path).path.write_text('{"version": 2}\n')
    with pytest.raises(CasesError, match=r"cases.jsonl:1.*Upgrade"):
        Cases.load(tmp_path)


def test_runs_at_the_same_time_lose_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIGMINE_USER", "tester")
    with ThreadPoolExecutor(4) as pool:
        written = set(pool.map(lambda n: decide(tmp_path, str(n)), range(20)))
    assert set(Cases.load(tmp_path).all()) == written


def test_who_is_the_variable_then_git_then_the_login(tmp_path, monkeypatch):
    monkeypatch.delenv("TRIGMINE_USER", raising=False)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("LOGNAME", "from-login")
    subprocess.run(["git", "init", "-q"], check=True)
    assert Cases(tmp_path).who == "from-login"
    subprocess.run(["git", "config", "user.name", "from-git"], check=True)
    assert Cases(tmp_path).who == "from-git"
    monkeypatch.setenv("TRIGMINE_USER", "from-variable")
    assert Cases(tmp_path).who == "from-variable"
