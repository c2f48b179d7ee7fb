import json
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from authoring.files import FileError
from authoring.fixtures.attribution import Attribution, Pick
from authoring.state.case_records import CATALOG
from authoring.state.cases import Cases
from miner.records import Decision, Label
from miner.text.keys import key_digest

PICK = Pick(
    "a",
    "Tạo\u2028task",
    True,
    None,
    attribution=Attribution("obs", weeks=("2026-W18",)),
    routing=Decision(("b",), 1),
)


def decide(root, subject, label="rejected", pick=None):
    cases = Cases.load(root)
    case = cases.decided(cases.case_for("a", subject, [subject], review="a"), label, pick)
    cases.append([case])
    return case


def test_a_case_round_trips_and_overrules_the_decisions_known_when_it_was_made(tmp_path):
    decide(tmp_path, "one")
    case = decide(tmp_path, "one", "positive", PICK)
    cases = Cases.load(tmp_path)
    assert cases.all() == cases.unwritten("a") == [case]
    assert cases.path.read_bytes().count(b"\n") == 2


def test_both_sides_of_an_unresolved_merge_count(tmp_path):
    made = [decide(tmp_path, "one"), decide(tmp_path, "two")]
    path, warned = Cases(tmp_path).path, []
    ours, theirs = path.read_text().splitlines()
    path.write_text(f"<<<<<<< HEAD\n{ours}\n||||||| base\n=======\n{theirs}\n>>>>>>> topic\n")
    assert Cases.load(tmp_path, warned.append).all() == made
    (warning,) = warned
    assert "cases.jsonl:1: git's conflict markers" in warning


def test_revisit_offers_all_but_unwritten_picks(tmp_path):
    decide(tmp_path, "one")
    decide(tmp_path, "two", "positive", PICK)
    cases = Cases.load(tmp_path)
    assert cases.excluded_digests("a") == {key_digest("one"), key_digest("two")}
    assert cases.excluded_digests("a", revisit=True) == {key_digest("two")}
    assert cases.excluded_digests("b") == set()


def test_first_seen_outlives_a_change_of_leader(tmp_path):
    cases = Cases.load(tmp_path)
    old = cases.case_for("a", "one", ["one"], review="a")
    cases.propose(replace(old, first_seen="2020-01-01T00:00:00Z"))
    assert cases.case_for("a", "two", ["two", "one"], review="a").first_seen.startswith("2020")


@pytest.mark.parametrize(
    "damage",
    [b'{"version": 1, "id": "\xc3', b"[]\n", b'{"version": 1}\n', b"[" * 10**5],
    ids=range(4),
)
def test_a_damaged_line_affects_no_other_case(tmp_path, damage):
    first = decide(tmp_path, "one")
    with Cases(tmp_path).path.open("ab") as file:
        file.write(damage)
    with pytest.warns(UserWarning, match="cases.jsonl:2"):
        second = decide(tmp_path, "two")
        assert Cases.load(tmp_path).all() == [first, second]


def test_a_newer_format_is_refused(tmp_path):
    decide(tmp_path, "one")
    Cases(tmp_path).path.write_text('{"version": 4}\n')
    with pytest.raises(FileError, match=r"cases.jsonl:1.*Upgrade"):
        Cases.load(tmp_path)


def test_runs_at_the_same_time_lose_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIGMINE_USER", "tester")
    with ThreadPoolExecutor(4) as pool:
        written = set(pool.map(lambda n: decide(tmp_path, str(n)), range(20)))
    assert set(Cases.load(tmp_path).all()) == written


def test_the_user_name_comes_from_the_environment_then_git_then_the_login(tmp_path, monkeypatch):
    monkeypatch.delenv("TRIGMINE_USER", raising=False)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("LOGNAME", "from-login")
    subprocess.run(["git", "init", "-q"], check=True)
    assert Cases(tmp_path).who == "from-login"
    subprocess.run(["git", "config", "user.name", "from-git"], check=True)
    assert Cases(tmp_path).who == "from-git"
    monkeypatch.setenv("TRIGMINE_USER", "from-variable")
    assert Cases(tmp_path).who == "from-variable"


def opened(root, who="ann"):
    cases = Cases.load(root, lambda _: None)
    cases.who = who
    return cases


def act(cases, label, subject="one", keys=None, clock=None, **more):
    """Offer a case and decide on it. `clock` gives years to record in place of the real times."""
    skill = CATALOG if label == "belongs" else "a"
    case = cases.case_for(skill, subject, keys or [subject], review=skill)
    if clock and not case.first_seen.isdigit():  # not inherited from an earlier case
        case = replace(case, first_seen=clock())
    cases.propose(case)
    if label:
        case = cases.decided(case, label, PICK if label == "positive" else None, **more)
        case = replace(case, decided_at=clock()) if clock else case
        cases.append([case])
    return case


def lines_of(root):
    path = Cases(root).path
    return path.read_text().split("\n")[:-1] if path.exists() else []


def opened_with_lines(root, lines):
    Cases(root).path.parent.mkdir(parents=True, exist_ok=True)
    Cases(root).path.write_text("".join(f"{line}\n" for line in lines))
    return opened(root)


def state(cases):
    return [case for case in cases.all() if case.label], cases.conflicts(), set(cases.labels())


