"""Rules that hold across the whole code base."""

import ast
import inspect
import json
import re
import shlex
from collections import Counter
from pathlib import Path

import click
import pytest

import trigmine
from authoring.cli.main import COMMANDS, main
from tests.agent_support import Reply, install_fake_agent
from tests.support import REPO, obs_rows, run_cli, write_log, write_skill

SECRET = "ann.lee@example.com"


def test_no_two_classes_or_type_aliases_share_a_name():
    names = Counter()
    for path in (
        path for package in ("authoring", "miner") for path in (REPO / package).rglob("*.py")
    ):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef):
                names[node.name] += 1
            elif isinstance(node, ast.Assign) and not isinstance(node.value, ast.Call):
                names[ast.unparse(node.targets[0])] += 1
    assert [name for name, n in names.items() if n > 1 and re.match("[A-Z][a-z]", name)] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_is_in_the_module_of_its_name_and_is_a_method_of_project(name):
    command = main.get_command(click.Context(main), name)
    method = "import_" if name == "import" else name
    assert command.callback.__module__ == f"authoring.cli.{method}"
    methods = [f"{method}_{sub}" for sub in getattr(command, "commands", ())]
    # `temper` only holds commands, and `completion` is about the shell, not about a project.
    methods += [] if name in ("temper", "completion") else [method]
    assert [one for one in methods if not hasattr(trigmine.Project, one)] == []


def test_what_each_operation_returns_is_exported_and_has_to_dict():
    returned = set()
    for name, method in inspect.getmembers(trigmine.Project, inspect.isfunction):
        if not name.startswith("_"):
            returned.update(re.findall(r"[\w.]+", method.__annotations__["return"]))
    for name in returned - {"pd.DataFrame", "Iterator"}:
        assert callable(getattr(trigmine, name).to_dict)


def test_an_error_has_a_code_a_path_and_a_line(tmp_path):
    Path("trigmine.yaml").write_text("tenant: a\nmin_users: 0\n")
    with pytest.raises(trigmine.TrigmineError) as caught:
        trigmine.Project()
    error = caught.value
    assert (error.code, error.path, error.line) == ("config", tmp_path / "trigmine.yaml", 2)
    assert str(error) == f"{error.path}:2: {error.message}"


def test_a_finding_about_broken_json_has_its_line():
    path = write_skill("skills", "pdf") / "evals/trigger-evals.json"
    path.parent.mkdir()
    path.write_text('[\n{"query": "a",\n should_trigger}]')
    (found,) = [f for f in trigmine.Project().lint().findings if f.code == "set_unreadable"]
    assert (found.line, found.message[:14]) == (3, "not valid JSON")


@pytest.mark.parametrize(
    ("key", "written", "given"),
    [("similarity", "80", 80), ("min_users", "0", 0), ("encoding", "klingon", "klingon")],
)
def test_a_wrong_setting_gets_one_message_wherever_it_is_written(key, written, given):
    with pytest.raises(trigmine.TrigmineError) as keyword:
        trigmine.Project(**{key: given})
    advice = str(keyword.value).removeprefix(key)
    option = f"--{key.replace('_', '-')}"
    assert run_cli("logs", option, written).stderr == f"error: {option}{advice}\n"
    Path("trigmine.yaml").write_text(f"{key}: {written}")
    assert run_cli("logs").stderr.endswith(f"trigmine.yaml:1: {key}{advice}\n")


@pytest.mark.parametrize(
    "command",
    [
        "gaps --all",
        "gaps --json",
        "suggest pdf",
        "improve pdf",
        "improve pdf --json --description Joins. --router claude --yes",
        "impact -v --router python:router:route",
        "test --json --junit out.xml",
        "test -v --router python:router:route",
        "test --json --router claude --yes --runs 1",
        "check -v --router python:router:route --update-baseline",
        "scenario -v --router claude --yes",
        "compare pdf --json --router claude --yes --runs 1",
        "export pdf --to promptfoo",
        "import pdf set.json --json",
        f"add pdf --positive 'Print it for {SECRET}' --json",
        f"trust record pdf pass {SECRET}",
    ],
)
def test_sensitive_data_in_any_input_reaches_no_output(command, tmp_path_factory, monkeypatch):
    folder = write_skill(
        "skills",
        "pdf",
        description=f"Merges PDFs. Ask {SECRET}.",
        positives=[f"Merge these for {SECRET}", "Split it"],
        negatives=[(f"Call {SECRET}", None)],
    )
    step = {
        "name": SECRET,
        "prompt": SECRET,
        "assertions": [{"type": "contains", "pattern": SECRET}],
    }
    inputs = {
        Path("set.json"): [{"id": SECRET, "query": f"Sign it as {SECRET}", "should_trigger": True}],
        folder / "evals/evals.json": [{"query": f"Rotate {SECRET}", "should_trigger": True}],
        folder / "evals/scenarios/one.json": {"name": SECRET, "steps": [step]},
    }
    for path, document in inputs.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(document))
    Path("router.py").write_text(
        f"def route(phrase):\n    assert 'Split' not in phrase, {SECRET!r}\n"
        "    return {'skill_id': None, 'confidence': 1}"
    )
    Path("trigmine.yaml").write_text(
        "lint_ignore: [unmasked_detail, insufficient_positive, insufficient_negative]"
    )
    write_log(
        "logs/obs.jsonl",
        obs_rows(3, f"Merge these for {SECRET}", None) + obs_rows(2, f"Join {SECRET}", "pdf"),
    )
    # The agent is outside the project, because it records the prompts, which scenarios send
    # unmasked.
    install_fake_agent(
        tmp_path_factory.mktemp("agent"),
        monkeypatch,
        "claude",
        {"*": Reply(text=f"Sent to {SECRET}")},
    )

    def copies_on_disk():
        return sum(
            p.read_text().count(SECRET)
            for p in Path().rglob("*.*")
            if p.is_file() and p.suffix != ".pyc"
        )

    before = copies_on_disk()
    result = run_cli(*shlex.split(command))
    assert SECRET not in result.output
    assert copies_on_disk() == before
    assert "REDACTED" in result.output
