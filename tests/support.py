"""Builders for logs and skills, and two ways to run the command line."""

import gzip
import importlib
import itertools
import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from click.testing import CliRunner
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.output import DummyOutput

from authoring.cli import terminal
from authoring.cli.main import main

REPO = Path(__file__).resolve().parent.parent
SHARED = REPO.parent / "shared"  # optional: skip a test that needs it when it is absent
TRIGMINE = [sys.executable, str(Path(sys.executable).with_name("trigmine"))]  # as installed

_request_numbers = itertools.count(1)


def obs_row(
    query,
    route="task-author",
    *,
    confidence=0.9,
    user="user-1",
    time="2026-05-04T09:00:00",
    tenant="acme",
    persona="product",
    runners_up=(),
    **fields,
):
    """One routing decision with a fresh id. `runners_up` holds (skill, confidence) pairs."""
    scores = [*([(route, confidence)] if route else []), *runners_up]
    path = "defer" if route is None else "auto" if confidence >= 0.7 else "ask"
    invoked = {"skill_name": f"{route}@1.0", "exit_code": 0, "duration_ms": 5}
    started = int(datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp()) * 10**9
    number = next(_request_numbers)
    return {
        "kind": "cuo.routing_decision",
        "query": query,
        "rule_scores": [{"skill_name": f"{name}@1.0", "confidence": c} for name, c in scores],
        "path_taken": path,
        "llm_pick": None,
        "invocation_result": invoked if path == "auto" else None,
        "tenant_id": tenant,
        "subject_id_hash16": user,
        "persona_key": persona,
        "request_id": f"request-{number}",
        "trace_id": f"trace-{number}",
        "ts_ns_start": started,
        "ts_ns_end": started + 10**6,
        **fields,
    }


def obs_rows(count, query, route="task-author", **fields):
    """The same phrase from `count` different users."""
    return [obs_row(query, route, **{"user": f"user-{n}", **fields}) for n in range(count)]


def write_log(path, rows):
    """Write JSON lines, gzipped for a `.gz` name. A row that is a string is written as it is."""
    path = Path(path)
    lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
    data = "".join(f"{line}\n" for line in lines).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def zstd_packed(data):
    zstd = importlib.import_module(
        "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    )
    return zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1})


def write_skill(
    catalog, name, *, description="", positives=None, negatives=None, min_confidence=0.7, **extra
):
    """Write a skill's folder, with a fixture if phrases are given. Negatives: (phrase, target)."""
    folder = Path(catalog) / name
    folder.mkdir(parents=True, exist_ok=True)
    frontmatter = {"name": folder.name, "description": description or folder.name, **extra}
    keys = [f"{key}: {json.dumps(value)}" for key, value in frontmatter.items()]
    _write_lines(folder / "SKILL.md", ["---", *keys, "---", "", f"# {folder.name}"])
    if positives is not None or negatives is not None:
        fixture = [
            "---",
            f"skill_id: {folder.name}",
            f"min_confidence: {min_confidence}",
            "classifier_version: 3.0.0",
            "---",
            "",
            f"# TRIGGER_TESTS for {folder.name}",
            "",
            "## Positive triggers (MUST route here)",
            "",
            *(f'- "{phrase}"' for phrase in positives or ()),
            "",
            "## Negative triggers (MUST NOT route here)",
            "",
            *(f'- "{phrase}" → {target or "none"}' for phrase, target in negatives or ()),
        ]
        _write_lines(folder / "acceptance" / "TRIGGER_TESTS.md", fixture)
    return folder


def _write_lines(path, lines):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())


def run_cli(*args):
    """Run trigmine in this process, with no terminal: `.exit_code`, `.stdout`, `.stderr`."""
    return CliRunner().invoke(main, list(map(str, args)), "", catch_exceptions=False)


def press_keys(keys, *args):
    """As `run_cli`, in a terminal where these keys are pressed. After the last comes Ctrl-C."""
    with create_pipe_input() as pipe, pytest.MonkeyPatch.context() as patch:
        patch.setattr(terminal, "is_interactive", lambda: True)
        pipe.send_text(keys)
        pipe.close()
        with create_app_session(pipe, DummyOutput()):
            result = run_cli(*args)
        clear_typeahead(pipe)
    return result


def run_json(*args):
    result = run_cli(*args, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def run_process(*args, **options):
    """Run trigmine as a program of its own: `.returncode`, `.stdout`, `.stderr`."""
    command = [*TRIGMINE, *map(str, args)]
    return subprocess.run(command, input="", capture_output=True, encoding="utf-8", **options)
