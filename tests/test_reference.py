"""The examples and lists of docs/reference, held against the product."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from authoring.catalog.scenarios import read_scenario
from authoring.cli.keys import KEYS
from authoring.config_file import read_config
from authoring.settings import SETTINGS
from tests.support import REPO, run_cli, run_json, write_skill


def page(name):
    return (REPO / f"docs/reference/{name}.md").read_text(encoding="utf-8")


def example(name, language):
    (text,) = re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)
    return text


def saved(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")
    return Path(path)


def keys_in(value):
    if isinstance(value, dict):
        return set(value) | keys_in(list(value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def test_the_settings_are_valid_and_every_key_is_listed():
    config = read_config(saved("trigmine.yaml", example("formats", "yaml")))
    assert config.mask == (("customer", r"CUST-\d{6}"),)
    section = page("formats").split("\n## ")[1]
    assert {one.key for one in SETTINGS.values() if one.in_file} - set(
        re.findall(r"`(\w+)`", section)
    ) == set()


def test_the_fixture_is_judged_through_the_command_router():
    folder = write_skill("skills", "task-author")
    saved(folder / "acceptance/TRIGGER_TESTS.md", example("fixtures", "markdown"))
    write_skill("skills", "task-audit")
    run_cli("add", "task-author", "--negative", "Audit these tasks", "--to", "task-audit")
    router = shlex.join([sys.executable, str(saved("router.py", example("agents", "python")))])
    (skill,) = json.loads(run_cli("test", "--router", f"cmd:{router}", "--json").stdout)["skills"]
    assert [row["verdict"] for row in skill["rows"]] == ["fail", "fail", "pass", "pass"]
    assert skill["rows"][0]["source"] == "obs"


def test_the_scenario_can_be_run():
    scenario = read_scenario(saved("pdf.json", example("agents", "json")), ["pdf"])
    assert [len(step.assertions) for step in scenario.steps] == [2, 1]


def test_every_key_of_a_review_is_listed_with_its_name():
    rows = re.findall(r"(?m)^\| `(.)` \| ([^|]*) \|", page("review"))
    assert sorted(rows) == sorted((one.key, one.name) for one in KEYS)


@pytest.mark.parametrize("command", ["triage", "suggest --all", "gaps", "topics", "logs", "trust"])
def test_the_listed_json_keys_are_printed(samples, command):
    name = command.split()[0]
    listed = re.search(rf"(?m)^{name} (.*(?:\n .*)*)", example("formats", "text"))[1]
    assert set(re.findall(r"\w+", listed)) - keys_in(run_json(*command.split())) == set()
