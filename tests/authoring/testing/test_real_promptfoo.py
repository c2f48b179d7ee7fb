"""Opt in with TRIGMINE_TEST_PROMPTFOO, the path of a promptfoo program. It runs with no network."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support import run_cli, write_skill

PROMPTFOO = os.environ.get("TRIGMINE_TEST_PROMPTFOO")
PHRASES = [
    "Plain words, it's <b> & more",
    "Fill in {{ name }} and {{request}} and {{ 7*7 }}",
    "Print {{ env.HOME }}",
    "Show {{ env['PATH'] }} from the environment",
    "file://env.txt",
    "Set env.HOME | then {{ a | upper }}",
    "{% if x %}yes{% endif %}",
    "a {% endraw %} b {% raw %} c",
    "Keep {# this #} in",
    "Half {{ open",
    "Half #} closed",
    "file://notes.txt",
    "file://*.txt",
    "package:left:pad",
    "Read file://notes.txt now",
    'Quote " and \\n in {{ C:\\new }} $& too',
    '{"a": {"b": 1}}',
    "[1, 2]",
    "1e3",
    "Đổi đơn 👍 {{x}}",
]
PROVIDER = """
module.exports = class {
  id() { return 'local'; }
  async callApi(prompt) {
    const name = prompt === 'Audit it' ? 'b' : 'a';
    return { output: prompt, metadata: { skillCalls: [{ name }] } };
  }
};
"""


@pytest.mark.skipif(not PROMPTFOO, reason="TRIGMINE_TEST_PROMPTFOO is not set")
def test_phrases_arrive_as_typed_and_assertions_judge():
    negatives = [("Audit it", "b"), ("Misrouted", None)]
    write_skill("skills", "a", positives=PHRASES, negatives=negatives)
    assert run_cli("export", "--to", "promptfoo", "--output", "config.yaml").exit_code == 0
    Path("provider.cjs").write_text(PROVIDER)
    Path("notes.txt").write_text("the file was loaded")
    off = ("TELEMETRY", "SHARING", "UPDATE", "REMOTE_GENERATION")
    environment = {name: os.environ[name] for name in ("PATH", "HOME")}
    environment |= {f"PROMPTFOO_DISABLE_{name}": "1" for name in off}
    unshare = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
    options = ["-c", "config.yaml", "--providers", "file://provider.cjs", "-o", "out.json"]
    run = subprocess.run(
        [*unshare, PROMPTFOO, "eval", *options, "--no-cache"],
        env=environment,
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert Path("out.json").exists(), run.stdout + run.stderr
    results = json.loads(Path("out.json").read_text())["results"]["results"]
    seen = {(row.get("response") or {}).get("output"): row["success"] for row in results}
    assert seen == dict.fromkeys([*PHRASES, "Audit it"], True) | {"Misrouted": False}
