"""The Spark script of log-formats.md, run with real PySpark. Start it with `make test-spark`."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.benchmarks import synthetic
from tests.support import REPO, run_json

ROWS = 20_000
MIDNIGHT_NS = 1_791_763_200 * 10**9  # 12 October 2026, a Monday
COUNTS = [
    *("requests", "untested", "untested_trigger_rate", "weekly"),
    *("routed_requests", "routed_untested", "routed_untested_rate"),
    *("recurring_requests", "recurring_untested", "recurring_untested_rate"),
]


def awkward_rows(usual, skill, other, positive):
    """What real logs hold and the generator does not."""

    def scored(name, confidence):
        return {"skill_name": f"{name}@2.0", "confidence": confidence}

    asked = {"query": positive, "path_taken": "ask", "invocation_result": None}
    changes = [
        {"kind": "cuo.invocation"},
        {"query": "  "},
        {"query": "gửi cho an@example.com\nnhé"},
        {"ts_ns_start": None},
        {"ts_ns_start": MIDNIGHT_NS - 1},
        {"ts_ns_start": MIDNIGHT_NS},
        {"request_id": None},
        {"request_id": None},
        {"path_taken": None},
        asked | {"rule_scores": [scored(skill, 0.696)]},
        asked | {"rule_scores": [scored(skill, 0.7)]},
        asked | {"rule_scores": [scored(other, 0.5)], "llm_pick": scored(skill, 0.9)},
        asked | {"rule_scores": None, "llm_pick": scored(skill, 0.2)},
        asked | {"rule_scores": [scored(skill, 0.9)], "path_taken": "defer"},
        asked
        | {"rule_scores": [scored(other, 0.9), scored(skill, 0.6)]}
        | {"invocation_result": {"skill_name": f"{skill}@2.1"}},
    ]
    rows = [usual | {"request_id": f"x{number}"} | each for number, each in enumerate(changes)]
    return [*rows, usual]  # the last is logged twice


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warehouse")
    log = synthetic.write_workload(folder, ROWS)
    traffic = synthetic.Traffic()
    skill, other = traffic.skills[:2]
    usual = json.loads(log.read_bytes().partition(b"\n")[0])
    with log.open("a", encoding="utf-8") as file:
        for row in awkward_rows(usual, skill, other, traffic.positives[skill][-1]):
            file.write(json.dumps(row) + "\n")
        file.write('{"kind": "cuo.routing_decision", "query": "half a li')

    guide = (REPO / "docs/reference/log-formats.md").read_text(encoding="utf-8")
    (script,) = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    (folder / "rollup.py").write_text(script, encoding="utf-8")
    tools = Path(os.environ["TRIGMINE_SPARK_VENV"]) / "bin"
    settings = ["ui.enabled=false", "driver.host=127.0.0.1", "sql.shuffle.partitions=2"]
    options = ["--master=local[1]", *(f"--conf=spark.{setting}" for setting in settings)]
    options.append("--driver-java-options=-XX:TieredStopAtLevel=1")  # the job is short
    env = {
        "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "TZ": "Asia/Ho_Chi_Minh",  # days must be UTC's, wherever the job runs
    }
    command = [tools / "spark-submit", *options, "rollup.py", "logs/", "routing/"]
    subprocess.run(command, cwd=folder, env=os.environ | env, check=True, timeout=600)
    return folder


def counts(workload, logs, options):
    inputs = ["--logs", workload / logs, "--skills", workload / "skills"]
    report = run_json("gaps", *inputs, "--limit", 1000, *options)
    skills = {s["skill"]: {key: s[key] for key in [*COUNTS, "gaps"]} for s in report["skills"]}
    return {key: report[key] for key in [*COUNTS, "weeks", "contradictions"]} | {"skills": skills}


def test_each_day_has_a_folder(workload):
    folders = {folder.name for folder in (workload / "routing").iterdir() if folder.is_dir()}
    assert {"day=2026-10-11", "day=2026-10-12"} < folders


@pytest.mark.parametrize(
    ("options", "share"),
    [
        ([], 1),
        (["--since", "2026-10-12"], 0.64),
        (["--since", "2026-W41", "--until", "2026-10-11"], 0.125),
        (["--tenant", "tenant-1"], 0.25),
    ],
)
def test_the_rollup_gives_the_raw_logs_requests_and_rates(workload, options, share):
    raw = counts(workload, "logs", options)
    assert raw["requests"] == pytest.approx(share * ROWS, rel=0.05)
    assert 0 < raw["untested"] < raw["requests"]
    assert raw["contradictions"]
    assert counts(workload, "routing", options) == raw
