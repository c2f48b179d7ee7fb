from pathlib import Path

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.output import DummyOutput

from authoring.cli import terminal
from tests.support import run_cli, write_log, write_skill


@pytest.fixture
def press(monkeypatch):
    """Run a command and press these keys. Running out of keys ends it as Ctrl-C does."""

    def run(keys, *args):
        with create_pipe_input() as pipe, monkeypatch.context() as patch:
            patch.setattr(terminal, "is_interactive", lambda: True)
            pipe.send_text(keys)
            pipe.close()
            with create_app_session(pipe, DummyOutput()):
                result = run_cli(*(args or ("suggest", "task-author")))
            clear_typeahead(pipe)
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