@pytest.mark.parametrize("seed", range(10))
def test_reordering_repeating_or_merging_lines_changes_no_decision(tmp_path, seed):
    rng = random.Random(seed)

    def wrong_clock():
        return rng.choice(["2020", "2026", "2030"])

    def work(root):
        cases, made = opened(root, root.name), []
        for _ in range(8):
            if made and rng.random() < 0.3:
                before, case = made.pop()
                cases.withdraw([case])
                assert state(cases) == before
            else:
                before = state(cases)
                label = rng.choice([None, "rejected", "ambiguous", "positive", "belongs"])
                case = act(cases, label, rng.choice("xyz"), clock=wrong_clock)
                assert case in cases.all() if label else state(cases) == before
                made += [(before, case)] if label else []
        assert state(opened(root)) == state(cases)
        assert cases.conflicts() == []
        return lines_of(root)

    base = work(tmp_path / "base")
    merged = []
    for name in ("ann", "bob"):
        opened_with_lines(tmp_path / name, base)
        merged += work(tmp_path / name)
    expected = state(opened_with_lines(tmp_path, merged))
    for _ in range(5):
        lines = merged + rng.sample(merged, 5)
        rng.shuffle(lines)
        assert state(opened_with_lines(tmp_path, lines)) == expected


def test_git_merges_branches_and_a_skip_undoes_nothing(tmp_path):
    def git(*words):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *who, *words], cwd=tmp_path, check=True, capture_output=True)

    def commit(branch, *acts):
        git("checkout", "-qb", branch, *([] if branch == "base" else ["base"]))
        cases = opened(tmp_path, branch)
        for label, subject in acts:
            act(cases, label, subject)
        git("add", ".trigmine")
        git("commit", "-qm", branch)

    git("init", "-q")
    commit("base", (None, "other"))
    commit("bob", (None, "one"), (None, "two"))
    commit("ann", ("rejected", "one"), ("positive", "two"))
    git("merge", "-m", "merge", "bob")
    cases = Cases.load(tmp_path)
    assert cases.excluded_digests("a") == {key_digest("one"), key_digest("two")}
    assert [case.pick for case in cases.unwritten()] == [PICK]


@pytest.mark.parametrize("leader", ["one", "two"])
def test_different_decisions_are_reported_until_one_is_kept(tmp_path, leader):
    ann, bob = opened(tmp_path, "ann"), opened(tmp_path, "bob")
    act(ann, "positive")
    rejection = act(bob, "rejected", leader, ["one", "two"])
    with pytest.warns(UserWarning, match="positive by ann .*; rejected by bob"):
        cases = Cases.load(tmp_path)
    cases.settle(cases.conflicts()[0], rejection)
    assert [case.label for case in Cases.load(tmp_path).all() if case.label] == ["rejected"]
    assert "Tạo" not in cases.path.read_text()


def test_the_same_decision_twice_is_no_conflict(tmp_path):
    for cases in [opened(tmp_path, "ann"), opened(tmp_path, "bob")]:
        act(cases, "rejected")
    assert opened(tmp_path).conflicts() == []


def test_a_withdrawn_pick_leaves_no_text_unless_a_teammate_wrote_it(tmp_path):
    ann = opened(tmp_path)
    case = act(ann, "positive")
    bob = opened(tmp_path, "bob")
    ann.withdraw([case])
    assert "Tạo" not in ann.path.read_text()
    bob.append([replace(case, written=True)])
    assert opened(tmp_path).ratified() == [PICK]


def test_a_member_has_the_label_that_was_given_last(tmp_path):
    cases = opened(tmp_path)
    act(cases, "belongs", "one", ["one", "two"], belongs="b")
    act(cases, "belongs", "three", belongs=None)
    act(cases, "positive", "two")
    assert set(opened(tmp_path).labels()) == {
        Label(frozenset({key_digest(key)}), skill)
        for key, skill in (("one", "b"), ("two", "a"), ("three", None))
    }
    assert len(cases.excluded_digests("any")) == 3


# Records written by the format 1 release, by the keystrokes it was given. A space starts a new run.
VERSION_1 = json.loads((Path(__file__).parent / "version_1_cases.json").read_text())


@pytest.mark.parametrize("keys", VERSION_1)
def test_version_1_means_what_its_last_line_said(tmp_path, keys):
    records = VERSION_1[keys]
    last = {r["id"]: (r["label"], r.get("written", False)) for r in records}
    for times in (1, 2):
        cases = opened_with_lines(tmp_path, list(map(json.dumps, records)) * times)
        assert {case.id: (case.label, case.written) for case in cases.all()} == last
        assert cases.conflicts() == []


@pytest.mark.parametrize(("other", "conflicts"), [("sq", 0), ("ruq", 0), ("pqk", 1)])
def test_version_1_branches_merge_in_either_order(tmp_path, other, conflicts):
    ours, theirs = (list(map(json.dumps, VERSION_1[keys])) for keys in ("rq", other))
    for lines in (ours + theirs, theirs + ours, theirs + ours[::-1]):
        cases = opened_with_lines(tmp_path, lines)
        assert cases.excluded_digests("task-author")
        assert len(cases.conflicts()) == conflicts


def test_a_version_1_pick_can_be_withdrawn(tmp_path):
    cases = opened_with_lines(tmp_path, map(json.dumps, VERSION_1["rq pqk"]))
    cases.withdraw(cases.unwritten())
    assert [case.label for case in opened(tmp_path).all()] == ["rejected"]
    assert "phrase" not in cases.path.read_text()


def test_withdrawn_text_that_a_merge_brings_back_is_erased_again(tmp_path):
    cases = opened(tmp_path)
    pick = act(cases, "positive")
    theirs = lines_of(tmp_path)
    cases.withdraw([pick])
    merged = opened_with_lines(tmp_path, lines_of(tmp_path) + theirs)
    assert merged.unwritten() == []
    act(merged, None, "two")
    assert "Tạo" not in merged.path.read_text()
