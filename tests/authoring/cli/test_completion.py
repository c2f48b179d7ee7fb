import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import write_skill

SCRIPT = """
eval "$(trigmine completion bash)"
COMP_WORDS=(trigmine "$@"); COMP_CWORD=$#
_trigmine_completion trigmine
echo "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        (["sug"], "suggest"),
        (["gaps", "--fail-ov"], "--fail-over"),
        (["suggest", "task-"], "task-audit task-author"),
        (["scenario", "prd-author", "task-aud"], "task-audit"),
        (["compare", "--runs", "2", "p"], "prd-author"),
        (["lint", "--skills", "examples", "p"], "pdf"),
    ],
)
def test_bash_completes_commands_options_and_skills(typed, offered):
    for name in ("task-author", "task-audit", "task-$(date)", "prd-author"):
        write_skill("skills", name)
    write_skill("examples", "pdf")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["bash", "-c", SCRIPT, "bash", *typed]
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == (offered, "")
