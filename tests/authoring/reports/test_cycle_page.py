"""The commands of docs/fine-tune-cycle.md, run on the samples."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import REPO

PAGE = (REPO / "docs/fine-tune-cycle.md").read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_cycle_and_then_the_workflow_pass(samples):
    (workflow,) = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
    steps = [step.get("run", "") for step in yaml.safe_load(workflow)["jobs"]["skills"]["steps"]]
    scripts = [*re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL), *steps]
    commands = [line for s in scripts for line in re.findall(r"(?m)^trigmine (?:.*\\\n)*.*", s)]
    env = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_STEP_SUMMARY": "summary.md",
    }
    for command in commands:
        done = subprocess.run(["bash", "-c", command], input=b"", env=env, capture_output=True)
        # The logs contradict two of the sample fixtures, as the page says.
        assert done.returncode == (command == "trigmine test"), (command, done.stderr)
    assert "Since the baseline" in Path("summary.md").read_text(encoding="utf-8")
    assert Path("gaps.html").stat().st_size
