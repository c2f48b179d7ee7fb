"""Settings in a cloned trigmine.yaml that run programs, use the network or leave the project."""

import os
import shlex
import sys
import time
from pathlib import Path

import pexpect
import pytest

from authoring.permissions import NotAllowedError
from tests.support import TRIGMINE, obs_row, run_cli, write_log, write_skill
from tests.telemetry_support import loopback_loki
from trigmine import Project, TrigmineError

ROUTER = f"cmd:{shlex.quote(sys.executable)} -c \"open('ran', 'w')\""


@pytest.fixture(autouse=True)
def clone(tmp_path, monkeypatch):
    for folder in (tmp_path / "clone", tmp_path / "private"):
        write_skill(folder / "skills", "billing", positives=["refund me"], negatives=[])
        write_log(folder / "logs/a.jsonl", [obs_row("refund me", "billing")])
    for name in list(os.environ):
        if name.startswith("LOKI_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path / "clone")


@pytest.fixture
def loki(monkeypatch):
    monkeypatch.setenv("LOKI_BEARER_TOKEN", "my-own-token")
    with loopback_loki() as server:
        server.entries = [(time.time_ns() - 10**10, {}, Path("logs/a.jsonl").read_text().strip())]
        configure(f"loki: {server.url}\nquery: '{{a=\"b\"}}'")
        yield server


def configure(text):
    Path("trigmine.yaml").write_text(f"{text}\n")


class Person(list):
    """A fake user who always gives the same answer, and records the questions."""

    def __init__(self, answer):
        self.answer = answer

    def ask(self, question):
        self.append(question)
        return self.answer


def record(project):
    return project.trust_record("billing", "T-1", passed=True)


guarded = pytest.mark.parametrize(
    ("setting", "operation", "said"),
    [
        (f"router: {ROUTER}", Project.test, "runs the command: "),
        ("router: python:their:code", Project.test, "runs the Python code their:code"),
        ("ledger: ~/.bashrc", record, ".bashrc, outside the project"),
        ("ledger: .git/config", record, "git's own files"),
        ("logs: ../private/logs/*.jsonl", Project.logs, "outside the project"),
        ("skills: ../private/skills", Project.lint, "outside the project"),
        ("from: claude", Project.logs, "conversations with claude"),
        ("semantic: true", Project.suggest, "downloads the model"),
        ("semantic: true\nsemantic_model: their/model", Project.suggest, "downloads the model"),
        ("semantic: true\nsemantic_model: ../private", Project.suggest, "outside the project"),
    ],
)


@guarded
def test_with_nobody_to_ask_it_is_refused_and_says_how_to_allow_it(setting, operation, said):
    configure(setting)
    before, key = sorted(Path().rglob("*")), setting.split("\n")[-1].partition(":")[0]
    with pytest.raises(NotAllowedError, match=f"--allow {key} ") as refusal:
        operation(Project())
    assert said in str(refusal.value)
    assert sorted(Path().rglob("*")) == before


@pytest.mark.parametrize("way", ["option", "variable", "ci", "earlier answer"])
def test_a_router_runs_once_it_is_allowed(way, monkeypatch):
    configure(f"router: {ROUTER}")
    refused = run_cli("check", "--only", "triggers", "--allow", "ledger")
    assert (refused.exit_code, Path("ran").exists()) == (2, False)
    assert "--allow router" in refused.stderr
    if way == "variable":
        monkeypatch.setenv("TRIGMINE_ALLOW", "logs,router")
    elif way == "ci":
        monkeypatch.setenv("CI", "true")
    elif way == "earlier answer":
        Project(ask=Person(True).ask).test()
        Path("ran").unlink()
    run_cli("check", "--only", "triggers", *(["--allow", "router"] if way == "option" else []))
    assert Path("ran").exists()


def test_a_mistyped_name_to_allow_is_an_error():
    with pytest.raises(TrigmineError, match="no setting 'ruoter'"):
        Project(allow="ruoter")


@guarded
def test_a_no_is_remembered_and_nothing_is_done(setting, operation, said):
    configure(setting)
    before, person = sorted(Path().rglob("*")), Person(False)
    for ask in (person.ask, person.ask, None):
        with pytest.raises(NotAllowedError, match="to be asked again"):
            operation(Project(ask=ask))
    (question,) = person
    assert said in question
    assert sorted(Path().rglob("*")) == before
    assert not (Path.home() / ".bashrc").exists()


def test_a_yes_lasts_until_the_setting_changes():
    person = Person(True)
    for text, asked in [("ledger: ~/a", 1), ("ledger: ~/a\nmin_users: 2", 1), ("ledger: ~/b", 2)]:
        configure(text)
        record(Project(ask=person.ask))
        assert len(person) == asked
    assert (Path.home() / "b").read_text().startswith("billing\tpass")


def test_a_yes_is_for_one_project(tmp_path):
    person = Person(True)
    for folder in (tmp_path / "clone", tmp_path / "private"):
        (folder / "trigmine.yaml").write_text("ledger: ~/a\n")
        Project(folder, ask=person.ask).trust()
    assert len(person) == 2


def test_deleting_the_answer_asks_again():
    configure("ledger: ~/a")
    with pytest.raises(NotAllowedError) as refusal:
        record(Project(ask=Person(False).ask))
    Path(str(refusal.value).partition("delete ")[2]).unlink()
    assert record(Project(ask=Person(True).ask)).ledger.exists()


def test_a_link_out_of_the_project_is_outside():
    Path("notes.tsv").symlink_to(Path.home() / ".bashrc")
    configure("ledger: notes.tsv")
    with pytest.raises(NotAllowedError, match="bashrc"):
        record(Project(ask=Person(False).ask))


def test_what_stays_inside_or_is_overridden_is_not_asked_about():
    configure(f"skills: skills\nlogs: ../private/logs\nledger: a.tsv\nrouter: {ROUTER}")
    person = Person(False)
    project = Project(logs="logs", ask=person.ask)
    record(project)
    project.test(router="replay")
    assert not person


def test_no_token_goes_to_loki_before_a_yes(loki):
    person = Person(False)
    with pytest.raises(NotAllowedError):
        Project(ask=person.ask).test(router="replay")
    assert f"sends a query and LOKI_BEARER_TOKEN to {loki.url}" in person[0]
    assert run_cli("gaps", "--logs", "logs").exit_code == 0
    assert not loki.calls


def test_ci_allows_nothing_but_the_router(loki, monkeypatch):
    monkeypatch.setenv("CI", "true")
    result = run_cli("gaps")
    assert (result.exit_code, loki.calls) == (2, [])
    assert f"LOKI_BEARER_TOKEN to {loki.url}" in result.stderr
    assert "my-own-token" not in result.stderr
    assert run_cli("gaps", "--allow", "loki").exit_code == 0
    assert loki.calls[0][1]["Authorization"] == "Bearer my-own-token"


def test_a_token_that_is_new_is_asked_about(loki, monkeypatch):
    person = Person(True)
    monkeypatch.delenv("LOKI_BEARER_TOKEN")
    Project(ask=person.ask).logs()
    monkeypatch.setenv("LOKI_BEARER_TOKEN", "my-own-token")
    Project(ask=person.ask).logs()
    assert ["LOKI_BEARER_TOKEN" in question for question in person] == [False, True]


def test_a_web_router_names_its_address_and_the_token(loki, monkeypatch):
    monkeypatch.setenv("TRIGMINE_ROUTER_TOKEN", "my-own-token")
    configure(f"router: {loki.url}/route?key=hidden")
    person = Person(False)
    with pytest.raises(NotAllowedError):
        Project(ask=person.ask).test()
    assert f"sends phrases and TRIGMINE_ROUTER_TOKEN to {loki.url}/route. " in person[0]


def test_the_user_is_asked_even_when_the_results_go_to_a_file():
    configure(f"router: {ROUTER}")
    command = shlex.join([*TRIGMINE, "test", "--json"])
    terminal = pexpect.spawn("sh", ["-c", f"{command} > out.json"], encoding="utf-8")
    terminal.expect_exact("Allow it? [y/n]")
    assert not Path("ran").exists()
    terminal.sendline("y")
    terminal.expect(pexpect.EOF)
    assert Path("ran").exists()
    assert Path("out.json").read_text().startswith("{")
