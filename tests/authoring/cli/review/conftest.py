from pathlib import Path

import pytest

from tests.support import press_keys, write_log, write_skill


@pytest.fixture
def press():
    """Run a command and press these keys. Running out of keys ends it as Ctrl-C does."""

    def run(keys, *args):
        result = press_keys(keys, *(args or ("suggest", "task-author")))
        result.said = " ".join(result.stdout.split())
        return result

    return run


@pytest.fixture
def project(monkeypatch):
    """Three skills, one without a fixture. Call it with the rows of the log."""
    monkeypatch.setenv("TRIGMINE_USER", "tester")
    write_skill(
        "skills",
        "task-author",
        description="Drafts tasks, tickets and a backlog from a PRD or a spec.",
        positives=["Turn this PRD into a backlog", "Draft a task for login", "Expand the spec"],
        negatives=[("Audit this task", "task-audit"), ("Holiday plan?", None), ("Hi there", None)],
    )
    write_skill(
        "skills",
        "task-audit",
        description="Audits existing work against a rubric for completeness.",
        positives=["Audit this task", "Run the rubric", "Is it complete?"],
        negatives=[("Expand the spec", "task-author")],
    )
    write_skill(
        "skills",
        "postmortem",
        description="Writes an incident postmortem after an outage.",
        confidence_band={"defer_below": 0.8},
    )
    return lambda rows: write_log(Path("logs/obs.jsonl"), rows)
