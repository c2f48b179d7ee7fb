"""Routes, skill ids and targets that hold an email or a secret."""

import json
import re

import pytest

from tests.support import obs_rows, run_cli, write_log, write_skill
from trigmine import Project

KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0"
ROUTES = {
    "mail the team": "carol@example.com",
    "rotate the thing": KEY,
    "other work": "dave@example.com",
    "refund my order": "billing@1.2.3.4",
}


@pytest.fixture(autouse=True)
def project():
    *negatives, _ = ROUTES.items()
    write_skill("skills", "billing", positives=["refund my order"], negatives=negatives)
    write_skill("skills", "dave@example.com", positives=["other work"], negatives=[])
    rival = [("erin@example.com", 0.8)]
    rows = [row for pair in ROUTES.items() for row in obs_rows(3, *pair, runners_up=rival)]
    write_log("logs/a.jsonl", rows)


@pytest.mark.parametrize(
    "command", ["gaps --json", "suggest --all --json", "test --json", "export --to promptfoo"]
)
def test_sensitive_data_is_shown_only_in_a_files_path(command):
    result = run_cli(*command.split())
    assert result.exit_code == 0, result.stderr
    assert "REDACTED-EMAIL" in result.stdout
    assert not re.findall("carol|(?<!skills/)dave|erin@|ghp_", result.stdout)


@pytest.mark.parametrize("router", ["replay", ROUTES.get])
def test_masked_names_still_match(router):
    report = Project().test(router=router).to_dict()
    assert re.findall('"verdict": "(.*?)"', json.dumps(report)) == ["pass"] * 5
