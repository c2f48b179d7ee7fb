"""onnxruntime sends telemetry when it is imported, so these tests run without a network."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.miner.ranking.test_embedder import write_model
from tests.support import TRIGMINE

NO_NETWORK = ["unshare", "-rn"]


@pytest.mark.parametrize("setting", [None, "0"])
@pytest.mark.parametrize(
    "command",
    [
        [*TRIGMINE, "gaps", "--all", "--semantic"],
        [sys.executable, "-c", "import miner.ranking.encoder"],
    ],
    ids=["command", "import"],
)
def test_the_model_runtime_leaves_no_device_id_and_no_report(samples, setting, command):
    if not shutil.which("unshare") or subprocess.call([*NO_NETWORK, "true"]):
        pytest.skip("needs a network namespace")
    write_model(samples / "model")
    with Path("trigmine.yaml").open("a") as settings:
        settings.write("semantic_model: model\n")
    # Pass only these variables, since onnxruntime also sends nothing if it sees a CI variable.
    names = ("PATH", "PYTHONPATH", "HOME", "TRIGMINE_CACHE_DIR")
    variables = {name: os.environ[name] for name in names if name in os.environ}
    variables |= {"ORT_DISABLE_TELEMETRY": setting} if setting else {}
    subprocess.run([*NO_NETWORK, *command], env=variables, check=True, capture_output=True)
    assert list(Path.home().rglob("*")) == []
